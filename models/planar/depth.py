"""Depth from focus: a first depth from the range profile, refined by an edge-sharpness metric."""

import numpy as np

from mmsar.configs.chips import USABLE_BAND
from mmsar.configs.errors import MmsarError
from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.arrays import Real
from mmsar.models.dsp import phasor, range_resolution_m
from mmsar.models.planar.aperture import PlanarAperture
from mmsar.models.planar.interpolation import condense
from mmsar.models.planar.monostatic import boresight_range_m, gate, two_way_wavenumber
from mmsar.models.planar.rma import migrate_planes

MAX_DEPTH_M = 50.0
NEAREST_M = 0.06  # of the search; the transmitters' leakage lies closer
SILENT = "The scan's echoes are all zero. Check the capture and its calibration."
_WIDEST_CELL_M = 0.4  # a coarser range resolution says nothing about a near object


def settle_depth(
    aperture: PlanarAperture, depth_m: float | None, rough_m: float | None = None
) -> float:
    if depth_m is None:
        return find_depth(aperture, rough_m)
    check_depth(aperture, depth_m)
    return float(depth_m)


def check_depth(aperture: PlanarAperture, depth_m: float) -> None:
    height_m = aperture.centres_m[2]
    least_m = height_m.max() - height_m.mean() + 2 * aperture.scan.wavelength_m
    if not least_m <= depth_m <= MAX_DEPTH_M:
        raise MmsarError(
            f"A depth of {depth_m:g} m is outside {least_m:.3g} to {MAX_DEPTH_M:g} m. "
            "Give the distance from the antennas to the object in metres, as in 0.3."
        )


def find_depth(aperture: PlanarAperture, rough_m: float | None = None) -> float:
    """The depth at which a steady scan's strongest object has the sharpest edges.

    With rough_m, only objects from half to twice as far count: a stronger wall may stand behind.
    """
    scan = aperture.scan
    near_m, far_m = _search_span_m(aperture)
    peak_m = strongest_depth_m(aperture, rough_m)
    if peak_m is None and rough_m:
        near_m, far_m = max(near_m, rough_m / 2), 2 * rough_m
    if peak_m is not None:
        slack_m = max(0.6 * range_resolution_m(scan.frequency_hz), 0.05 * peak_m)
        peak_m = _straightened_m(aperture, peak_m, near_m, slack_m)
        near_m, far_m = max(near_m, peak_m - slack_m), peak_m + slack_m
    grid = aperture.grid(near_m)
    single = _few_tones(aperture, peak_m or near_m, 0.0)

    def sharpest(depths_m: Real) -> int:
        scores = np.empty(len(depths_m))
        migrate_planes(single, grid, depths_m, lambda n, image: scores.put(n, _sharpness(image)))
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


def _straightened_m(
    aperture: PlanarAperture, peak_m: float, least_m: float, slack_m: float
) -> float:
    """The depth of the plane that gathers most of a range peak's energy.

    Most of a wide aperture sees a rough object from the side, and so further off than it is.
    """
    side_m = min(float(np.hypot(*aperture.extent_m[:2])) / 2, 0.7 * peak_m)
    near_m = max(least_m, float(np.sqrt(peak_m**2 - side_m**2)))
    if peak_m - near_m < slack_m / 3:
        return peak_m
    far_m = peak_m + slack_m / 4
    depths_m = np.linspace(near_m, far_m, min(64, int((far_m - near_m) * 6 / slack_m) + 2))
    slant_m = float(np.hypot(far_m, side_m))
    gated = _few_tones(aperture, (near_m + slant_m) / 2, (slant_m - near_m) / 2)
    energy = np.empty(len(depths_m))

    def weigh(n: int, image: Real) -> None:
        energy[n] = np.square(image, dtype=float).sum() / depths_m[n] ** 2  # the filter's gain

    migrate_planes(gated, aperture.grid(near_m), depths_m, weigh)
    best_m = float(depths_m[energy.argmax()])
    return best_m if peak_m - best_m > slack_m / 6 else peak_m  # which is more finely sampled


def _search_span_m(aperture: PlanarAperture) -> tuple[float, float]:
    """From beyond the leakage to where the aperture can no longer focus."""
    if aperture.extent_m[:2].max() < 4 * aperture.scan.wavelength_m:
        raise MmsarError("The aperture is too small to find the object's depth. Give --depth.")
    if not aperture.scan.echoes.any():
        raise MmsarError(SILENT)
    near_m = NEAREST_M + float(aperture.extent_m[2])
    return near_m, near_m + max(1.0, 5 * float(aperture.extent_m[:2].max()))


def strongest_depth_m(aperture: PlanarAperture, rough_m: float | None = None) -> float | None:
    """The peak of the range profile, or None where the band is too narrow to have one."""
    scan = aperture.scan
    cell_m = range_resolution_m(scan.frequency_hz)
    near_m, far_m = _search_span_m(aperture)
    tones = np.unique(scan.frequency_hz)
    if len(tones) < 8 or cell_m > _WIDEST_CELL_M:
        return None
    furthest_m = min(USABLE_BAND * cell_m * (len(tones) - 1), 3 * far_m)
    range_m = np.arange(0, furthest_m, max(cell_m / 16, furthest_m / 2048))
    positions, channels = scan.echoes.shape[:2]
    some_channels = scan.echoes[:, :: channels // 32 + 1]
    pairs = np.clip(2**19 // len(scan.frequency_hz), 512, 4096)
    echoes = some_channels[:: some_channels[..., 0].size // pairs + 1]
    echoes = (echoes / (np.abs(echoes).max() or 1)).astype(np.complex64, copy=False)
    if positions >= 8:  # leakage is the same at every position
        echoes -= echoes.mean(axis=0)
    window = np.sin(np.pi * (scan.frequency_hz - tones[0]) / np.ptp(tones)) + 0.1
    steering = phasor(-np.outer(two_way_wavenumber(scan.frequency_hz - tones[0]), range_m))
    steering *= window[:, None]
    power = np.mean(np.abs(echoes.reshape(-1, len(window)) @ steering) ** 2, axis=0, dtype=float)
    squared_m2 = range_m**2 - np.trace(aperture.baseline_moments_m2) / 4
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    peaks = peaks[squared_m2[peaks] > near_m**2]
    if rough_m:
        peaks = peaks[np.abs(np.log(squared_m2[peaks] / rough_m**2)) < 2 * np.log(2)]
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


def _few_tones(aperture: PlanarAperture, range_m: float, spread_m: float) -> PlanarAperture:
    """The echoes within spread_m of a range, in as few tones as hold them, without leakage."""
    scan = aperture.scan
    wavenumbers, ranges_m = two_way_wavenumber(scan.frequency_hz), boresight_range_m(scan, range_m)
    tones, windows = condense(wavenumbers, spread_m)
    values = gate(scan, ranges_m, windows / len(wavenumbers))
    for tone, sheet in zip(tones, values, strict=True):
        sheet *= phasor(tone * ranges_m)
        if len(sheet) >= 8:
            some = sheet[:: len(sheet) // 2048 + 1]
            sheet -= np.median(some.real, axis=0) + 1j * np.median(some.imag, axis=0)
    echoes = np.ascontiguousarray(np.moveaxis(values, 0, -1))
    return aperture.with_echoes(echoes, tones * LIGHT_M_S / (4 * np.pi))
