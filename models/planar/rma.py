"""Range migration: the matched filter of back-projection, applied to the aperture's spectrum."""

from dataclasses import dataclass

import finufft
import numpy as np
from scipy import fft

from mmsar.configs.errors import MmsarError
from mmsar.models.arrays import Complex, Real
from mmsar.models.kernels import cos_sin, f32, kernel
from mmsar.models.planar.aperture import Aperture, Grid
from mmsar.models.planar.interpolation import condense
from mmsar.models.planar.monostatic import (
    baseline_moments_m2,
    boresight_range_m,
    gate,
    two_way_wavenumber,
)

_STEEPEST = 1.5  # tangent of the steepest ray that is kept in full: 56 degrees
_MAX_LAYERS = 256  # of an aperture that is not flat; some decimetres of z at 77 GHz
_GATED_VALUES = 2**24  # held at a time


@dataclass(frozen=True)
class Spectrum:
    """Of one focused plane, in FFT order."""

    values: Complex  # [kx, ky]
    kx: Real  # rad/m
    ky: Real
    period: tuple[int, int]  # pixels; long enough that nothing wraps round
    grid: Grid

    def image(self) -> Real:
        """The magnitude [x, y]. Only the lines that hold something are transformed."""
        field = self.values
        for period, count in zip(self.period, self.grid.shape, strict=True):
            modes = len(field)
            padded = np.zeros((field.shape[1], period), np.complex64)
            padded[:, np.rint(fft.fftfreq(modes) * modes).astype(int)] = field.T
            field = fft.ifft(padded, norm="forward", overwrite_x=True)
            field = field[:, np.arange(count) - count // 2]
        return np.abs(field)


def migrate(
    aperture: Aperture, grid: Grid, depth_m: float, range_error_m: Real | float = 0.0
) -> Spectrum:
    """Focus the plane at depth_m, taking range_error_m [position, channel] out of the echoes."""
    scan = aperture.scan
    wavenumbers = two_way_wavenumber(scan.frequency_hz)
    height_m = aperture.centres_m[2] - aperture.centres_m[2].mean()

    # The filter fades out beyond the longest offset from a sample to a pixel, and the period
    # holds that offset and the filter together.
    longest_m = (np.array(grid.shape) * grid.pixel_m + aperture.extent_m[:2]) / 2
    fade_m = 2.5 * np.sqrt(depth_m / wavenumbers.min())
    reach_m = np.minimum(longest_m * depth_m / (depth_m - height_m.max()), _STEEPEST * depth_m)
    reach_m += 1.5 * fade_m
    period = [fft.next_fast_len(int(n) + 1) for n in (longest_m + reach_m) / grid.pixel_m]
    band = wavenumbers.max() * reach_m / np.hypot(reach_m, depth_m)
    band = np.minimum(band, np.pi / np.maximum(aperture.pitch_m, grid.pixel_m))  # Nyquist
    step = 2 * np.pi / (np.array(period) * grid.pixel_m)
    modes = 2 * np.ceil(band / step - 1).astype(int) + 1
    kx, ky = (fft.fftfreq(n, 1 / (n * k)).astype(f32) for n, k in zip(modes, step, strict=True))

    # Once the boresight range is out, what is left of the filter changes slowly with frequency
    # and with an antenna's height. A few transforms then stand for all samples and heights.
    slant_m = np.hypot(np.hypot(*np.minimum(longest_m, reach_m)), depth_m)
    detour_m, lag = (slant_m - depth_m) / 2, wavenumbers.max() * (1 - depth_m / slant_m) / 2
    if np.ptp(height_m) * lag / 2 > _MAX_LAYERS:
        raise MmsarError(
            f"The antennas' z varies by {np.ptp(height_m):.3g} m, too much for range migration. "
            "Check that z is the boresight, or use --method bp."
        )
    tones, windows = condense(wavenumbers, detour_m)
    heights_m, layers = condense(height_m, lag)
    layers = layers * (aperture.weights * np.exp(-1j * lag * height_m.astype(f32)))
    range_m = boresight_range_m(scan, depth_m) + range_error_m + detour_m

    plan = finufft.Plan(
        1, tuple(modes), eps=2e-3, isign=-1, dtype="complex64", modeord=1, nthreads=1
    )
    middle_m = (aperture.low_m + aperture.high_m)[:2, None] / 2
    plan.setpts(*((aperture.centres_m[:2] - middle_m) * step[:, None]).astype(f32))
    moments = baseline_moments_m2(scan).astype(f32)
    total = np.zeros(modes, np.complex64)
    batch = max(1, _GATED_VALUES // len(height_m))
    for first in range(0, len(tones), batch):
        gated = gate(scan, range_m, windows[first : first + batch] / len(wavenumbers))
        for tone, values in zip(tones[first:], gated, strict=False):
            for height, layer in zip(heights_m, layers, strict=True):
                spectrum = plan.execute((values.ravel() * layer).astype(np.complex64, copy=False))
                turns = (tone * detour_m + lag * height) / (2 * np.pi) % 1
                geometry = np.array([tone, depth_m - height, turns, *reach_m, fade_m], f32)
                _add_filtered(spectrum.view(f32), kx, ky, geometry, moments, total.view(f32))
    total *= step.prod() / (2 * np.pi)
    return Spectrum(total, kx, ky, (period[0], period[1]), grid)


@kernel
def _add_filtered(
    spectrum: Real, kx: Real, ky: Real, geometry: Real, moments: Real, total: Real
) -> None:
    wavenumber, depth, turns, reach_x, reach_y, fade = geometry
    xx, xy, xz = moments[0]
    yy, yz, zz = moments[1, 1], moments[1, 2], moments[2, 2]
    zero, one, two = f32(0), f32(1), f32(2)
    for i in range(len(kx)):
        u = kx[i] / wavenumber
        for j in range(len(ky)):
            v = ky[j] / wavenumber
            cosine = np.sqrt(max(one - u * u - v * v, f32(1e-4)))
            inside_x = min(max((reach_x - depth * abs(u) / cosine) / fade, zero), one)
            inside_y = min(max((reach_y - depth * abs(v) / cosine) / fade, zero), one)
            inside = inside_x * inside_y * min(max(cosine * f32(10) - f32(3), zero), one)
            gain = (
                inside * inside * (f32(3) - two * inside) * depth / (wavenumber * cosine * cosine)
            )
            # Separate antennas add the square of their baseline, as the ray sees it, over 8 R.
            seen = xx * u * u + yy * v * v + zz * cosine * cosine
            seen += two * (xy * u * v + (xz * u + yz * v) * cosine)
            bistatic = ((xx + yy + zz - seen) * cosine - xx - yy) / (f32(8) * depth)
            shorter = depth * (one - cosine) - bistatic
            cos, sin = cos_sin(turns + wavenumber * shorter * f32(0.5 / np.pi))
            real, imag = spectrum[i, 2 * j] * gain, spectrum[i, 2 * j + 1] * gain
            total[i, 2 * j] += real * cos - imag * sin
            total[i, 2 * j + 1] += real * sin + imag * cos
