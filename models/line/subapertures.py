"""A track halved again and again into subapertures, and how coarsely each one sees the scene."""

from typing import NamedTuple

import numpy as np

from mmsar.models.arrays import IntArray, Real
from mmsar.models.kernels import f32, kernel

_HANN_EDGE = 0.4  # of the band, from its middle; the window leaves little power beyond
_CLOSEST = 0.1  # of its range: an arc nearer than this to a subaperture is too rough to interpolate
# A subaperture's links, and its shape in metres. The first three of those are its centre's place.
FIRST, COUNT, PARENT, DEPTH = range(4)
OUT, _RADIAL, _OTHER, _BASELINE, SIZE = range(3, 8)


class Subapertures(NamedTuple):
    """A binary tree for each group of elements, depth first. One of n elements has 2n - 1 nodes.

    A place is (x, z, its distance from the origin squared).
    """

    antennas: Real  # [element, (tx, rx), place]
    order: IntArray  # of the elements: by group, and then along the track
    roots: IntArray  # [group]
    links: IntArray  # [node, link]
    shapes: Real  # [node, shape]


def divide(tx: Real, rx: Real, along_m: Real, order: IntArray, counts: IntArray) -> Subapertures:
    """`counts` are the elements of each group."""
    antennas = np.stack([tx, rx], axis=1)
    antennas = np.dstack([antennas[..., ::2], np.sum(antennas**2, axis=2)]).astype(f32)
    roots, links = np.empty(len(counts), np.int64), np.empty((2 * len(tx) - len(counts), 4), int)
    shapes = np.empty((len(links), 8), f32)
    _link(along_m[order], counts, roots, links)
    _measure(tx[order], rx[order], links, shapes)
    return Subapertures(antennas, order, roots, links, shapes)


@kernel
def _link(along_m: Real, counts: IntArray, roots: IntArray, links: IntArray) -> None:
    """Each cut is at a wide gap near the middle, so that a position's channels stay together."""
    first = 0
    for group in range(len(counts)):
        roots[group] = 2 * first - group
        _set(links[roots[group]], first, counts[group], -1, 0)
        first += counts[group]
    for node in range(len(links)):
        first, count, depth = links[node, FIRST], links[node, COUNT], links[node, DEPTH]
        best, cut = 0.0, 0
        for n in range(max(1, count // 4), min(count, count - count // 4 + 1)):
            score = (along_m[first + n] - along_m[first + n - 1] + 1e-6) * min(n, count - n)
            if score > best:
                best, cut = score, n
        if cut:
            _set(links[node + 1], first, cut, node, depth + 1)
            _set(links[node + 2 * cut], first + cut, count - cut, node, depth + 1)


@kernel
def _set(link: IntArray, first: int, count: int, parent: int, depth: int) -> None:
    link[FIRST], link[COUNT], link[PARENT], link[DEPTH] = first, count, parent, depth


@kernel
def _measure(tx: Real, rx: Real, links: IntArray, shapes: Real) -> None:
    for node in range(len(links)):
        first, last = links[node, FIRST], links[node, FIRST] + links[node, COUNT] - 1
        x = (tx[first, 0] + rx[first, 0] + tx[last, 0] + rx[last, 0]) / 4
        y = (tx[first, 1] + rx[first, 1] + tx[last, 1] + rx[last, 1]) / 4
        z = (tx[first, 2] + rx[first, 2] + tx[last, 2] + rx[last, 2]) / 4
        out = np.sqrt(x * x + z * z)
        sine, cosine = (x / out, z / out) if out > 1e-9 else (1.0, 0.0)
        radial = other = baseline = 0.0
        for n in range(first, last + 1):
            a, b = (tx[n, 0] + rx[n, 0]) / 2 - x, (tx[n, 1] + rx[n, 1]) / 2 - y
            c = (tx[n, 2] + rx[n, 2]) / 2 - z
            radial = max(radial, abs(a * sine + c * cosine))
            other = max(other, (c * sine - a * cosine) ** 2 + b * b)
            a, b, c = tx[n, 0] - rx[n, 0], tx[n, 1] - rx[n, 1], tx[n, 2] - rx[n, 2]
            baseline = max(baseline, a * a + b * b + c * c)
        shape = shapes[node]
        shape[0], shape[1], shape[2], shape[OUT] = x, z, out * out + y * y, out
        shape[_RADIAL], shape[_OTHER], shape[_BASELINE] = radial, np.sqrt(other), np.sqrt(baseline)
        shape[SIZE] = np.sqrt(radial * radial + other) + np.sqrt(baseline) / 2


class Band(NamedTuple):
    """What makes a subaperture's sum change along an arc."""

    turns_per_m: float  # of phase, a metre of path
    cells_per_m: float  # of range resolution
    beams_per_rad: float  # zero without a beam
    straight: bool  # every antenna lies at z = 0


@kernel
def rate(
    shape: Real, band: Band, near_m: float, far_m: float, least_gap_m: float, by_sine: bool
) -> float:
    """How fast a subaperture's sum changes along these arcs, with the phase of its centre out.

    In cycles a radian, or a unit of sine. It is huge where interpolation cannot serve.
    """
    range_m = min(max(shape[OUT], near_m), far_m)
    gap_m = max(abs(range_m - shape[OUT]) - shape[SIZE], least_gap_m)
    # Seen from the subaperture, a pixel turns up to `faster` times as fast as seen from the origin.
    # It does so in line with the two, where the subaperture's radial length matters least.
    faster = max(range_m / gap_m, 1)
    if faster > 1 / _CLOSEST:
        return 1e9
    bistatic_m = shape[_BASELINE] ** 2 / gap_m / 2
    envelope = (shape[OUT] + shape[SIZE]) * band.cells_per_m * _HANN_EDGE
    if by_sine:
        path_m = (2 * shape[_RADIAL] + bistatic_m) * faster**2 + shape[_OTHER] * (faster - 1)
        return float(path_m * band.turns_per_m + envelope * faster + 0.3)
    path_m = shape[_RADIAL] * (1.3 + 0.7 * faster) + (2 * shape[_OTHER] + bistatic_m) * faster
    return float(path_m * band.turns_per_m + envelope + (0.4 + band.beams_per_rad) * faster)
