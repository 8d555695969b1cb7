"""Far from a long rail, fewer rows than the grid's hold all of an image. The rest are interpolated.

The grid's rows are even, and as fine as its nearest echo needs.
"""

from collections.abc import Callable

import numpy as np

from mmsar.models.arrays import Complex, Real
from mmsar.models.line.aperture import LineAperture
from mmsar.models.line.arcs import PASSBAND, TAPS, WEIGHTS

_WORTH = 0.7  # of the rows asked for; more are as quickly focused directly
_CHUNK = 64  # rows


def with_fewer_rows(
    aperture: LineAperture, range_m: Real, focus: Callable[[Real], Complex]
) -> Complex:
    """What `focus` gives at these rising ranges: [group, range, sine]."""
    cell_m = np.diff(range_m).min(initial=np.inf)
    if not 0 < cell_m < _WORTH * 2 * PASSBAND * aperture.range_resolution_m:
        return focus(range_m)
    # Seen from a pixel, an antenna stands up to this sine off the origin. That adds frequencies.
    out_m = np.linalg.norm(np.r_[aperture.tx, aperture.rx], axis=1).max()
    line_m = np.linspace(0, range_m[-1] + TAPS * aperture.range_resolution_m, 4096)
    sine = np.minimum(1, out_m / (line_m + 1e-9))
    added_per_m = 2 * (1 - np.sqrt(1 - sine**2)) / aperture.wavelength_m
    rows_per_m = (1 / aperture.range_resolution_m + added_per_m) / (2 * PASSBAND)
    rows, turns = (np.cumsum(per_m) * line_m[1] for per_m in (rows_per_m, added_per_m / 2))
    far = np.interp(range_m, line_m, rows_per_m) * cell_m < _WORTH
    far &= range_m > out_m + TAPS * aperture.range_resolution_m / 2
    whole, fraction = np.divmod(np.interp(range_m[far], line_m, rows), 1)
    nodes, taps = np.unique(whole[:, None] + np.arange(TAPS) + 1 - TAPS // 2, return_inverse=True)
    if len(nodes) >= _WORTH * len(whole):
        return focus(range_m)
    node_m, near = np.interp(nodes, rows, line_m), len(range_m) - len(whole)
    taps = taps.reshape(-1, TAPS)
    # The added frequencies are all positive, so the taps are moved to the middle of the band.
    lead = np.interp(range_m[far], line_m, turns)[:, None] - np.interp(node_m, line_m, turns)[taps]
    weights = WEIGHTS[(fraction * len(WEIGHTS)).astype(int)] * np.exp(2j * np.pi * lead)
    formed = focus(np.r_[range_m[:near], node_m])
    image = np.empty((len(formed), len(range_m), formed.shape[2]), np.complex64)
    image[:, :near] = formed[:, :near]
    for top in range(0, len(taps), _CHUNK):
        own, first = taps[top : top + _CHUNK], taps[top, 0]
        matrix = np.zeros((len(own), own.max() + 1 - first), np.complex64)
        np.put_along_axis(matrix, own - first, weights[top : top + _CHUNK], axis=1)
        given = formed[:, near + first : near + own.max() + 1]
        np.matmul(matrix, given, out=image[:, near + top : near + top + _CHUNK])
    return image
