"""Targets read from a picture, by constant-false-alarm-rate (CFAR) tests."""

import numpy as np
from scipy import ndimage

from mmsar.models.arrays import BoolArray, Complex, IntArray, Real
from mmsar.models.dsp import parabolic_peak
from mmsar.models.kernels import kernel
from mmsar.models.line.aperture import BLIND_M, LineAperture, PolarGrid, points_at
from mmsar.models.line.iq_image import is_iq_image
from mmsar.models.line.levels import detection_ratio, range_sidelobes
from mmsar.models.line.resolution import range_resolution_m, sine_resolution
from mmsar.models.line.spectrum import Spectrum

_MOST_PEAKS = 2048  # of the strongest, that are tested
_WINDOW = 8, 16  # resolutions to each side in range and azimuth, that are a peak's background
_CLUTTER_RATIO = 10  # over the rms of wide clutter, whose peaks are far higher than noise's
_SIDELOBE = 0.35  # of the strongest echo at its range: an uneven aperture has sidelobes this high
_LOBE_SHARE = 0.1  # of an echo, that channel errors of a few degrees leave on its grating lobes


def local_maxima(image: Real, floor: Real, rows: int = 1) -> tuple[IntArray, IntArray]:
    """The cells over floor[range] that top all within a column and so many rows, highest first."""
    i, j = _tops(image, floor.astype(image.dtype), rows)
    order = np.argsort(-image[i, j], kind="stable")
    return i[order], j[order]


@kernel
def _tops(image: Real, floor: Real, rows: int) -> tuple[IntArray, IntArray]:
    """Of equal cells, the first counts."""
    (height, width), count = image.shape, 0
    found = np.empty((2, image.size // 2 + height), np.int64)
    for i in range(height):
        for j in range(width):
            top = image[i, j]
            if top <= floor[i] or (j > 0 and top <= image[i, j - 1]):
                continue
            beaten = False
            for row in range(max(i - rows, 0), min(i + rows + 1, height)):
                for column in range(max(j - 1, 0), min(j + 2, width)):
                    other = image[row, column]
                    beaten |= other > top or (row < i and other == top)
            if not beaten:
                found[0, count], found[1, count], count = i, j, count + 1
    return found[0, :count], found[1, :count]


def peaks(spectrum: Spectrum, image: Real, floor: Real) -> Real:
    """[peak, (range, sine, height)] of the local maxima over floor[range], between the cells."""
    i, j = (cells[:_MOST_PEAKS] for cells in local_maxima(image, floor, spectrum.grid.split))
    (rows, columns), top = image.shape, image[i, j]
    down = parabolic_peak(
        image[np.maximum(i - 1, 0), j], top, image[np.minimum(i + 1, rows - 1), j]
    )
    left, right = image[i, np.maximum(j - 1, 0)], image[i, np.minimum(j + 1, columns - 1)]
    across = parabolic_peak(left, top, right)
    return np.column_stack([*spectrum.grid.from_cells(i + down, j + across), top])


def find_targets(spectrum: Spectrum, image: Real | Complex, points: Real | None = None) -> Real:
    """[target, (range, sine, amplitude)]: the peaks that stand out of their surroundings.

    Points that were drawn into the picture give their own places and amplitudes, and they alone
    may lie within a main lobe of each other.
    """
    aperture, grid, ratio = spectrum.aperture, spectrum.grid, detection_ratio(spectrum.grid)
    picture = np.abs(image)
    points = np.empty((0, 3)) if points is None else points
    # Where clutter ends, the level on its side counts.
    wide = ndimage.maximum_filter1d(spectrum.noise, 8 * _WINDOW[0] * grid.split + 1)
    wide = np.sqrt(np.maximum(wide**2 - 2 * spectrum.thermal**2, 0))
    found = peaks(spectrum, picture, np.maximum(ratio * spectrum.noise, _CLUTTER_RATIO * wide))
    lobes = np.array(
        [range_resolution_m(aperture, found[:, 0]), sine_resolution(aperture, found[:, 0])]
    )
    apart = np.abs(found[:, None, :2] - points[:, :2]) / lobes.T[:, None]
    own = ~(apart.max(axis=2) < 1.5).any(axis=1)
    found, lobes = found[own], lobes[:, own] / [[grid.range_cell_m], [grid.sine_cell]]

    steps = [np.arange(-reach, reach + 1) for reach in _WINDOW]
    rows, columns = (
        np.rint(cell[:, None] + np.maximum(lobe, 1)[:, None] * step).astype(int)
        for cell, lobe, step in zip(grid.to_cells(*found.T[:2]), lobes, steps, strict=True)
    )
    around = picture[rows.clip(0, grid.rows - 1)[:, :, None], columns[:, None] % grid.columns]
    # A Rayleigh variable's upper quartile is 1.18 times its rms.
    clutter = np.quantile(around.reshape(-1, steps[0].size * steps[1].size), 0.75, axis=1) / 1.18
    # Sidelobes, and the lobes of position errors, lie along their echo's range.
    row = around[:, _WINDOW[0]]
    sides = np.maximum(
        *(np.mean(row[:, side] ** 2, axis=1) for side in (steps[1] < -1, steps[1] > 1))
    )
    strongest = spectrum.scale[rows[:, _WINDOW[0]].clip(0, grid.rows - 1)]
    floor = np.maximum(ratio * clutter, np.minimum(ratio * np.sqrt(sides), _SIDELOBE * strongest))
    beyond = np.abs(steps[0]) > 1  # the main lobe
    skirts = around[:, beyond, _WINDOW[1] - 1 : _WINDOW[1] + 2].max(axis=2)
    floor = np.maximum(floor, 2 * (skirts * range_sidelobes(np.abs(steps[0][beyond]))).max(axis=1))
    found = found[found[:, 2] > floor]
    targets = np.r_[
        points, _between_columns(grid, image, found) if np.iscomplexobj(image) else found
    ]
    targets = targets[points_at(*targets.T[:2])[:, 2] > BLIND_M]
    targets = targets[~_on_grating_lobes(aperture, targets)]
    return np.asarray(targets[~is_iq_image(aperture, targets)])


def _between_columns(grid: PolarGrid, field: np.ndarray, found: Real) -> Real:
    """A column may be a whole resolution wide, so only the complex image shows a peak's top."""
    row, column = (np.rint(cells).astype(int) for cells in grid.to_cells(*found.T[:2]))
    taps, offsets = np.arange(-8, 9), np.linspace(-0.5, 0.5, 21)
    values = field[row.clip(0, grid.rows - 1)[:, None], (column[:, None] + taps) % grid.columns]
    fine = np.abs(values @ np.sinc(taps[:, None] - offsets))
    sine = grid.from_cells(row, column + offsets[fine.argmax(axis=1)])[1]
    return np.column_stack([found[:, 0], sine, fine.max(axis=1)])


def _on_grating_lobes(aperture: LineAperture, targets: Real) -> BoolArray:
    """Those that are no more than what channel errors leave of a stronger one's grating lobe."""
    range_m, _, amplitude = targets.T
    close = np.abs(range_m[:, None] - range_m) < 2 * aperture.range_resolution_m
    weak, strong = np.nonzero(close & (amplitude[:, None] < _LOBE_SHARE * amplitude))
    if not (aperture.is_sparse and len(weak)):
        return np.zeros(len(targets), bool)
    path_m = aperture.paths_m(targets)[:, :: aperture.channels]
    phases = np.exp(2j * np.pi / aperture.wavelength_m * (path_m[weak] - path_m[strong]))
    lobe = _LOBE_SHARE * amplitude[strong] * np.abs(phases.mean(axis=1))
    return np.isin(np.arange(len(targets)), weak[amplitude[weak] < lobe])
