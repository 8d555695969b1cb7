"""Time-domain back-projection at any points.

The paths are exact, so the antennas may follow any track. See Gorham and Moore, "SAR image
formation toolbox for MATLAB", 2010: compress each pulse in range, then interpolate at each pixel.
"""

from collections.abc import Iterator

import numpy as np

from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.arrays import Complex, IntArray, Real
from mmsar.models.dsp import range_compress, unambiguous_m
from mmsar.models.kernels import cos_sin, f32, kernel, share_out
from mmsar.models.scan import Scan
from mmsar.models.windows import aperture_window, range_window, window_over

_OVERSAMPLING = 8  # linear interpolation then loses under 1 %
_HELD_BINS = 2**20  # of range profiles at a time
_PIXELS_AT_ONCE = 1024  # they stay in the processor's cache


def backproject_points(
    scan: Scan, points_m: Real, groups: IntArray | None = None, window: str | None = None
) -> Complex:
    """[group, ...]: what each group of positions adds at points_m[..., xyz].

    Summed over the groups, a point of complex amplitude a reads a.
    """
    origin_m = scan.phase_centres_m.mean(axis=(0, 1))
    points = np.ascontiguousarray((points_m - origin_m).reshape(-1, 3).T)
    rows = np.repeat(np.zeros(len(scan.tx), int) if groups is None else groups, scan.tx.shape[1])
    tx, rx = ((antennas - origin_m).reshape(-1, 3) for antennas in (scan.tx, scan.rx))
    echoes, parts = scan.echoes.reshape(len(tx), -1), list(bands(scan))
    weights = np.repeat(_density_weights(scan), scan.echoes.shape[1])
    if window:
        weights *= aperture_window(window, (tx + rx) / 2, scan.wavelength_m)
        echoes = echoes * window_over(window, scan.frequency_hz) if len(parts) > 1 else echoes
    weights = (weights / weights.sum() / len(parts)).astype(f32)
    field = np.zeros((rows.max() + 1, points.shape[1]), np.complex64)

    def add(pairs: slice, band: slice) -> None:
        frequency_hz, values = scan.frequency_hz[band], echoes[pairs, band] * weights[pairs, None]
        if (count := len(frequency_hz)) > 1:
            profiles = range_compress(
                values, range_window(window, count) if window else None, _OVERSAMPLING
            )
            bins_per_m = _OVERSAMPLING * count / unambiguous_m(scan.frequency_hz) / 2
        else:
            profiles, bins_per_m = np.repeat(values, 2, axis=1).astype(np.complex64), 0.0
        scales = bins_per_m, frequency_hz[count // 2] / LIGHT_M_S
        arguments = profiles, tx[pairs], rx[pairs], rows[pairs], points, *scales, field
        share_out(lambda first, stride: _sum_pulses(*arguments, first, stride))

    at_once = max(1, _HELD_BINS // (_OVERSAMPLING * echoes.shape[1]))
    for first in range(0, len(tx), at_once):
        for band in parts:
            add(np.s_[first : first + at_once], band)
    return field.reshape(len(field), *points_m.shape[:-1])


def bands(scan: Scan) -> Iterator[slice]:
    """A chirp is compressed whole, with its frequency rising. Other samples count one by one."""
    if np.isfinite(unambiguous_m(scan.frequency_hz)):
        yield np.s_[:: 1 if scan.frequency_hz[-1] > scan.frequency_hz[0] else -1]
    else:
        yield from (np.s_[n : n + 1] for n in range(len(scan.frequency_hz)))


def _density_weights(scan: Scan) -> Real:
    """The length of track that each position stands for, so that a pause does not dominate."""
    steps_m = np.linalg.norm(np.diff(scan.phase_centres_m.mean(axis=1), axis=0), axis=1)
    steps_m = np.minimum(np.r_[0, steps_m, 0], scan.wavelength_m / 2)  # a gap stands for nothing
    return np.asarray(steps_m[1:] + steps_m[:-1] + 1e-12)


@kernel
def _sum_pulses(
    profiles: Complex,
    tx: Real,
    rx: Real,
    rows: IntArray,
    points: Real,
    bins_per_m: float,
    turns_per_m: float,
    field: Complex,
    first: int,
    stride: int,
) -> None:
    """The rates are for each metre of the path out and back."""
    places = np.empty(_PIXELS_AT_ONCE, f32)
    cos, sin = np.empty(_PIXELS_AT_ONCE, f32), np.empty(_PIXELS_AT_ONCE, f32)
    last = f32(profiles.shape[1] - 1)
    for start in range(first * _PIXELS_AT_ONCE, field.shape[1], stride * _PIXELS_AT_ONCE):
        stop = min(start + _PIXELS_AT_ONCE, field.shape[1])
        x, y, z = points[0, start:stop], points[1, start:stop], points[2, start:stop]
        for n in range(len(tx)):
            sums = field[rows[n], start:stop]
            (tx_x, tx_y, tx_z), (rx_x, rx_y, rx_z), profile = tx[n], rx[n], profiles[n]
            for i in range(len(x)):  # apart from the look-ups, so that it vectorises
                path_m = np.sqrt((x[i] - tx_x) ** 2 + (y[i] - tx_y) ** 2 + (z[i] - tx_z) ** 2)
                path_m += np.sqrt((x[i] - rx_x) ** 2 + (y[i] - rx_y) ** 2 + (z[i] - rx_z) ** 2)
                turns = path_m * turns_per_m
                cos[i], sin[i] = cos_sin(f32(turns - np.rint(turns)))
                places[i] = path_m * bins_per_m
            for i in range(len(x)):
                if places[i] < last:
                    below = int(places[i])
                    share = places[i] - f32(below)
                    value = profile[below] + (profile[below + 1] - profile[below]) * share
                    sums[i] += value * np.complex64(complex(cos[i], -sin[i]))
