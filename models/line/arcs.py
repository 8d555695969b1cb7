"""Sums of echoes on a block of arcs of constant range: the inner loops of back-projection.

A table's pixels are in the order [angle, arc]. An angle runs from -1 to 1 across the scene, and is
the sine of the azimuth or the azimuth in quarter turns. The loops are long and flat, and their
indices unsigned, so that they vectorise.
"""

import numpy as np

from mmsar.models.arrays import IntArray, Real
from mmsar.models.kernels import cos_sin, f32, kernel
from mmsar.models.line.subapertures import Band

ARCS, LANES = 32, 8  # the most that are focused side by side, and so many make a vector
TAPS, _FRACTIONS = 8, 1024  # of the interpolation between angles
OVERSAMPLING = 3  # of the range profiles
_PIXELS = 512  # that are worked on at a time, within the first cache
PASSBAND = 0.29  # of the taps, since only the ends of a subaperture come near their bound
# The rows of a table. _CENTRE is the path to leave out of the phase.
_X, _Z, _RANGE, REAL, IMAG, _CENTRE = range(6)
_Place = tuple[np.float32, np.float32, np.float32]
u64 = np.uint64


def _least_squares_taps() -> Real:
    """[fraction, tap]"""
    places = np.arange(TAPS) - (TAPS // 2 - 1)
    wanted = np.sinc(2 * PASSBAND * (places[:, None] - (np.arange(_FRACTIONS) + 0.5) / _FRACTIONS))
    taps = np.linalg.solve(np.sinc(2 * PASSBAND * (places[:, None] - places)), wanted)
    return np.ascontiguousarray(taps.T, f32)


WEIGHTS = _least_squares_taps()


@kernel
def tables_for(count: int, angles: int) -> Real:
    """Each row starts on a cache line, so that no vector straddles two."""
    pixels = angles * ARCS + 16
    space = np.empty(count * 6 * pixels + 16, f32)
    start = (64 - np.int64(space.ctypes.data) % 64) // 4
    return space[start : start + count * 6 * pixels].reshape(count, 6, pixels)


@kernel
def lay_out(
    table: Real, angles: Real, count: int, arcs: Real, by_sine: bool, centre: Real, centred: bool
) -> None:
    """Empty pixels at so many angles, which leave out the phase of this centre or of none."""
    x, z, r, place = table[_X], table[_Z], table[_RANGE], _place(centre)
    for k in range(count):
        azimuth = angles[k] * f32(np.pi / 2)
        sine, cosine = (angles[k], f32(0)) if by_sine else (np.sin(azimuth), np.cos(azimuth))
        for arc in range(len(arcs)):
            n = u64(k * len(arcs) + arc)
            x[n], z[n], r[n] = arcs[arc] * sine, arcs[arc] * cosine, arcs[arc]
    real, imag, path = table[REAL], table[IMAG], table[_CENTRE]
    for j in range(count * len(arcs)):
        real[j] = imag[j] = 0
        path[j] = f32(2 * centred) * _beyond(x[j], z[j], r[j], place)


@kernel
def _place(values: Real) -> _Place:
    return values[0], values[1], values[2]


@kernel
def _beyond(x: np.float32, z: np.float32, r: np.float32, place: _Place) -> np.float32:
    """A pixel's distance from a place less its range, in a form that keeps single precision."""
    excess = place[2] - f32(2) * (x * place[0] + z * place[1])
    return f32(excess / (np.sqrt(max(r * r + excess, f32(1e-12))) + r))


@kernel
def add_element(
    table: Real,
    count: int,
    profile: IntArray,
    antennas: Real,
    element: Real,
    band: Band,
    scratch: Real,
) -> None:
    """An element is (its share, its boresight's x and z, the cosine of its beam's edge)."""
    turns_per_m, bins_per_m = f32(band.turns_per_m), f32(band.cells_per_m * OVERSAMPLING / 2)
    period, last, half, one = f32(len(profile)), np.uint32(len(profile) - 3), f32(0.5), f32(1)
    below, here, above, late, turns = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    bins, found = scratch[5].view(np.uint32), scratch.view(np.int64)  # a complex value is one word
    tx, rx, beam, gain = (
        _place(antennas[0]),
        _place(antennas[1]),
        _place(element[1:]),
        late[_PIXELS:],
    )
    for j in range(min(count, _PIXELS)):
        gain[j] = element[0]
    for start in range(0, count, _PIXELS):
        x, z, r = table[_X, start:], table[_Z, start:], table[_RANGE, start:]
        real, imag, centre = table[REAL, start:], table[IMAG, start:], table[_CENTRE, start:]
        size = min(_PIXELS, count - start)
        for j in range(size):
            turns[j] = _beyond(x[j], z[j], r[j], tx)
        if tx == rx:
            for j in range(size):
                turns[j] *= f32(2)
        else:
            for j in range(size):
                turns[j] += _beyond(x[j], z[j], r[j], rx)
        for j in range(size):
            delay = (r[j] + r[j] + turns[j]) * bins_per_m
            delay -= period * np.floor(delay / period) + half
            bins[j] = at = min(np.uint32(np.int32(max(delay, f32(0)))), last)
            late[j], turns[j] = delay - f32(at), (turns[j] - centre[j]) * turns_per_m
        for j in range(size):
            k = u64(bins[j])
            found[0, j], found[1, j] = profile[k], profile[k + u64(1)]
            found[2, j] = profile[k + u64(2)]
        for j in range(size if band.beams_per_rad else 0):
            gain[j] = element[0] * pattern(x[j] - tx[0], z[j] - tx[1], beam)
        for j in range(size):
            before, after = half * (one - late[j]) * (one - late[j]), half * late[j] * late[j]
            middle = one - before - after
            a = before * below[2 * j] + middle * here[2 * j] + after * above[2 * j]
            b = before * below[2 * j + 1] + middle * here[2 * j + 1] + after * above[2 * j + 1]
            cos, sin = cos_sin(turns[j])
            real[j] += gain[j] * (a * cos + b * sin)
            imag[j] += gain[j] * (b * cos - a * sin)


@kernel
def pattern(x: np.float32, z: np.float32, beam: _Place) -> np.float32:
    """Nearly a Hann window over the angle from the boresight, at any scale."""
    cosine = (x * beam[0] + z * beam[1]) / np.sqrt(x * x + z * z + f32(1e-12))
    inside = max(cosine - beam[2], f32(0))
    return f32(inside * inside)


@kernel
def spread(
    tables: Real,
    own: Real,
    angles: Real,
    width: int,
    weights: Real,
    centre: Real,
    band: Band,
    scratch: Real,
) -> None:
    """Add a subaperture's sums, in the second table at its own angles, to the first at these."""
    fine, coarse, place, turns_per_m = tables[0], tables[1], _place(centre), f32(band.turns_per_m)
    low, per_step = own[0], f32(_FRACTIONS * TAPS) / (own[TAPS] - own[0])
    a, b, turns, sums_a, sums_b = scratch[0], scratch[1], scratch[2], coarse[REAL], coarse[IMAG]
    for first in range(0, len(angles), _PIXELS // ARCS):
        some, start = min(_PIXELS // ARCS, len(angles) - first), first * width
        _interpolate(sums_a, sums_b, low, per_step, weights, angles[first:][:some], width, a, b)
        x, z, r = fine[_X, start:], fine[_Z, start:], fine[_RANGE, start:]
        real, imag, path = fine[REAL, start:], fine[IMAG, start:], fine[_CENTRE, start:]
        for j in range(some * width):
            turns[j] = turns_per_m * (f32(2) * _beyond(x[j], z[j], r[j], place) - path[j])
        for j in range(some * width):
            cos, sin = cos_sin(turns[j])
            real[j] += a[j] * cos + b[j] * sin
            imag[j] += b[j] * cos - a[j] * sin


@kernel
def _interpolate(
    real: Real,
    imag: Real,
    low: np.float32,
    per_step: np.float32,
    weights: Real,
    angles: Real,
    width: int,
    a: Real,
    b: Real,
) -> None:
    for k in range(len(angles)):
        at = u64(np.int64((angles[k] - low) * per_step) - (TAPS // 2 - 1) * _FRACTIONS)
        start, n = at // u64(_FRACTIONS) * u64(width), at % u64(_FRACTIONS)
        w = weights[n]
        taps = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]  # held in registers
        for arc in range(width):
            p = q = f32(0)
            for tap, weight in enumerate(taps):
                p += weight * real[start + u64(tap * width + arc)]
                q += weight * imag[start + u64(tap * width + arc)]
            a[u64(k * width + arc)], b[u64(k * width + arc)] = p, q
