"""Range compression, and back-projection onto a polar grid along the exact bistatic paths."""

import numpy as np
import scipy.fft

from mmsar.models.arrays import Complex, Real
from mmsar.models.kernels import cos_sin, f32, kernel, share_out
from mmsar.models.line.aperture import LineAperture

_OVERSAMPLING = 4
# Over this many azimuth cells a delay stays within half a range resolution of its middle, so one
# parabola stands in for the range profile and the inner loop needs no look-ups.
_BLOCK = 32


def hann(count: int) -> Real:
    """A window of sum 1, symmetric about sample count // 2."""
    window = 1 + np.cos(2 * np.pi * (np.arange(count) - count // 2) / count)
    return np.asarray(window / window.sum(), f32)


def compress(echoes: Complex, window: Real, oversampling: int = _OVERSAMPLING) -> Complex:
    """Range profiles [..., delay], with phases that refer to the middle sample."""
    samples = echoes.shape[-1]
    middle = samples // 2
    padded = np.zeros((*echoes.shape[:-1], oversampling * samples), np.complex64)
    padded[..., : samples - middle] = echoes[..., middle:] * window[middle:]
    padded[..., padded.shape[-1] - middle :] = echoes[..., :middle] * window[:middle]
    profiles: Complex = scipy.fft.fft(padded, overwrite_x=True)
    return profiles


class Backprojector:
    """Focuses one aperture at any cells. A point of amplitude a reads a."""

    def __init__(
        self, aperture: LineAperture, window: Real | None = None, weights: Real | None = None
    ) -> None:
        window = hann(aperture.samples) if window is None else window
        self._profiles = compress(aperture.echoes, window)
        if weights is not None:
            self._profiles *= (weights / weights.mean()).astype(f32)[:, None]
        self._aperture = aperture
        self._antennas = np.stack([aperture.tx, aperture.rx], axis=1).astype(f32)

    def __call__(self, range_m: Real, sines: Real) -> Complex:
        """[range, sine], with each row's own two-way phase left in, so rows vary slowly."""
        # At a very wide bandwidth a block must span fewer azimuths, so each is repeated.
        swing_m = np.abs(self._aperture.x_m).max() * _BLOCK * np.ptp(sines) / len(sines)
        repeats = int(np.clip(np.ceil(swing_m / self._aperture.range_resolution_m), 1, _BLOCK))
        count = len(sines) * repeats
        padded = np.pad(np.repeat(sines, repeats), (0, -count % _BLOCK), mode="edge").astype(f32)
        image = np.empty((len(range_m), len(padded)), np.complex64)
        cosines = np.sqrt(np.maximum(1 - padded**2, 0))
        bins_per_m = f32(_OVERSAMPLING / (2 * self._aperture.range_resolution_m))
        turns_per_m = f32(1 / self._aperture.wavelength_m)
        ranges = range_m.astype(f32)
        share_out(
            lambda first, stride: _focus_rows(
                self._profiles,
                self._antennas,
                ranges,
                padded,
                cosines,
                bins_per_m,
                turns_per_m,
                image,
                first,
                stride,
            )
        )
        return image[:, :count:repeats]


@kernel
def _focus_rows(
    profiles: Complex,
    antennas: Real,
    ranges: Real,
    sines: Real,
    cosines: Real,
    bins_per_m: np.float32,
    turns_per_m: np.float32,
    image: Complex,
    first: int,
    stride: int,
) -> None:
    elements, length = profiles.shape
    columns = len(sines)
    real, imag, extra = np.empty(columns, f32), np.empty(columns, f32), np.empty(columns, f32)
    for row in range(first, len(ranges), stride):
        r = ranges[row]
        real[:], imag[:] = 0, 0
        for n in range(elements):
            tx, ty, tz = antennas[n, 0, 0], antennas[n, 0, 1], antennas[n, 0, 2]
            rx, ry, rz = antennas[n, 1, 0], antennas[n, 1, 1], antennas[n, 1, 2]
            for j in range(columns):
                x, z = r * sines[j], r * cosines[j]
                out = np.sqrt((x - tx) * (x - tx) + (z - tz) * (z - tz) + ty * ty)
                back = np.sqrt((x - rx) * (x - rx) + (z - rz) * (z - rz) + ry * ry)
                extra[j] = out + back - r - r
            for block in range(columns // _BLOCK):
                start = np.uint64(block * _BLOCK)  # unsigned indices need no wrap-around test
                middle = f32(0.5) * (extra[start] + extra[start + np.uint64(_BLOCK - 1)])
                nearest = np.rint((middle + r + r) * bins_per_m)
                shift = (r + r) * bins_per_m - nearest
                at = int(nearest) if 0 <= nearest < length else int(nearest) % length
                below, here = profiles[n, at - 1], profiles[n, at]
                above = profiles[n, at + 1 - length]
                slope_re = f32(0.5) * (above.real - below.real)
                slope_im = f32(0.5) * (above.imag - below.imag)
                bend_re = f32(0.5) * (above.real + below.real) - here.real
                bend_im = f32(0.5) * (above.imag + below.imag) - here.imag
                for offset in range(_BLOCK):
                    k = start + np.uint64(offset)
                    d = extra[k] * bins_per_m + shift
                    a = here.real + d * (slope_re + d * bend_re)
                    b = here.imag + d * (slope_im + d * bend_im)
                    cos, sin = cos_sin(extra[k] * turns_per_m)
                    real[k] += a * cos + b * sin
                    imag[k] += b * cos - a * sin
        for j in range(columns):
            image[row, j] = complex(real[j] / elements, imag[j] / elements)
