"""The back-projected image that every range-azimuth method starts from, with its levels."""

from dataclasses import dataclass

import numpy as np

from mmsar.models.arrays import BoolArray, Complex, IntArray, Real
from mmsar.models.line.aperture import LineAperture, PolarGrid
from mmsar.models.line.backprojection import Backprojector
from mmsar.models.line.levels import echo_level, noise_level, thermal_noise

_OCCUPIED = 3.4  # over the thermal noise, which reaches it in one row of some hundreds


@dataclass(frozen=True)
class Spectrum:
    """Far away and at narrow bandwidth it is the SSTU paper's 2-D FFT."""

    aperture: LineAperture
    grid: PolarGrid
    project: Backprojector
    values: Complex  # [range, azimuth], with each row's two-way phase left in
    peaks: Real  # [range]
    thermal: float  # rms
    noise: Real  # [range], rms, with the clutter that fills many rows
    scale: Real  # [range]: the strongest echo nearby, or 8 times the noise

    @classmethod
    def of(cls, aperture: LineAperture, grid: PolarGrid) -> "Spectrum":
        project = Backprojector(aperture)
        values = project(grid.range_m, grid.sin_azimuth)
        magnitude, split = np.abs(values), grid.split
        peaks, noise = magnitude.max(axis=1), noise_level(magnitude[::split])
        scale = np.maximum(echo_level(peaks.reshape(-1, split).max(axis=1)), 8 * noise)
        levels = thermal_noise(aperture), noise.repeat(split), scale.repeat(split)
        return cls(aperture, grid, project, values, peaks, *levels)

    def occupied_rows(self, among: BoolArray | bool = True) -> IntArray:
        """The rows near one of these that has an echo, and more than thermal noise."""
        margin = (3 if among is True else 4) * self.grid.split
        near = np.convolve(among & (self.peaks > _OCCUPIED * self.thermal), np.ones(2 * margin + 1))
        return np.flatnonzero(near[margin:-margin])
