"""Turn a radar's raw echoes into ideal ones."""

import numpy as np

from mmsar.configs.errors import MmsarError
from mmsar.configs.rig import Rig
from mmsar.models.arrays import Complex
from mmsar.models.scan import read_arrays


def background(rig: Rig) -> Complex | None:
    """The raw echoes [channel, sample] of the empty scene, if the calibration has them."""
    if not (path := rig.calibration.background):
        return None
    try:
        stored = read_arrays(path, ["echoes", "frequency_hz", "channels"])
    except MmsarError:
        raise MmsarError(
            f"{path} is not a readable background. Restore it, or run `mmsar calibrate` again."
        ) from None
    chirp, echoes = rig.chirp, stored["echoes"]
    if (
        stored["channels"].tolist() != chirp.channel_names
        or echoes.shape != (chirp.channels, chirp.samples)
        or stored["frequency_hz"].shape != (chirp.samples,)
        or np.abs(stored["frequency_hz"] - chirp.frequency_hz).max() > 1e6
        or not np.isfinite(echoes).all()
    ):
        raise MmsarError(
            f"{path} was recorded with another chirp. Record the empty scene with this one, and "
            "run `mmsar calibrate background`."
        )
    return echoes.astype(np.complex64)
