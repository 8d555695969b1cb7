"""Range-azimuth imaging without a network: the plain images, and the paper's comparisons."""

import numpy as np
from scipy import ndimage

from mmsar.configs.plan import Plan
from mmsar.models.arrays import Complex, Real
from mmsar.models.dsp import phasor, range_compress
from mmsar.models.line.aperture import LineAperture
from mmsar.models.line.backprojection import Backprojector
from mmsar.models.line.fit import Fit
from mmsar.models.line.image import LineImage
from mmsar.models.line.imagers import line_imager, with_targets
from mmsar.models.line.lasso import lasso
from mmsar.models.line.levels import detection_ratio
from mmsar.models.line.spectrum import Spectrum
from mmsar.models.windows import range_window, window_over

# The paper's settings.
_GUARD_CELLS, _TRAINING_CELLS, _FALSE_ALARM_RATE = 2, 8, 1e-3
_CLEAN_GAIN = 0.1
_OMP_ATOMS = 64
_CLEAN_CYCLES = 60


@line_imager()
def image_bp(spectrum: Spectrum, plan: Plan) -> LineImage:
    aperture, grid = spectrum.aperture, spectrum.grid
    if not plan.window:
        return with_targets(spectrum, spectrum.values)
    project = Backprojector(aperture, *_tapers(aperture, plan.window))
    return with_targets(spectrum, project(grid.range_m, grid.sin_azimuth))


@line_imager()
def image_fft(spectrum: Spectrum, plan: Plan) -> LineImage:
    return with_targets(spectrum, _far_field(spectrum, plan.window))


@line_imager()
def image_cfar(spectrum: Spectrum, plan: Plan) -> LineImage:
    """The 2-D FFT's cells that pass a cell-averaging detector."""
    image = np.abs(_far_field(spectrum))
    inner, outer = 2 * _GUARD_CELLS + 1, 2 * (_GUARD_CELLS + _TRAINING_CELLS) + 1
    power = image.astype(float) ** 2
    ring = ndimage.uniform_filter(power, outer) * outer**2
    ring -= ndimage.uniform_filter(power, inner) * inner**2
    factor = _FALSE_ALARM_RATE ** (-1 / (outer**2 - inner**2)) - 1
    return with_targets(spectrum, image * (power > factor * ring))


@line_imager()
def image_clean(spectrum: Spectrum, plan: Plan) -> LineImage:
    """CLEAN's components over what it leaves. Ranges far enough apart are cleaned side by side."""
    grid, fit = spectrum.grid, Fit(spectrum.aperture, spectrum.grid)
    rows, residual = np.arange(grid.rows), np.zeros(spectrum.values.shape, np.float32)
    for _ in range(_CLEAN_CYCLES):
        residual[rows] = np.abs(fit.projector()(grid.range_m[rows], grid.sin_azimuth))
        peaks = residual.max(axis=1)
        top = (peaks == ndimage.maximum_filter1d(peaks, 4 * grid.split + 1)) & (
            peaks > _floor(spectrum)
        )
        if not top.any():
            break
        cells = np.flatnonzero(top).astype(float), residual[top].argmax(axis=1).astype(float)
        fit.add(np.column_stack(grid.from_cells(*cells)), _CLEAN_GAIN)
        rows = np.flatnonzero(ndimage.binary_dilation(top, iterations=8 * grid.split))
    return with_targets(spectrum, _on_cells(fit) + residual)


@line_imager()
def image_omp(spectrum: Spectrum, plan: Plan) -> LineImage:
    """Orthogonal matching pursuit on the grid's cells."""
    grid, fit = spectrum.grid, Fit(spectrum.aperture, spectrum.grid)
    rows, residual = np.arange(grid.rows), np.zeros(spectrum.values.shape, np.float32)
    floor = _floor(spectrum)[:, None]
    for _ in range(_OMP_ATOMS):
        residual[rows] = np.abs(fit.projector()(grid.range_m[rows], grid.sin_azimuth))
        row, column = np.unravel_index(np.argmax(residual * (residual > floor)), residual.shape)
        if residual[row, column] <= floor[row, 0]:
            break
        place = np.array([[grid.range_m[row], grid.sin_azimuth[column]]])
        fit.add(place)
        fit.solve_amplitudes(fit.near(place, 4))
        rows = np.flatnonzero(np.abs(np.arange(grid.rows) - row) <= 16 * grid.split)
    return with_targets(spectrum, _on_cells(fit))


@line_imager()
def image_l1(spectrum: Spectrum, plan: Plan) -> LineImage:
    """A lasso for each range row."""
    rows, image = spectrum.occupied_rows(), np.zeros(spectrum.values.shape, np.float32)
    if len(rows):
        image[rows] = lasso(spectrum, rows)[0] * spectrum.scale[rows, None]
    return with_targets(spectrum, image)


def _tapers(aperture: LineAperture, window: str | None) -> tuple[Real | None, Real]:
    """Over the samples, and over the elements. A track that turns is tapered by its beam."""
    weights = aperture.weights
    if window and aperture.heading_rad is None:
        weights = weights * window_over(window, aperture.x_m)
    return range_window(window, aperture.samples) if window else None, weights / weights.mean()


def _far_field(spectrum: Spectrum, window: str | None = None) -> Complex:
    """The paper's 2-D FFT. Its azimuth transform is a matrix, so elements need not be on a grid."""
    aperture, grid = spectrum.aperture, spectrum.grid
    over_band, weights = _tapers(aperture, window)
    profiles = range_compress(aperture.echoes, over_band, 2 * grid.split)[:, : grid.rows]
    steering = phasor(4 * np.pi / aperture.wavelength_m * np.outer(aperture.x_m, grid.sin_azimuth))
    steering *= weights[:, None]
    image: Complex = profiles.T @ steering / len(profiles)
    return image


def _on_cells(fit: Fit) -> Real:
    image = np.zeros((fit.grid.rows, fit.grid.columns), complex)
    row, column = (np.rint(cells).astype(int) for cells in fit.grid.to_cells(*fit.places.T))
    np.add.at(image, (row, column), fit.amplitudes)
    return np.abs(image).astype(np.float32)


def _floor(spectrum: Spectrum) -> Real:
    return np.asarray(
        np.maximum(detection_ratio(spectrum.grid) * spectrum.noise, 0.1 * spectrum.scale)
    )
