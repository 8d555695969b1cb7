"""The range migration algorithm (RMA, or omega-k) for a planar aperture, with a non-uniform FFT.

It applies back-projection's matched filter to the aperture's spectrum. After Sheen, McMakin and
Hall, "Three-dimensional millimeter-wave imaging for concealed weapon detection", 2001. Each plane
is a phase shift and a sum over frequency, so there is no Stolt interpolation.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import fft

from mmsar.configs.errors import MmsarError
from mmsar.models.arrays import Complex, Real
from mmsar.models.kernels import share_out, thread_count
from mmsar.models.planar.aperture import PlanarAperture, PlanarGrid
from mmsar.models.planar.filter import add_filtered
from mmsar.models.planar.interpolation import condense
from mmsar.models.planar.monostatic import (
    baseline_nodes,
    boresight_range_m,
    gate,
    two_way_wavenumber,
)
from mmsar.models.planar.nufft import Transform

_STEEPEST = 1.5  # tangent of the steepest ray that is kept in full: 56 degrees
_MAX_LAYERS = 256  # of an aperture that is not flat; some decimetres of z at 77 GHz
_HELD_VALUES = 2**24  # of gated echoes, and of their spectra
_SLAB_VOXELS = 2**25  # their spectra take 8 to 16 bytes each
_SLAB_CELLS = 8  # range resolutions; each adds a tone and a half to every plane's filter
_SLAB_PHASE = 0.02  # rad, by which a pair's own baseline may be wrong at a slab's faces


def migrate(
    aperture: PlanarAperture, grid: PlanarGrid, depth_m: float, range_error_m: Real | float = 0.0
) -> Complex:
    """The complex image [x, y] at depth_m, with range_error_m [position, channel] taken out."""
    slab = _Slab(aperture, grid, np.array([depth_m]))
    return slab.field(slab.focus(range_error_m)[0])


def migrate_planes(
    aperture: PlanarAperture, grid: PlanarGrid, depths_m: Real, take: Callable[[int, Real], object]
) -> None:
    """Calls take(index of the depth, magnitude [x, y]) for each plane, from any thread.

    They are drafts, for a search.
    """
    migrate_fields(
        aperture.as_draft(), grid, depths_m, lambda index, field: take(index, np.abs(field))
    )


def migrate_fields(
    aperture: PlanarAperture,
    grid: PlanarGrid,
    depths_m: Real,
    take: Callable[[int, Complex], object],
) -> None:
    """The same with each plane's complex image."""

    def image_slab(indices: np.ndarray) -> None:
        slab = _Slab(aperture, grid, depths_m[indices])
        spectra = slab.focus()

        def work(first: int, stride: int) -> None:
            for index, spectrum in zip(indices[first::stride], spectra[first::stride], strict=True):
                take(index, slab.field(spectrum))

        share_out(work)

    order = np.argsort(depths_m)
    for part in _slabs(aperture, grid, depths_m[order]):
        image_slab(order[part])


def _slabs(aperture: PlanarAperture, grid: PlanarGrid, depths_m: Real) -> Iterator[slice]:
    """Runs of the rising depths that can share the transforms of the aperture."""
    wavenumbers = two_way_wavenumber(aperture.scan.frequency_hz)
    # A pair's path exceeds its phase centre's by its baseline squared over eight depths.
    x_m, y_m, _ = (aperture.scan.tx - aperture.scan.rx).T
    rad_m = wavenumbers.max() * np.ptp(x_m**2 + y_m**2) / 32
    most = max(1, _SLAB_VOXELS // (grid.shape[0] * grid.shape[1]))
    first = 0
    while first < len(depths_m):
        near_m, far_m = depths_m[first], depths_m[first : first + most]
        count = np.count_nonzero(
            (far_m <= 2.5 * near_m)
            & ((far_m - near_m) * np.ptp(wavenumbers) <= 2 * np.pi * _SLAB_CELLS)
            & (rad_m * (1 / near_m - 1 / far_m) <= _SLAB_PHASE)
        )
        yield slice(first, first + count)
        first += int(count)


class _Slab:
    """Planes at rising depths, focused from one set of transforms."""

    def __init__(self, aperture: PlanarAperture, grid: PlanarGrid, depths_m: Real) -> None:
        self._aperture, self._grid, self._depths_m = aperture, grid, depths_m
        self._wavenumbers = wavenumbers = two_way_wavenumber(aperture.scan.frequency_hz)
        self._height_m = aperture.centres_m[2] - aperture.centres_m[2].mean()

        # The filter fades out beyond the longest offset from a sample to a pixel, and the period
        # holds that offset and the filter together. These arrays are [plane, axis].
        z_m = depths_m[:, None]
        off_m = [grid.x_m.mean(), grid.y_m.mean()] - (aperture.low_m + aperture.high_m)[:2] / 2
        longest_m = (np.array(grid.shape) * grid.pixel_m + aperture.extent_m[:2]) / 2 + abs(off_m)
        fade_m = 2.5 * np.sqrt(z_m / wavenumbers.min())
        reach_m = np.minimum(longest_m * z_m / (z_m - self._height_m.max()), _STEEPEST * z_m)
        reach_m += 1.5 * fade_m
        self._planes = np.column_stack([z_m, reach_m, fade_m])
        spans = np.maximum((longest_m + reach_m.max(axis=0)) / grid.pixel_m, grid.shape)
        self._period = [fft.next_fast_len(int(span) + 1) for span in spans]
        band = wavenumbers.max() * np.max(reach_m / np.hypot(reach_m, z_m), axis=0)
        band = np.minimum(band, np.pi / np.maximum(aperture.pitch_m, 1e-9))  # Nyquist
        self._step = 2 * np.pi / (np.array(self._period) * grid.pixel_m)
        self._modes = tuple(2 * np.ceil(band / self._step - 1).astype(int) + 1)
        cosine = depths_m / np.hypot(np.hypot(*np.minimum(longest_m, reach_m).T), depths_m)
        self._cosine = np.maximum(
            cosine, np.sqrt(max(1 - np.sum((band / wavenumbers.min()) ** 2), 0))
        )

    def focus(self, range_error_m: Real | float = 0.0) -> Complex:
        """[plane, kx, ky]

        Once the boresight range is out, what is left of the filter changes slowly with frequency,
        an antenna's height and a pair's baseline. A few transforms then stand for all of them.
        """
        aperture, depths_m, height_m = self._aperture, self._depths_m, self._height_m
        middle_m = 2 / (1 / depths_m[0] + 1 / depths_m[-1])
        spread_m = (np.max(depths_m / self._cosine) - depths_m[0]) / 2
        lag = self._wavenumbers.max() * (1 - self._cosine.min()) / 2
        if np.ptp(height_m) * lag / 2 > _MAX_LAYERS:
            raise MmsarError(
                f"The antennas' z varies by {np.ptp(height_m):.3g} m, too much for range "
                "migration. Check that z is the boresight, or use --method bp."
            )
        tones, windows = condense(self._wavenumbers, spread_m)
        windows = windows * (self._step.prod() / (2 * np.pi) / len(self._wavenumbers))
        heights_m, layers = condense(height_m, lag)
        layers = layers * aperture.weights
        if len(heights_m) > 1:
            layers = layers * np.exp(-1j * np.float32(lag) * height_m.astype(np.float32))
        mean, side_m = aperture.baseline_moments_m2, aperture.extent_m[:2].max() / 2
        sine = 0 if aperture.draft else min(0.5, side_m / np.hypot(side_m, depths_m[0]))
        moments, shares = baseline_nodes(aperture.scan, mean, sine, depths_m[0])
        weights = np.multiply(layers[:, None], shares, dtype="c8").reshape(-1, len(height_m))
        heights_m, moments = heights_m.repeat(len(shares)), np.tile(moments, (len(heights_m), 1, 1))
        gate_m = depths_m[0] + spread_m
        range_m = boresight_range_m(aperture.scan, middle_m) + (gate_m - middle_m) + range_error_m

        # [plane, tone, height]: the phase that the filter has on the boresight.
        sideways_m = (mean[0, 0] + mean[1, 1]) / 8 * (1 / middle_m - 1 / depths_m)
        phase = (
            np.multiply.outer(gate_m - depths_m + sideways_m, tones)[..., None] + lag * heights_m
        )

        total = np.zeros((len(depths_m), *self._modes), np.complex64)
        corner_m = np.array([[self._grid.x_m[0]], [self._grid.y_m[0]]])  # spectra are seen from it
        transform = Transform(
            (aperture.centres_m[:2] - corner_m) * self._step[:, None], self._modes
        )
        at_once = max(1, _HELD_VALUES // len(height_m))
        for first in range(0, len(tones), at_once):
            gated = gate(aperture.scan, range_m, windows[first : first + at_once])
            jobs = np.argwhere(np.ones((len(gated), len(weights))))
            batch = max(thread_count(), _HELD_VALUES // 4 // total[0].size)
            for start in range(0, len(jobs), batch):
                tone, layer = (pairs := jobs[start : start + batch]).T
                spectra = transform(gated.reshape(len(gated), -1), weights, pairs)
                sheets = np.column_stack([tones[first + tone], heights_m[layer]])
                own = phase[:, first + tone, layer]
                add_filtered(spectra, sheets, self._planes, own, self._step, moments[layer], total)
        return total

    def field(self, spectrum: Complex) -> Complex:
        """Only the lines that hold something are transformed."""
        (rows, columns), (long_x, long_y) = self._grid.shape, self._period
        spectrum = spectrum * np.complex64(-1j)  # stationary phase leaves a quarter turn
        return _pixels(_pixels(spectrum, long_y, columns).T, long_x, rows).T


def _pixels(modes: Complex, period: int, count: int) -> Complex:
    """The first pixels of each line, from its centred modes. Coarse pixels fold them together."""
    folded, first = np.zeros((len(modes), period), np.complex64), -(modes.shape[1] // 2)
    for start in range(first - first % period, first + modes.shape[1], period):
        low, high = max(start, first), min(start + period, first + modes.shape[1])
        folded[:, low - start : high - start] += modes[:, low - first : high - first]
    return np.asarray(fft.ifft(folded, norm="forward", overwrite_x=True)[:, :count])
