"""A smooth complex field over the aperture, as cubic B-splines fitted to scattered samples."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from mmsar.models.arrays import Complex, IntArray, Real
from mmsar.models.kernels import kernel, share_out

_RIDGE = 1e-4  # of the mean diagonal; it settles the knots that no sample reaches
_ONE = np.uint64(1)  # unsigned indices let loops vectorise


@dataclass(frozen=True)
class Field:
    knots: Complex  # [row, column]
    origin: Real
    spacing: Real

    def at(self, places: Real) -> Complex:
        """[(value, slope along u, slope along v), place]. Beyond the knots, that of their edge."""
        cells = np.clip(
            (places - self.origin) / self.spacing, 0, np.array(self.knots.shape) - 3.001
        )
        stride = self.knots.shape[1]
        first, basis = _splines(cells, stride, self.spacing)
        return _evaluate(first, stride, basis, self.knots.ravel())[:3]


def _splines(cells: Real, stride: int, spacing: Real) -> tuple[IntArray, Real]:
    """Each place's first knot, and its B-splines [axis, place, derivative, 4]."""
    corner = cells.astype(np.int64)
    return corner[:, 0] * stride + corner[:, 1], _cubics(cells - corner, spacing)


@kernel
def _cubics(shares: Real, spacing: Real) -> Real:
    basis = np.empty((2, len(shares), 3, 4), np.float32)
    for axis in range(2):
        rate = 1 / spacing[axis]
        for n in range(len(shares)):
            for t, outer, inner, way in (
                (shares[n, axis], 3, 1, rate),
                (1 - shares[n, axis], 0, 2, -rate),
            ):
                own = basis[axis, n]
                own[0, outer], own[0, inner] = t * t * t / 6, 2 / 3 - t * t * (2 - t) / 2
                own[1, outer], own[1, inner] = t * t * way / 2, t * (3 * t - 4) * way / 2
                own[2, outer], own[2, inner] = t * rate * rate, (3 * t - 2) * rate * rate
    return basis


class Surface:
    """Least squares from values at places[sample, (u, v)] to knots, and back."""

    def __init__(self, places: Real, spacing: Real) -> None:
        self._origin, self._spacing = np.array([axis.min() for axis in places.T]), spacing
        cells = (places - self._origin) / spacing
        rows, self._stride = (int(axis.max()) + 4 for axis in cells.T)
        self.size = rows * self._stride
        self._first, self._basis = _splines(cells, self._stride, spacing)
        bands = _normal_bands(self._first, self._stride, self._basis, self.size)
        bands[0] += _RIDGE * bands[0].mean()
        self._factor = scipy.linalg.cholesky_banded(bands, lower=True, check_finite=False)

    def field(self, values: Complex) -> Field:
        sums = self._gather(values.reshape(1, -1, 1), np.zeros((1, 1), int))[..., 0].T
        knots = scipy.linalg.cho_solve_banded((self._factor, True), sums, check_finite=False)
        return Field((knots @ [1, 1j]).reshape(-1, self._stride), self._origin, self._spacing)

    def fit(self, values: Complex) -> Complex:
        """The fitted field at the samples, and its derivatives: [(1, u, v, uu, uv, vv), sample]."""
        knots = self.field(values).knots.ravel()
        return _evaluate(self._first, self._stride, self._basis, knots)

    def _gather(self, values: Complex, rows: IntArray) -> Real:
        """values[group, member, column] summed onto [real or imaginary, knot, its row]."""
        return _gather(self._first, self._stride, self._basis, values, rows, self.size)

    def explained(self, columns: Complex, rows: IntArray) -> Real:
        """Re(C* P C) for the fit's projection P. columns[g, :, n] is a part of C's rows[g, n]."""
        sums = self._gather(columns, rows)
        lower, products = (
            np.ascontiguousarray(self._factor),
            np.zeros((2, sums.shape[2], sums.shape[2])),
        )

        def work(first: int, stride: int) -> None:
            for n in range(first, 2, stride):
                _substitute(lower, sums[n])
                for part in np.array_split(sums[n], 4):  # the early knots reach few columns
                    if len(used := np.flatnonzero(part.any(axis=0))):
                        span = slice(used[0], used[-1] + 1)
                        products[n, span, span] += part[:, span].T @ part[:, span]

        share_out(work)
        return np.asarray(products[0] + products[1])


@kernel
def _substitute(lower: Real, columns: Real) -> None:
    """Solve with a banded lower triangle in place, a cache's worth of columns at a time."""
    for start in range(0, columns.shape[1], 64):
        block = columns[:, start : start + 64].copy()
        for row in range(len(block)):
            here = block[row]
            if not here.any():  # each column is zero until its own position's knots
                continue
            here /= lower[0, row]
            for band in range(1, min(len(lower), len(block) - row)):
                weight, below = lower[band, row], block[row + band]
                for n in range(len(here)):
                    below[n] -= weight * here[n]
        for row, n in np.ndindex(block.shape):
            columns[row, start + n] = block[row, n]


@kernel
def _normal_bands(first: IntArray, stride: int, basis: Real, size: int) -> Real:
    """A cell's samples share their knots, so the products are summed for each cell first."""
    cells, across = np.zeros((size, 4, 4, 16), np.float32), np.empty(16, np.float32)
    for n in range(len(first)):
        for k in range(16):
            across[k] = basis[1, n, 0, k >> 2] * basis[1, n, 0, k & 3]
        own = np.uint64(first[n])
        for i in range(4):
            for later in range(i, 4):
                along = basis[0, n, 0, i] * basis[0, n, 0, later]
                for k in range(len(across)):
                    cells[own, i, later, k] += along * across[k]
    bands = np.zeros((size, 3 * stride + 4))
    for cell in range(size - 3 * stride - 3):
        for i in range(4):
            for later in range(i, 4):
                for k in range(16):
                    band = (later - i) * stride + (k & 3) - (k >> 2)
                    if band >= 0:
                        bands[cell + i * stride + (k >> 2), band] += cells[cell, i, later, k]
    return bands.T


@kernel
def _gather(
    first: IntArray, stride: int, basis: Real, values: Complex, rows: IntArray, size: int
) -> Real:
    """A group's members lie close together, so their sums stay in the cache until it is done."""
    groups, members, columns = values.shape
    sums, own = np.zeros((2, size, rows.max() + 1)), np.zeros(size * 2 * columns)
    line = np.empty(8 * columns)
    for group in range(groups):
        low, high = size, 0
        for member in range(members):
            n = group * members + member
            low, high = min(low, first[n]), max(high, first[n] + 3 * stride + 4)
            for j in range(4):
                for column in range(columns):
                    value, k = values[group, member, column], np.uint64(2 * (j * columns + column))
                    line[k] = basis[1, n, 0, j] * value.real
                    line[k + _ONE] = basis[1, n, 0, j] * value.imag
            for i in range(4):
                start, weight = np.uint64((first[n] + i * stride) * 2 * columns), basis[0, n, 0, i]
                for m in range(len(line)):
                    own[start + np.uint64(m)] += weight * line[m]
        for knot in range(low, high):
            for column in range(columns):
                k, row = np.uint64(2 * (knot * columns + column)), rows[group, column]
                sums[0, knot, row] += own[k]
                sums[1, knot, row] += own[k + _ONE]
                own[k] = own[k + _ONE] = 0
    return sums


@kernel
def _evaluate(first: IntArray, stride: int, basis: Real, knots: Complex) -> Complex:
    field = np.zeros((6, len(first)), np.complex128)
    for n in range(len(first)):
        along, across = basis[0, n], basis[1, n]
        for i in range(4):
            row = slope = bend = 0j
            for j in range(4):
                knot = knots[first[n] + i * stride + j]
                row += knot * across[0, j]
                slope += knot * across[1, j]
                bend += knot * across[2, j]
            field[0, n] += row * along[0, i]
            field[1, n] += row * along[1, i]
            field[2, n] += slope * along[0, i]
            field[3, n] += row * along[2, i]
            field[4, n] += slope * along[1, i]
            field[5, n] += bend * along[0, i]
    return field
