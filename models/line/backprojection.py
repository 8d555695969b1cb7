"""Back-projection onto a polar grid along the exact bistatic paths."""

import copy

import numpy as np

from mmsar.models.arrays import Complex, IntArray, Real
from mmsar.models.dsp import hann, range_compress
from mmsar.models.kernels import f32, kernel, share_out
from mmsar.models.line.aperture import LineAperture
from mmsar.models.line.arcs import ARCS, LANES, OVERSAMPLING, WEIGHTS, pattern
from mmsar.models.line.factorised import focus
from mmsar.models.line.row_sampling import with_fewer_rows
from mmsar.models.line.subapertures import Band, divide

_SECTORS = 16  # to a beam's edge; the elements of one are alike in what they see
_LEAST_GAIN = f32(0.25)  # of a row's best: where few elements look, their noise is not raised more
_FAR_M = 1e4  # a row that hardly a beam reaches is judged by one this far away
_SHARED_TERMS = 2**17  # elements times pixels; less is done before a second core would start


class Backprojector:
    """Focuses one aperture at any cells. A point of amplitude a reads a.

    On a track that turns, each element adds only to the cells in its beam.
    """

    def __init__(
        self, aperture: LineAperture, window: Real | None = None, weights: Real | None = None
    ) -> None:
        samples = aperture.samples
        window = hann(samples) if window is None else window
        # The profiles are read through a quadratic B-spline, whose droop is undone beforehand.
        droop = np.sinc((np.arange(samples) - samples // 2) / (OVERSAMPLING * samples)) ** 3
        self._profiles = range_compress(aperture.echoes, (window / droop).astype(f32), OVERSAMPLING)
        self._aperture = aperture
        self._weights = aperture.weights if weights is None else weights

    def of(self, aperture: LineAperture) -> "Backprojector":
        """The same echoes, from other places."""
        other = copy.copy(self)
        other._aperture = aperture
        return other

    def __call__(self, range_m: Real, sines: Real) -> Complex:
        """[range, sine], with each row's own two-way phase left in, so rows vary slowly."""
        return np.asarray(
            self.by_channel(range_m, sines, np.zeros(self._aperture.channels, int))[0]
        )

    def by_channel(self, range_m: Real, sines: Real, groups: IntArray) -> Complex:
        """[group, range, sine]: an image from each group alone, given each channel's group."""
        aperture, heading = self._aperture, self._aperture.heading_rad
        groups = np.tile(groups, len(aperture.echoes) // aperture.channels)
        order, counts = np.lexsort((aperture.along_m, groups)), np.bincount(groups)
        tree = divide(aperture.tx, aperture.rx, aperture.along_m, order, counts)
        elements = np.zeros((len(order), 4), f32)
        elements[:, 0] = self._weights / np.bincount(groups, self._weights)[groups]
        if heading is not None:
            elements[:, 1], elements[:, 2] = np.sin(heading), np.cos(heading)
            elements[:, 3] = np.cos(aperture.beam_rad)
        band = Band(
            1 / aperture.wavelength_m,
            1 / aperture.range_resolution_m,
            0.0 if heading is None else 1 / aperture.beam_rad,
            heading is None and bool(np.abs(tree.antennas[..., 1]).max() < 1e-7),
        )
        sines, profiles = np.clip(sines, -1, 1).astype(f32), self._profiles.view(np.int64)

        def focused(rows_m: Real) -> Complex:
            ranges, count = np.maximum(rows_m, 0).astype(f32), len(rows_m)
            image = np.empty((len(counts), count, len(sines)), np.complex64)
            tops = _block_tops(count, near=count > 0 and ranges[0] < np.ptp(aperture.x_m))
            given = profiles, elements, tree, band, ranges, tops, sines, WEIGHTS
            if len(order) * image[0].size < _SHARED_TERMS:
                focus(*given, image, 0, 1)
            else:
                share_out(lambda first, stride: focus(*given, image, first, stride))
            return image

        image = with_fewer_rows(aperture, range_m, focused)
        if heading is not None:
            sectors = (heading - heading.min()) // (aperture.beam_rad / _SECTORS)
            shares = (np.unique(sectors)[:, None] == sectors) * elements[:, 0] / f32(len(counts))
            totals = shares.sum(axis=1)
            means = shares @ np.c_[tree.antennas[:, 0, :2], elements[:, 1:]]
            ranges = np.r_[range_m, _FAR_M].astype(f32)
            gain = _beam_gain(means / (totals[:, None] + 1e-30), totals, ranges, sines)
            best = np.maximum(gain[:-1].max(axis=1, keepdims=True), gain[-1].max())
            image /= np.maximum(gain[:-1], _LEAST_GAIN * best + f32(1e-9))
        return image


def _block_tops(rows: int, near: bool) -> IntArray:
    """Blocks of whole vectors, in pairs for two cores. Arcs near the track take more work, which
    they need not put on those beyond, so their blocks are short.
    """
    short, vectors = range(0, min(rows, ARCS) * near, LANES), -(-rows // LANES)
    rest = vectors - len(short)
    blocks = min(rest, 2 * -(-rest * LANES // (2 * ARCS)))
    later = (len(short) + round(n * rest / blocks) for n in range(blocks))
    return np.array([*short, *(LANES * vector for vector in later), rows])


@kernel
def _beam_gain(sectors: Real, shares: Real, ranges: Real, sines: Real) -> Real:
    """[range, sine]: what a unit point reads through the beams of sectors[:, (x, z, beam)]."""
    gain, cosines = np.zeros((len(ranges), len(sines)), f32), np.empty(len(sines), f32)
    for j in range(len(sines)):
        cosines[j] = np.sqrt(1 - sines[j] ** 2)
    for n in range(len(sectors)):
        x, z, beam = sectors[n, 0], sectors[n, 1], (sectors[n, 2], sectors[n, 3], sectors[n, 4])
        for i, r in enumerate(ranges):
            row = gain[i]
            for j in range(len(row)):
                row[j] += shares[n] * pattern(r * sines[j] - x, r * cosines[j] - z, beam)
    return gain
