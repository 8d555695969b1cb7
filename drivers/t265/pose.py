"""A tracked pose, and what can be wrong with one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# In the order of the codes that faults() gives, from 1.
FAULTS = ("lost its position", "has low confidence", "fell silent for a moment", "leapt")
_LEAP_M = 0.01  # in one sample; a hand moves a fraction of this, and corrections seldom reach it
_GAP_S = 0.05


@dataclass(frozen=True)
class Pose:
    time_s: float
    position_m: tuple[float, ...]  # in the tracker's world; may be NaN
    rotation: tuple[float, ...]  # quaternion x, y, z, w from the camera's axes to the world's
    confidence: int  # 0 failed to 3 high


def faults(
    time_s: NDArray[np.floating],
    position_m: NDArray[np.floating],
    rotation: NDArray[np.floating],
    confidence: NDArray[np.integer],
) -> NDArray[np.intp]:
    """For the way from each pose to the next: 0 if it can be trusted, else one of FAULTS."""
    lost = ~(
        np.isfinite(position_m).all(axis=1) & (np.abs(np.linalg.norm(rotation, axis=1) - 1) < 0.1)
    )
    unsure, steps_s = confidence < 2, np.diff(time_s)
    return np.select(
        [
            lost[1:] | lost[:-1],
            unsure[1:] | unsure[:-1],
            np.abs(steps_s) > _GAP_S,
            np.linalg.norm(np.diff(position_m, axis=0), axis=1) > _LEAP_M,
        ],
        [1, 2, 3, 4],
    )
