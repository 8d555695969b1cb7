"""Grating lobes taken out of any scene, by a multichannel Wiener filter at each pixel.

Back-projected alone, each channel shows the scene and all its grating lobes. At a pixel, the scene
has one phase in every channel, and the lobe of order k has the phases 2 pi k x / step, where x is
the channel's place in the array. That holds at any range and frequency. So the channels of a pixel
are a small array, and the lobes are its interferers, as in the azimuth reconstruction of
multichannel SAR (Krieger, Gebert and Moreira, 2004).

There are more lobes than channels, so the filter must know which are strong. Their powers are
taken to vary smoothly, and found by sparse Bayesian learning (Tipping, 2001).
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from mmsar.models.arrays import Complex, IntArray, Real
from mmsar.models.kernels import f32, kernel, share_out
from mmsar.models.line.aperture import LineAperture
from mmsar.models.line.backprojection import Backprojector

_ITERATIONS = 4
# Of a pixel's power, the share that fits no lobe: channel errors, and echoes by several paths.
_LOADING = 0.03
_TAPER = 0.2  # a mild window in azimuth, so that one echo's sidelobes cover fewer others
_MOST_CHANNELS = 16  # the work grows with their cube, so more are added in groups
_LOBES_A_CHANNEL = 6  # closer lobes than these differ too little to be told apart
_FILTERS, _BLOCK = 4096, 256  # that are worked on at a time: by NumPy, and within the first cache


def _groups(aperture: LineAperture) -> IntArray:
    """Each channel's group, in their order along the track: its own, unless there are very many."""
    rank = np.argsort(np.argsort(aperture.channel_x_m, kind="stable"))
    return np.asarray(rank * min(len(rank), _MOST_CHANNELS) // len(rank))


def channel_images(
    aperture: LineAperture, project: Backprojector, range_m: Real, sines: Real
) -> Complex:
    """[channel group, range, azimuth]"""
    return project.by_channel(range_m, sines, _groups(aperture))


def suppress_lobes(aperture: LineAperture, images: Complex, noise: float) -> tuple[Complex, Real]:
    """The scene [range, azimuth] and its local rms, from channel images and their mean's noise."""
    channels, rows, columns = images.shape
    lobes = _Lobes(_signatures(aperture) if channels > 1 else np.ones((1, 1), complex), noise)
    shape = (rows + 1) // 2, columns // 2  # 2 x 2 cells share a filter
    power, found, spread = np.zeros((3, lobes.count, *shape), f32)
    scene = np.empty((2 * shape[0], columns), np.complex64)
    bands = 2 * math.ceil(shape[0] * shape[1] / _FILTERS / 2)  # in pairs, for two cores
    height = math.ceil(shape[0] / bands)
    cells: dict[int, Real] = {}

    def each_band(work: Callable[[int, slice], object]) -> None:
        tops = range(0, shape[0], height)
        share_out(
            lambda first, stride: [work(n, np.s_[n : n + height]) for n in tops[first::stride]]
        )

    def start(top: int, band: slice) -> None:
        cells[top] = _tapered_cells(images, 2 * top, min(height, shape[0] - top))
        found[:, band] = lobes.beam_power(*cells[top][::3]).reshape(lobes.count, -1, shape[1])

    def learn(top: int, band: slice) -> None:
        own = power[:, band].reshape(lobes.count, -1)
        inverse = lobes.inverse(own)
        # Two cells of the four are enough to learn from.
        seen = lobes.beam_power(*(_times(inverse, cell) for cell in cells[top][::3]))
        found[:, band] = (seen * own * own).reshape(lobes.count, -1, shape[1])
        spread[:, band] = (lobes.traced @ inverse * own).reshape(lobes.count, -1, shape[1])

    def apply(top: int, band: slice) -> None:
        own = power[:, band].reshape(lobes.count, -1)
        weights = _times(lobes.inverse(own), lobes.beams[0, :, None] * own[0])
        turned = np.concatenate([-weights[channels:], weights[:channels]])
        real, imag = (np.einsum("icn,cn->in", cells[top], w) for w in (weights, turned))
        values = (real + np.complex64(1j) * imag).reshape(2, 2, -1, shape[1]).transpose(2, 0, 3, 1)
        scene[2 * top : 2 * (top + height)] = values.reshape(-1, columns)

    each_band(start)
    power = _blurred(found) * f32(1 / channels / lobes.count)
    for _ in range(_ITERATIONS):
        each_band(learn)
        power = _blurred(found) / (_blurred(spread) + f32(5e-21))  # MacKay's update, shared locally
    each_band(apply)
    return scene[:rows], np.sqrt(power[0]).repeat(2, axis=0).repeat(2, axis=1)[:rows]


class _Lobes:
    """The lobes' signatures as real matrices. A complex vector is its real parts, then the rest."""

    def __init__(self, signatures: Complex, noise: float) -> None:
        (self.count, self._channels), real, imag = (
            signatures.shape,
            signatures.real,
            signatures.imag,
        )
        outer = signatures[:, :, None] * signatures[:, None].conj()
        packed = np.tril(outer.real) + np.triu(outer.imag.mT, 1)  # as _invert wants it
        self.traced = (packed * (2 - np.eye(self._channels))).reshape(self.count, -1).astype(f32)
        loaded = packed + _LOADING * np.eye(self._channels)
        self._covariances = loaded.reshape(self.count, -1).T.astype(f32)
        self.beams = np.block([[real, imag], [-imag, real]]).astype(f32)
        self._noise = f32(self._channels * noise**2)

    def beam_power(self, first: Real, second: Real) -> Real:
        """[lobe, filter]: the mean of two vectors'."""
        power = np.square(self.beams @ first)
        power += np.square(self.beams @ second)
        return np.asarray((power[: self.count] + power[self.count :]) * f32(0.5))

    def inverse(self, power: Real) -> Real:
        """Of the channels' covariance, given power[lobe, filter]."""
        covariance: Real = self._covariances @ power
        covariance[:: self._channels + 1] += self._noise
        _invert(covariance.reshape(self._channels, self._channels, -1))
        return covariance


@kernel
def _tapered_cells(images: Complex, first: int, pairs: int) -> Real:
    """[cell of the 2 x 2, (real, imaginary) x channel, filter] of so many pairs of rows."""
    channels, rows, columns = images.shape
    cells, half = np.empty((4, 2 * channels, pairs * columns // 2), f32), columns // 2
    for channel in range(channels):
        for i in range(2 * pairs):
            row = images[channel, min(first + i, rows - 1)]
            for j in range(columns):
                beside = row[j - 1] * f32(j > 0) + row[j + 1 - columns] * f32(j < columns - 1)
                value = row[j] + f32(_TAPER) * beside
                cell, n = i % 2 * 2 + j % 2, i // 2 * half + j // 2
                cells[cell, channel, n], cells[cell, channels + channel, n] = value.real, value.imag
    return cells


def taper(image: Complex) -> Complex:
    """The same window, on an image without lobes."""
    return np.asarray(ndimage.convolve1d(image, [_TAPER, 1, _TAPER], mode="constant"))


def _signatures(aperture: LineAperture) -> Complex:
    """[lobe, channel group], the scene's own first."""
    groups, quarter_m = _groups(aperture), aperture.wavelength_m / 4
    step_m = min(aperture.step_m, _LOBES_A_CHANNEL * aperture.channels * quarter_m)
    count = min(max(2, round(step_m / quarter_m)), _LOBES_A_CHANNEL * (groups.max() + 1))
    orders = np.fft.fftfreq(count, 1 / count)
    phases = np.exp(-2j * np.pi * np.outer(orders, aperture.channel_x_m) / step_m)
    return np.column_stack([phases[:, groups == n].mean(axis=1) for n in np.unique(groups)])


@kernel
def _blurred(values: Real) -> Real:
    """Each lobe's [row, column] under a 3 x 3 binomial window."""
    lobes, rows, columns = values.shape
    smooth, line = np.empty(values.shape, f32), np.empty(columns + 2, f32)
    for k in range(lobes):
        power = values[k]
        for i in range(rows):
            above, here, below = power[max(i - 1, 0)], power[i], power[min(i + 1, rows - 1)]
            for j in range(columns):
                line[j + 1] = above[j] + f32(2) * here[j] + below[j]
            line[0], line[-1] = line[1], line[-2]
            for j in range(columns):
                smooth[k, i, j] = (line[j] + f32(2) * line[j + 1] + line[j + 2]) * f32(1 / 16)
    return smooth


@kernel
def _invert(matrices: Real) -> None:
    """Hermitian [row, column, matrix], in place by the sweep operator.

    The lower triangle holds the real parts, and the upper the imaginary parts of the lower.
    """
    size, _, count = matrices.shape
    real, imag = np.empty((size, _BLOCK), f32), np.empty((size, _BLOCK), f32)
    pivot = np.empty(_BLOCK, f32)
    for start in range(0, count, _BLOCK):
        width = min(_BLOCK, count - start)
        for k in range(size):
            own = matrices[k, k, start:]
            for n in range(width):
                pivot[n] = f32(1) / own[n]
            for i in range(size):
                re, im = (
                    matrices[max(i, k), min(i, k), start:],
                    matrices[min(i, k), max(i, k), start:],
                )
                sign = f32(np.sign(i - k))
                for n in range(width):
                    real[i, n], imag[i, n] = re[n], sign * im[n]
                for n in range(width):
                    re[n] = real[i, n] * pivot[n]
                for n in range(width * (i != k)):
                    im[n] *= pivot[n]
            for n in range(width):
                own[n] = -pivot[n]
            for i in range(size):
                for j in range((i + 1) * (i != k)):
                    re, im = matrices[i, j, start:], matrices[j, i, start:]
                    a, b, c, d = real[i], imag[i], real[j], imag[j]
                    for n in range(width * (j != k)):
                        re[n] -= (a[n] * c[n] + b[n] * d[n]) * pivot[n]
                    for n in range(width * (j != k and j != i)):
                        im[n] -= (b[n] * c[n] - a[n] * d[n]) * pivot[n]
    flat = matrices.reshape(-1)
    for n in range(len(flat)):
        flat[n] = -flat[n]


@kernel
def _times(matrices: Real, vectors: Real) -> Real:
    """Packed Hermitian matrices times vectors[(real, imaginary) x channel, matrix]."""
    size, count = len(vectors) // 2, vectors.shape[1]
    product = np.zeros(vectors.shape, f32)
    for start in range(0, count, _BLOCK):
        width = min(_BLOCK, count - start)
        for i in range(size):
            real, imag = product[i, start:], product[size + i, start:]
            for j in range(size):
                low, high, sign = min(i, j), max(i, j), f32(np.sign(i - j))
                re, im = matrices[high * size + low, start:], matrices[low * size + high, start:]
                a, b = vectors[j, start:], vectors[size + j, start:]
                for n in range(width):
                    real[n] += re[n] * a[n] - sign * im[n] * b[n]
                for n in range(width):
                    imag[n] += re[n] * b[n] + sign * im[n] * a[n]
    return product
