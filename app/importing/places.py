"""Give each imported frame its pose from a table."""

from pathlib import Path

import numpy as np

from mmsar.app.session.format import PLACE_RECORD
from mmsar.app.session.sweeps import continuous
from mmsar.configs.errors import MmsarError
from mmsar.drivers.files.poses import PoseTable


def frame_places(table: PoseTable, path: Path, frames: int, period_s: float) -> np.ndarray:
    """A frame without a pose gets NaN, and is left out of images."""
    values = np.column_stack([table.position_m, table.rotation])
    placed = np.full((frames, 7), np.nan)
    if table.frame is not None:
        from_one = table.frame.min() == 1 and table.frame.max() == frames  # as MATLAB counts
        numbers = table.frame.astype(int) - from_one
        whole = (table.frame % 1 == 0).all() and len(np.unique(numbers)) == len(numbers)
        if not whole or numbers.min() < 0 or numbers.max() >= frames:
            raise MmsarError(
                f"The frame column of {path} must name each frame at most once, from 0 to "
                f"{frames - 1}. Check that the poses and the capture belong together."
            )
        placed[numbers] = values
    elif len(values) == frames:
        placed = values
    elif table.time_s is not None:
        time_s = np.arange(frames) * period_s
        covered = (time_s >= table.time_s[0]) & (time_s <= table.time_s[-1])
        if (np.diff(table.time_s) < 0).any() or covered.mean() < 0.5:
            raise MmsarError(
                f"The times of {path} must rise, and cover the capture's {time_s[-1]:.4g} s. "
                "Count them in seconds from its first frame."
            )
        values[:, 3:] = continuous(values[:, 3:])
        placed[covered] = np.transpose(
            [np.interp(time_s[covered], table.time_s, v) for v in values.T]
        )
    else:
        raise MmsarError(
            f"{path} has {len(values)} poses, and the capture has {frames} frames. Give one pose "
            "a frame, or add a column `frame` or `time_s`."
        )
    return np.ascontiguousarray(placed).view(PLACE_RECORD)[:, 0]
