"""How strong the noise and the nearby echoes are in each range row of an image."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmsar.models.arrays import Real
from mmsar.models.line.aperture import PolarGrid

_NEIGHBOURS = 32


def noise_level(magnitude: Real) -> Real:
    """The rms noise of each row. The IF filter colours it, so only nearby rows are asked."""
    rows, columns = magnitude.shape
    medians = np.sort(magnitude, axis=1)[:, columns // 2]
    span = min(rows, 2 * _NEIGHBOURS + 1)
    quiet = np.sort(sliding_window_view(medians, span), axis=1)[:, span // 4]
    nearest = np.clip(np.arange(rows) - span // 2, 0, rows - span)
    # A Rayleigh median is 0.83 of the rms, and the lower quartile of such medians lies 5 % under.
    floor = 1e-5 * magnitude.max() + np.finfo(np.float32).tiny ** 0.25
    return np.asarray(np.maximum(quiet[nearest] / 0.79, floor), np.float32)


def echo_level(peaks: Real, mainlobe: float = 3, power: int = 3) -> Real:
    """Each row's strongest echo, spread in range: by default, to nine times Hann's sidelobes."""
    distance = np.abs(np.arange(-2 * _NEIGHBOURS, 2 * _NEIGHBOURS + 1))
    envelope = (mainlobe / np.maximum(distance, mainlobe)) ** power
    nearby = sliding_window_view(np.pad(peaks, 2 * _NEIGHBOURS), len(envelope))
    level: Real = (nearby * envelope.astype(np.float32)).max(axis=1)
    return level


def detection_ratio(grid: PolarGrid, false_alarms: float = 0.005) -> float:
    """The amplitude over rms noise that noise alone passes this often in one image."""
    # Peaks of a Rayleigh field pass a power ratio t at (pi / 6) (2t - 1) exp(-t) a resolution cell.
    cells, ratio = grid.rows / 2 * grid.columns, 16.0
    for _ in range(3):
        ratio = np.log(cells * np.pi / 6 * (2 * ratio - 1) / false_alarms)
    return float(np.sqrt(ratio))
