"""What the planar imagers return. Amplitudes are in the echo's units."""

from dataclasses import dataclass

import numpy as np

from mmsar.models.arrays import Real


class _Result:
    def arrays(self) -> dict[str, np.ndarray]:
        """The contents of the result file."""
        return {name: np.asarray(value) for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class PlanarImage(_Result):
    image: Real  # [x, y] magnitude
    x_m: Real
    y_m: Real
    depth_m: float  # from the mean phase centre
    # IFNet only: how much further [position, channel] was from the scene than the scan says.
    range_error_m: Real | None = None


@dataclass(frozen=True)
class PlanarVolume(_Result):
    image: Real  # [x, y, z] magnitude
    x_m: Real
    y_m: Real
    z_m: Real  # depths from the mean phase centre
