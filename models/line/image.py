"""The result of range-azimuth imaging."""

from dataclasses import dataclass, replace

import numpy as np

from mmsar.models.arrays import Real
from mmsar.models.line.aperture import PolarGrid, points_at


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

    def scaled(self, factor: float) -> "LineImage":
        return replace(self, image=self.image * factor, targets=self.targets * [1, 1, factor])

    def cropped(self) -> "LineImage":
        """Without the far ranges that hold nothing to see."""
        peaks = (self.image * self.grid.visible()).max(axis=1)
        bright = np.flatnonzero(peaks >= peaks.max() / 30)
        rows = min(self.grid.rows, int(1.15 * bright[-1]) + 8)
        targets = self.targets[:, 0] < self.grid.range_m[rows - 1]
        grid = replace(self.grid, rows=rows)
        return LineImage(self.image[:rows], grid, self.targets[targets], self.snr_db[targets])

    def table(self) -> dict[str, Real]:
        """The targets by column; x is from the aperture's centre."""
        range_m, sine, amplitude = self.targets.T
        x_m, _, z_m = points_at(range_m, sine).T
        return {
            "range_m": range_m,
            "azimuth_deg": np.degrees(np.arcsin(np.clip(sine, -1, 1))),
            "x_m": x_m,
            "z_m": z_m,
            "amplitude": amplitude,
            "snr_db": self.snr_db,
        }

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "image": self.image,
            "range_m": self.grid.range_m,
            "sin_azimuth": self.grid.sin_azimuth,
            "targets": self.targets,
            "snr_db": self.snr_db,
        }
