"""Point scatterers fitted to the raw echoes along their exact paths, off the grid."""

import numpy as np
import scipy.fft
from scipy.ndimage import median_filter

from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.arrays import Complex, Flags, Real, Whole
from mmsar.models.kernels import f32
from mmsar.models.line import atoms
from mmsar.models.line.aperture import LineAperture, PolarGrid
from mmsar.models.line.backprojection import Backprojector

_TAPERED_SHARE = 0.15
_SWEEPS = 12


class Fit:
    """Holds the scatterers, and the residual: the echoes less everything fitted."""

    def __init__(self, aperture: LineAperture, grid: PolarGrid) -> None:
        self._aperture, self.grid = aperture, grid
        samples = aperture.samples
        # Nearly flat, for sensitivity; the short tapers keep far sidelobes of misfits down.
        edge = np.minimum(np.arange(samples), np.arange(samples)[::-1]) + 0.5
        window = np.sin(np.pi / 2 * np.minimum(1, edge / (samples * _TAPERED_SHARE / 2))) ** 2
        self._window = (window / window.sum()).astype(f32)
        offsets_per_m = (np.arange(samples) - (samples - 1) / 2) * aperture.step_hz / LIGHT_M_S
        self._geometry = atoms.Geometry(
            np.stack([aperture.tx, aperture.rx], axis=1),
            (aperture.first_hz + aperture.step_hz * (samples - 1) / 2) / LIGHT_M_S,
            offsets_per_m.astype(f32),
            self._window,
            grid.range_cell_m,
            grid.sine_cell,
        )
        self._residual = np.stack([aperture.echoes.real, aperture.echoes.imag], axis=1)
        self.places = np.empty((0, 2))  # range and sine
        self.amplitudes: Complex = np.empty(0, complex)

    def __len__(self) -> int:
        return len(self.places)

    def add(self, places: Real, gain: float = 1.0) -> None:
        """Each in turn takes this share of what the residual shows at its place."""
        places, amplitudes = np.array(places, float).reshape(-1, 2), np.zeros(len(places), complex)
        atoms.absorb(self._residual, self._geometry, places, amplitudes, gain)
        self.places = np.concatenate([self.places, places])
        self.amplitudes = np.concatenate([self.amplitudes, amplitudes])

    def subtract_object(self, places: Real) -> None:
        """Take an extended object out of the residual, without listing its facets."""
        amplitudes = np.zeros(len(places), complex)
        for _ in range(3):
            atoms.absorb(self._residual, self._geometry, places, amplitudes, 1.0)

    def remove(self, unwanted: Flags) -> None:
        atoms.subtract(
            self._residual, self._geometry, self.places[unwanted], -self.amplitudes[unwanted]
        )
        self.places, self.amplitudes = self.places[~unwanted], self.amplitudes[~unwanted]

    def measure(self, places: Real) -> Complex:
        """What the residual shows at these places."""
        return atoms.measure(self._residual, self._geometry, places)

    def near(self, places: Real, rows: float = 5) -> Flags:
        """The scatterers close enough in range to any of these places to interact with it."""
        apart_m = np.abs(self.places[:, :1] - places[:, 0])
        return np.asarray((apart_m < rows * self.grid.range_cell_m).any(axis=1))

    def solve_amplitudes(self, chosen: Flags) -> Real:
        """Least squares over the chosen. Returns the share of each that no other could explain."""
        places = self.places[chosen]
        gram = atoms.gram(self._geometry, places) + 1e-3 * np.eye(len(places))
        inverse = np.linalg.inv(gram)
        change = inverse @ self.measure(places)
        atoms.subtract(self._residual, self._geometry, places, change)
        self.amplitudes[chosen] += change
        return np.asarray(np.minimum(1, 1 / np.sqrt(np.abs(inverse.diagonal()))))

    def polish(self, chosen: Flags) -> None:
        """Move the chosen, and those that they disturb, until they rest."""
        for _ in range(_SWEEPS):
            which = np.flatnonzero(chosen)
            moved = atoms.step(self._residual, self._geometry, self.places, self.amplitudes, which)
            chosen = self.near(self.places[which[moved > 0.02]], rows=3)
            if not chosen.any():
                return

    def try_ghosts(self, chosen: Flags) -> Flags:
        """Move each to whichever of its ghost positions explains more. Returns those that moved."""
        moved = np.zeros(len(self), bool)
        for n in np.flatnonzero(chosen).tolist():
            moved[n] = atoms.jump(self._residual, self._geometry, self.places, self.amplitudes, n)
        return moved

    def residual_rows(self, rows: Whole, sines: Real) -> Real:
        aperture = self._aperture.with_echoes(self._residual_echoes())
        return np.abs(Backprojector(aperture, self._window)(self.grid.range_m[rows], sines))

    def residual_power(self) -> tuple[Real, Real]:
        """For each row: one element's mean power, and that of the noise around the row."""
        profiles = scipy.fft.fft(self._residual_echoes() * self._window, 2 * self._aperture.samples)
        power = np.mean(profiles.real**2 + profiles.imag**2, axis=0)[: self.grid.rows]
        return power, median_filter(power, 65, mode="reflect") + np.finfo(f32).tiny

    def _residual_echoes(self) -> Complex:
        return np.asarray(self._residual[:, 0] + np.complex64(1j) * self._residual[:, 1])
