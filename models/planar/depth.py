"""Find the depth of the object: roughly from its range, then exactly from its edges."""

from dataclasses import replace

import numpy as np

from mmsar.configs.errors import MmsarError
from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.arrays import Real
from mmsar.models.planar.aperture import Aperture
from mmsar.models.planar.monostatic import (
    baseline_moments_m2,
    boresight_range_m,
    gate,
    two_way_wavenumber,
)
from mmsar.models.planar.rma import migrate
from mmsar.models.scan import Scan

MAX_DEPTH_M = 50.0
NEAREST_M = 0.06  # of the search; the transmitters' leakage lies closer
SILENT = "The scan's echoes are all zero. Check the capture and its calibration."
_WIDEST_CELL_M = 0.4  # a coarser range resolution says nothing about a near object


def settle_depth(aperture: Aperture, depth_m: float | None) -> float:
    if depth_m is None:
        return find_depth(aperture)
    check_depth(aperture, depth_m)
    return float(depth_m)


def check_depth(aperture: Aperture, depth_m: float) -> None:
    height_m = aperture.centres_m[2]
    least_m = height_m.max() - height_m.mean() + 2 * aperture.scan.wavelength_m
    if not least_m <= depth_m <= MAX_DEPTH_M:
        raise MmsarError(
            f"A depth of {depth_m:g} m is outside {least_m:.3g} to {MAX_DEPTH_M:g} m. "
            "Give the distance from the antennas to the object in metres, as in 0.3."
        )


def find_depth(aperture: Aperture) -> float:
    """The depth at which a steady scan's strongest object has the sharpest edges."""
    scan = aperture.scan
    near_m, far_m = _search_span_m(aperture)
    peak_m = strongest_depth_m(aperture)
    if peak_m is not None:
        slack_m = max(0.6 * _range_cell_m(scan), 0.05 * peak_m)
        near_m, far_m = max(near_m, peak_m - slack_m), peak_m + slack_m
    grid = aperture.grid(near_m)
    single = Aperture(_one_tone(scan, peak_m or near_m))

    def sharpest(depths_m: Real) -> int:
        scores = np.array([_sharpness(migrate(single, grid, z).image()) for z in depths_m])
        if peak_m is not None:  # a narrow strip also has a false focus, well off its range
            scores *= np.exp(-2 * ((depths_m - peak_m) / slack_m) ** 2)
        return int(scores.argmax())

    depths_m = [near_m]
    half_m = aperture.extent_m[:2].max() / 2
    while depths_m[-1] < far_m:  # in steps of about a quarter of the depth of focus
        sine = min(0.5, half_m / np.hypot(half_m, depths_m[-1]))
        share = scan.wavelength_m / (4 * sine**2) / depths_m[-1]
        depths_m.append(depths_m[-1] * (1 + np.clip(share, 0.01, 0.05)))
    best = sharpest(np.array(depths_m))
    fine_m = np.linspace(depths_m[max(best - 1, 0)], depths_m[min(best + 1, len(depths_m) - 1)], 11)
    return float(fine_m[sharpest(fine_m)])


def _search_span_m(aperture: Aperture) -> tuple[float, float]:
    """From beyond the leakage to where the aperture can no longer focus."""
    if aperture.extent_m[:2].max() < 4 * aperture.scan.wavelength_m:
        raise MmsarError("The aperture is too small to find the object's depth. Give --depth.")
    if not aperture.scan.echoes.any():
        raise MmsarError(SILENT)
    near_m = NEAREST_M + float(aperture.extent_m[2])
    return near_m, near_m + max(1.0, 5 * float(aperture.extent_m[:2].max()))


def strongest_depth_m(aperture: Aperture) -> float | None:
    """The peak of the range profile, or None where the band is too narrow to have one."""
    scan = aperture.scan
    cell_m = _range_cell_m(scan)
    near_m, far_m = _search_span_m(aperture)
    tones = np.unique(scan.frequency_hz)
    if len(tones) < 8 or cell_m > _WIDEST_CELL_M:
        return None
    furthest_m = min(0.9 * cell_m * (len(tones) - 1), 3 * far_m)
    range_m = np.arange(0, furthest_m, max(cell_m / 16, furthest_m / 2048))
    positions, channels = scan.echoes.shape[:2]
    some_channels = scan.echoes[:, :: channels // 32 + 1]
    echoes = some_channels[:: some_channels[..., 0].size // 4096 + 1].astype(complex)
    if positions >= 8:  # leakage is the same at every position
        echoes -= echoes.mean(axis=0)
    window = np.sin(np.pi * (scan.frequency_hz - tones[0]) / np.ptp(tones)) + 0.1
    steering = window * np.exp(-1j * np.outer(range_m, two_way_wavenumber(scan.frequency_hz)))
    power = np.mean(np.abs(echoes.reshape(-1, len(window)) @ steering.T) ** 2, axis=0)
    squared_m2 = range_m**2 - np.trace(baseline_moments_m2(scan)) / 4
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    peaks = peaks[squared_m2[peaks] > near_m**2]
    return float(np.sqrt(squared_m2[peaks[power[peaks].argmax()]])) if len(peaks) else None


def _sharpness(image: Real) -> float:
    """How steep the edges are.

    A curved mirror gathers its light into a glint far from its own surface, and entropy follows
    that glint. Here brightness saturates first, so outlines count and glints do not.
    """
    power = (image / (image.max() + 1e-30)) ** 2
    bright = np.sum(power**2) / (np.sum(power) + 1e-30)
    level = power / (power + bright / 4 + 1e-30)
    steep = np.diff(level, axis=0)[:, 1:] ** 2 + np.diff(level, axis=1)[1:] ** 2
    return float(np.sum(steep**2) / (np.sum(steep) + 1e-30))


def _range_cell_m(scan: Scan) -> float:
    return LIGHT_M_S / 2 / max(float(np.ptp(scan.frequency_hz)), 1.0)


def _one_tone(scan: Scan, depth_m: float) -> Scan:
    """The echoes of one range cell, as if measured at the centre frequency, without leakage."""
    range_m, centre_hz = boresight_range_m(scan, depth_m), scan.frequency_hz.mean(keepdims=True)
    samples = len(scan.frequency_hz)
    values = gate(scan, range_m, np.full((1, samples), 1 / samples))[0]
    values *= np.exp(1j * two_way_wavenumber(centre_hz) * range_m)
    if len(values) >= 8:
        values -= np.median(values.real, axis=0) + 1j * np.median(values.imag, axis=0)
    return replace(scan, echoes=values[..., None], frequency_hz=centre_hz)
