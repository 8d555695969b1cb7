"""Spectra of many sheets of values at the same scattered places, by a type-1 non-uniform FFT.

The kernel is the "exponential of semicircle" (Barnett, Magland and af Klinteberg, 2019). Their
library spreads each sheet anew; here all share one pass, which is several times as fast for dozens.
"""

import numpy as np
from scipy import fft

from mmsar.models.arrays import Complex, IntArray, Real
from mmsar.models.kernels import f32, kernel, share_out

_WIDTH, _OVERSAMPLING, _FRACTIONS = 4, 1.6, 2048  # they err by about 0.2 %
_CACHED_VALUES = 2**16
_OFFSETS = (
    np.arange(_WIDTH) - (_WIDTH // 2 - 1) - (np.arange(_FRACTIONS)[:, None] + 0.5) / _FRACTIONS
)
_BETA = 0.97 * np.pi * _WIDTH * (1 - 0.5 / _OVERSAMPLING)
_TAPS = np.exp(_BETA * (np.sqrt(1 - (2 * _OFFSETS / _WIDTH) ** 2) - 1)).astype(f32)


class Transform:
    """Sums of value * exp(-j mode . place), for centred modes and places[axis, sample] in rad."""

    def __init__(self, places: Real, modes: tuple[int, ...]) -> None:
        self._modes, self._axes = modes, []
        self._cells, self._shape = np.empty(places.shape, np.int64), []
        for axis, (rad, count) in enumerate(zip(places, modes, strict=True)):
            period = fft.next_fast_len(int(_OVERSAMPLING * count) + 2 * _WIDTH)
            cells = (rad - (low := rad.min())) * (period * _FRACTIONS / (2 * np.pi))
            self._cells[axis] = cells.astype(np.int64) % (period * _FRACTIONS)
            self._shape.append(int(self._cells[axis].max()) // _FRACTIONS + _WIDTH)
            mode, some = np.arange(count) - count // 2, np.s_[64::128]
            waves = np.cos(2 * np.pi / period * np.outer(mode, _OFFSETS[some]))
            droop = waves @ _TAPS[some].ravel() / len(_TAPS[some])
            start = low - (_WIDTH // 2 - 1) * 2 * np.pi / period
            self._axes.append((period, mode, (np.exp(-1j * mode * start) / droop).astype("c8")))

    def __call__(self, values: Complex, weights: Complex, pairs: IntArray) -> Complex:
        """[sheet, mode, mode]; sheet n is values[pairs[n, 0]] times weights[pairs[n, 1]]."""
        spectra = np.empty((len(pairs), *self._modes), np.complex64)

        def work(first: int, stride: int) -> None:
            if not len(own := pairs[first::stride].copy()):
                return
            grid = np.zeros((*self._shape, len(own)), np.complex64)
            _spread(values, weights, own, self._cells, _TAPS, grid.view(f32).reshape(len(grid), -1))
            half = np.empty((len(grid), self._modes[1], len(own)), np.complex64)
            self._along(1, grid, half)
            self._along(0, half.swapaxes(0, 1), spectra[first::stride].T)

        share_out(work)
        return spectra

    def _along(self, axis: int, lines: Complex, out: Complex) -> None:
        """From [line, cell, sheet] to [line, mode, sheet], a few lines at a time."""
        period, mode, factors = self._axes[axis]
        beyond = lines[:, period:]
        lines[:, : beyond.shape[1]] += beyond
        count = max(1, _CACHED_VALUES // period // lines.shape[2])
        for first in range(0, len(lines), count):
            some = fft.fft(lines[first : first + count], period, 1, overwrite_x=True).take(mode, 1)
            np.multiply(some, factors[:, None], out=out[first : first + count])


@kernel
def _spread(
    values: Complex, weights: Complex, pairs: IntArray, cells: IntArray, taps: Real, grid: Real
) -> None:
    """grid is [x, (y, sheet, real and imaginary)]."""
    size = 2 * len(pairs)
    own, line = np.empty(size, f32), np.empty(_WIDTH * size, f32)
    for n in range(cells.shape[1]):
        for sheet in range(len(pairs)):
            value = values[np.uint64(pairs[sheet, 0]), n] * weights[np.uint64(pairs[sheet, 1]), n]
            own[2 * sheet], own[2 * sheet + 1] = value.real, value.imag
        (x, u), (y, v) = divmod(cells[0, n], _FRACTIONS), divmod(cells[1, n], _FRACTIONS)
        for j in range(_WIDTH):
            for k in range(size):
                line[np.uint64(j * size + k)] = taps[v, j] * own[k]
        for i in range(_WIDTH):
            row, start, tap = np.uint64(x + i), np.uint64(y * size), taps[u, i]
            for k in range(len(line)):
                grid[row, start + np.uint64(k)] += tap * line[k]
