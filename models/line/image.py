"""The result of range-azimuth imaging."""

from dataclasses import dataclass

import numpy as np

from mmsar.models.arrays import Real
from mmsar.models.line.aperture import PolarGrid


@dataclass(frozen=True)
class LineImage:
    """Amplitudes are in the echo's units: a point of amplitude a reads a."""

    image: Real  # [range, azimuth]
    grid: PolarGrid
    targets: Real  # [target, (range_m, sin_azimuth, amplitude)], strongest first
    snr_db: Real  # [target]: its amplitude over the image's noise at that range

    @classmethod
    def of(cls, image: Real, grid: PolarGrid, targets: Real, noise: Real) -> "LineImage":
        targets = targets[np.argsort(-targets[:, 2], kind="stable")]
        snr_db = 20 * np.log10(targets[:, 2] / np.interp(targets[:, 0], grid.range_m, noise))
        return cls(image, grid, targets, snr_db)

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "image": self.image,
            "range_m": self.grid.range_m,
            "sin_azimuth": self.grid.sin_azimuth,
            "targets": self.targets,
            "snr_db": self.snr_db,
        }
