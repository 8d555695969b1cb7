"""The scene's true points, fitted to the echoes. What is not clearly a point is left in them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from mmsar.models.arrays import BoolArray, Complex, IntArray, Real
from mmsar.models.dsp import range_compress
from mmsar.models.kernels import f32
from mmsar.models.line.aperture import BLIND_M
from mmsar.models.line.detection import peaks
from mmsar.models.line.fit import Fit
from mmsar.models.line.levels import FALSE_ALARMS, detection_ratio, range_sidelobes
from mmsar.models.line.resolution import sine_resolution
from mmsar.models.line.spectrum import Spectrum

_OUTSIDE = 0.1  # of a row's power: more than points leave in their sidelobes
_DOMINANCE = 3  # a point's power, over that of all else at its range which is not noise
_MODEL_ERROR = 0.1  # of a point, that errors of position and channel may put elsewhere
_DISCOVERIES = 0.015  # the false discovery rate among faint points
_LOBE_ODDS = 7  # by which a point must fit better than its best grating lobe
# These only limit the work.
_MOST_POINTS, _ROUNDS = 512, 3
_TRIED = 0.7  # of the amplitude that a point needs: before it is polished, it reads low
_SKIRT = 64  # rows to each side, where an echo's range sidelobes are looked for
_LONE = 0.15  # of an element's power at its range, that a point's peak has at least
_SHARING = 8  # equal points may share a range


def pursue(spectrum: Spectrum, proposed: Real) -> tuple[Fit, Complex]:
    """The points, and the image of what they leave. `proposed` is [point, (range, sine, ...)]."""
    aperture, grid = spectrum.aperture, spectrum.grid
    fit, left = Fit(aperture, grid), spectrum.values.copy()
    shown, stale = fit.points(), np.zeros(grid.rows)

    def changed_rows() -> BoolArray:
        """Those that may hold another point now. Notes how far each row of `left` is out."""
        nonlocal shown
        before, shown = shown, fit.points()
        units = np.array([grid.range_cell_m, grid.sine_cell, 1]) / shown[:, 2:] ** [1, 1, 0]
        # A point that has hardly moved leaves only a share of itself.
        moved = np.sum(np.abs(before[:, None] - shown) / units * [2, 2, 1], axis=2)
        changes = np.r_[moved.min(axis=1, initial=np.inf), moved.min(axis=0, initial=np.inf)]
        range_m, sine, amplitude = np.r_[before, shown].T
        changes = np.minimum(changes, amplitude)
        apart = np.abs(grid.range_m[:, None] - range_m) / aperture.range_resolution_m
        # Seen from the ends of the track, a point reaches other ranges at other azimuths.
        walk = np.abs(aperture.x_m).max() * (1 + np.abs(sine)) / aperture.range_resolution_m
        stale[:] += np.max(
            changes * range_sidelobes(np.maximum(apart - walk, 0)), axis=1, initial=0
        )
        return np.asarray(((apart < 2) & (changes > spectrum.thermal / 5)).any(axis=1))

    def refresh(wanted: BoolArray) -> None:
        if (rows := wanted & (stale > spectrum.thermal / 3)).any():
            left[rows], stale[rows] = fit.projector()(grid.range_m[rows], grid.sin_azimuth), 0

    _admit(spectrum, fit, proposed[:_MOST_POINTS, :2])
    unsearched = changed_rows() | True
    for _ in range(_ROUNDS):
        refresh(unsearched)
        found = _candidates(spectrum, fit, left, unsearched)
        _admit(spectrum, fit, found[: _MOST_POINTS - len(fit), :2])
        if not (unsearched := changed_rows()).any():
            break
    # Only now is it known what else there is at each range.
    while len(fit):
        unique = fit.solve_amplitudes(np.ones(len(fit), bool))
        weak = _margins(spectrum, fit, fit.places, fit.amplitudes * unique, _DOMINANCE) < 1
        if not weak.any():
            break
        fit.remove(weak)
    refresh(changed_rows() | True)
    return fit, left


def rows_near_points(spectrum: Spectrum) -> IntArray:
    """The rows near a peak that might be a point: it is no range sidelobe, nor lost in clutter."""
    aperture, grid, peak = spectrum.aperture, spectrum.grid, spectrum.peaks
    power = np.mean(np.abs(range_compress(aperture.echoes, oversampling=2)) ** 2, axis=0)
    power = np.interp(np.arange(grid.rows) / grid.split, np.arange(len(power)), power)
    clutter = power - spectrum.thermal**2 * len(aperture.echoes) * 1.3
    offsets = np.arange(-_SKIRT * grid.split, _SKIRT * grid.split + 1)
    bound = 1.5 * range_sidelobes(np.abs(offsets) / (2 * grid.split))
    nearby = sliding_window_view(np.pad(peak, _SKIRT * grid.split), len(offsets))
    skirts = np.max(nearby * np.minimum(bound, 1), axis=1)
    return spectrum.occupied_rows((peak >= skirts) & (peak**2 > _LONE * clutter))


def is_worth_pursuing(spectrum: Spectrum) -> bool:
    """Without grating lobes to remove, it is only in a scene of little else than points."""
    aperture, grid, thermal = spectrum.aperture, spectrum.grid, spectrum.thermal
    if aperture.heading_rad is not None:  # the fit has every element see every point
        return aperture.has_grating_lobes
    if aperture.is_sparse:
        return True
    lobe = float(sine_resolution(aperture, np.array(np.inf))) / grid.sine_cell
    rows = spectrum.peaks == ndimage.maximum_filter1d(spectrum.peaks, 8 * grid.split + 1)
    rows &= (spectrum.peaks > detection_ratio(grid) * thermal) & (grid.range_m > BLIND_M)
    power = np.sort(np.abs(spectrum.values[rows]) ** 2, axis=1) - thermal**2
    # How much of a row lies outside its highest cells, as many as a few points would take.
    outside = power[:, : -round(_SHARING * lobe)].sum(axis=1) / power.sum(axis=1)
    return bool(not rows.any() or np.median(outside) < _OUTSIDE)


def _candidates(spectrum: Spectrum, fit: Fit, left: Complex, rows: BoolArray) -> Real:
    """The peaks that may be points. Of a sparse aperture's, only the best at each range."""
    grid, noise = spectrum.grid, fit.noise(spectrum.thermal)
    floor = np.sqrt(fit.excess(fit.row_power(), noise) / _SHARING)
    floor = _TRIED * np.maximum(floor, _level(spectrum, fit))
    rows, image = rows.copy(), np.zeros(left.shape, f32)
    rows[rows] = np.abs(left[rows]).max(axis=1) * 2**0.5 > floor[rows]
    left = left[rows]
    between = np.abs(left + np.roll(left, -1, axis=1)) * f32(0.5**0.5)  # a point that two share
    between *= between > np.roll(between, 1, axis=1)
    image[rows] = np.maximum(np.abs(left), between) * grid.visible(grid.range_m[rows])
    if spectrum.aperture.is_sparse:
        best = ndimage.maximum_filter1d(image.max(axis=1), 4 * grid.split + 1)
        floor = np.maximum(floor, 0.999 * best)
    return peaks(spectrum, image, floor)


def _admit(spectrum: Spectrum, fit: Fit, places: Real) -> None:
    fit.add(places)
    new = np.arange(len(fit)) >= len(fit) - len(places)
    hopeless = new.copy()
    hopeless[new] = _margins(spectrum, fit, places, fit.amplitudes[new]) < _TRIED**2
    fit.remove(hopeless)
    changed = fit.near(places[~hopeless[new]])
    while changed.any():
        fit.polish(changed)
        leads = fit.try_lobes(changed) if spectrum.aperture.is_sparse else np.full(len(fit), np.inf)
        fit.polish(fit.near(fit.places[leads < 0]))
        # Only the share of a point that no other could explain counts.
        unique, unwanted = fit.solve_amplitudes(changed), changed.copy()
        margins = _margins(spectrum, fit, fit.places[changed], fit.amplitudes[changed] * unique)
        unwanted[changed] = margins < 1
        unwanted |= np.abs(leads) < np.log(_LOBE_ODDS) * fit.noise(spectrum.thermal) ** 2
        disturbed = fit.places[unwanted]
        fit.remove(unwanted)
        changed = fit.near(disturbed)


def _level(spectrum: Spectrum, fit: Fit) -> float:
    """The amplitude that noise does not explain. Among many faint points, one more is likelier."""
    noise = fit.noise(spectrum.thermal)
    over = np.abs(fit.amplitudes) / (detection_ratio(spectrum.grid) * noise)
    faint = int(np.count_nonzero((over > 1) & (over < 2)))
    return noise * detection_ratio(spectrum.grid, FALSE_ALARMS + _DISCOVERIES * max(0, faint - 2))


def _margins(
    spectrum: Spectrum,
    fit: Fit,
    places: Real,
    amplitudes: Complex,
    dominance: float = 2 / _SHARING,
) -> Real:
    """Each one's power over what a point must have at its place."""
    excess = fit.excess(fit.residual_power(places), fit.noise(spectrum.thermal))
    near = np.abs(places[:, :1] - fit.places[:, 0]) < 4 * spectrum.aperture.range_resolution_m
    errors = _MODEL_ERROR * np.max(near * np.abs(fit.amplitudes), axis=1, initial=0)
    needed = _level(spectrum, fit) ** 2 + dominance * excess + errors**2
    return np.asarray(np.abs(amplitudes) ** 2 / needed)
