"""A scan seen as one line of elements, and the polar grid that suits it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mmsar.configs.chips import USABLE_BAND
from mmsar.configs.errors import MmsarError
from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.arrays import BoolArray, Complex, Real
from mmsar.models.dsp import unambiguous_m
from mmsar.models.scan import Scan

MIN_SAMPLES = 8
MAX_PIXELS = 2**25
# Nearer to the rail than this, leakage between the antennas cannot be told from an echo.
BLIND_M = 0.15
# The SSTU paper's simulation keeps 256 x 256 cells of this depth.
_PAPER_CELL_M = 0.1723
_TURN_RAD = np.radians(20)  # antennas that swing by less see the same scene all along the track
_BEAM_RAD = np.radians([15, 60])  # a processed beam's edge; a patch antenna is 20 dB down at 60
_FULL = 0.9  # an aperture that is filled this far has no grating lobes to speak of


@dataclass(frozen=True)
class PolarGrid:
    """Cells at most half a range resolution deep, and at most an azimuth resolution wide."""

    range_cell_m: float
    rows: int
    columns: int
    first_range_m: float = 0.0
    split: int = 1  # rows to half a range resolution
    of_paper: bool = False  # points are drawn as the SSTU paper's labels, so that scores compare

    @property
    def range_m(self) -> Real:
        return self.first_range_m + np.arange(self.rows) * self.range_cell_m

    @property
    def sine_cell(self) -> float:
        return 2 / self.columns

    @property
    def sin_azimuth(self) -> Real:
        return np.arange(self.columns) * self.sine_cell - 1

    def visible(self, range_m: Real | None = None) -> BoolArray:
        """[range, azimuth]: the cells outside the blind zone, at the grid's ranges or at others."""
        least_m = BLIND_M / np.maximum(np.sqrt(1 - self.sin_azimuth**2), 1e-9)
        return (self.range_m if range_m is None else range_m)[:, None] > least_m

    def to_cells(self, range_m: Real, sine: Real) -> tuple[Real, Real]:
        return (range_m - self.first_range_m) / self.range_cell_m, (sine + 1) / self.sine_cell

    def from_cells(self, row: Real, column: Real) -> tuple[Real, Real]:
        return self.first_range_m + row * self.range_cell_m, column * self.sine_cell - 1


@dataclass(frozen=True)
class LineAperture:
    """Every channel of every position as one element, measured from the mean phase centre."""

    echoes: Complex  # [element, sample], frequency rising
    tx: Real  # [element, xyz]
    rx: Real
    first_hz: float
    step_hz: float
    unit: float  # of the echoes, in the scan's units: near 1, powers stay within float32
    channels: int  # of a position; the elements are in the order [position, channel]
    heading_rad: Real | None = None  # [element], from +z to +x, if the antennas turn

    @classmethod
    def of(cls, scan: Scan) -> "LineAperture":
        frequency_hz, echoes = scan.frequency_hz, scan.echoes
        if len(frequency_hz) < MIN_SAMPLES:
            raise MmsarError(
                f"Range needs {MIN_SAMPLES} samples or more, and the scan has {len(frequency_hz)}. "
                "Give --depth to image one plane instead."
            )
        if frequency_hz[0] > frequency_hz[-1]:
            frequency_hz, echoes = frequency_hz[::-1], echoes[..., ::-1]
        if not np.isfinite(unambiguous_m(frequency_hz)):
            raise MmsarError(
                "frequency_hz is not evenly spaced, as a chirp's samples are. "
                "Resample it, or give --depth to image one plane instead."
            )
        centre = scan.phase_centres_m.mean(axis=(0, 1))
        look = np.zeros((len(echoes), 3)) if scan.boresight is None else scan.boresight
        echoes, tx, rx, look = _presum(scan, echoes, scan.tx, scan.rx, look[:, None])
        heading_rad = np.unwrap(np.arctan2(look[:, 0, 0], look[:, 0, 2]))
        unit = 2.0 ** np.frexp(float(np.abs(echoes).max()))[1]
        return cls(
            np.multiply(echoes, 1 / unit, dtype=np.complex64, order="C").reshape(
                -1, len(frequency_hz)
            ),
            tx.reshape(-1, 3) - centre,
            rx.reshape(-1, 3) - centre,
            float(frequency_hz[0]),
            float(np.ptp(frequency_hz)) / (len(frequency_hz) - 1),
            float(unit),
            echoes.shape[1],
            heading_rad.repeat(echoes.shape[1]) if np.ptp(heading_rad) > _TURN_RAD else None,
        )

    @property
    def samples(self) -> int:
        return int(self.echoes.shape[1])

    @property
    def carrier_hz(self) -> float:
        """The frequency of the middle sample, to which all phases refer."""
        return self.first_hz + self.step_hz * (self.samples // 2)

    @property
    def wavelength_m(self) -> float:
        return LIGHT_M_S / self.carrier_hz

    @property
    def range_resolution_m(self) -> float:
        return LIGHT_M_S / (2 * self.step_hz * self.samples)

    @property
    def x_m(self) -> Real:
        """The elements' phase centres along the scan."""
        return (self.tx[:, 0] + self.rx[:, 0]) / 2

    @cached_property
    def along_m(self) -> Real:
        """The elements' phase centres along the track, which is x unless the antennas turn."""
        if self.heading_rad is None:
            return self.x_m
        places = ((self.tx + self.rx) / 2).reshape(-1, self.channels, 3)
        centres, heading = places.mean(axis=1), self.heading_rad[:: self.channels, None]
        travel_m = np.linalg.norm(np.diff(centres, axis=0, prepend=centres[:1]), axis=1).cumsum()
        x_m, _, z_m = np.moveaxis(places - centres[:, None], -1, 0)
        return np.ravel(travel_m[:, None] + x_m * np.cos(heading) - z_m * np.sin(heading))

    @cached_property
    def channel_x_m(self) -> Real:
        """Each channel's place along the track, from the middle of the array."""
        places = self.along_m.reshape(-1, self.channels).mean(axis=0)
        return np.asarray(places - places.mean())

    @cached_property
    def step_m(self) -> float:
        """The step between positions over most of the track."""
        return _usual_gap(self.along_m[:: self.channels])

    @cached_property
    def is_sparse(self) -> bool:
        gaps_m = np.diff(np.sort(self.along_m))
        return bool(np.minimum(gaps_m, self.wavelength_m / 4).sum() < _FULL * gaps_m.sum())

    @cached_property
    def has_grating_lobes(self) -> bool:
        """Lobes, that is, which the channels of a position can tell from the scene."""
        wide = np.ptp(self.channel_x_m) > self.wavelength_m / 8
        return bool(self.is_sparse and wide and len(self.echoes) > self.channels)

    @cached_property
    def beam_rad(self) -> float:
        """The edge of the beam that a turning track is focused with: no wider than its sampling."""
        sine = self.wavelength_m / 4 / max(_usual_gap(self.along_m), self.wavelength_m / 4)
        if self.has_grating_lobes:  # those are the filter's to remove
            sine = 1
        return float(np.clip(np.arcsin(sine), *_BEAM_RAD))

    @cached_property
    def weights(self) -> Real:
        """Of mean 1. They keep crowded parts of the track, such as a ramp, from dominating."""
        reach = 6  # bins of a 32nd wavelength: elements a quarter wavelength apart do not crowd
        bins = np.rint((self.along_m - self.along_m.min()) * 32 / self.wavelength_m).astype(int)
        crowd = np.convolve(np.bincount(bins), np.bartlett(2 * reach + 1))[bins + reach]
        return np.asarray(1 / crowd / np.mean(1 / crowd))

    def paths_m(self, places: Real) -> Real:
        """[place, element]: out and back, to places[place, (range, sine, ...)]."""
        points, squared = points_at(places[:, 0], places[:, 1]), places[:, :1] ** 2
        out, back = (squared - 2 * points @ a.T + np.sum(a * a, axis=1) for a in (self.tx, self.rx))
        return np.asarray(np.sqrt(np.abs(out)) + np.sqrt(np.abs(back)))

    def with_echoes(self, echoes: Complex) -> "LineAperture":
        return replace(self, echoes=echoes)

    def grid(self, max_range_m: float | None = None) -> PolarGrid:
        cell_m = self.range_resolution_m / 2
        rows = math.ceil(2 * self.samples * USABLE_BAND)
        resolved = 4 * float(np.ptp(self.x_m)) / self.wavelength_m
        columns = max(32, 16 * math.ceil(resolved / 16))
        if of_paper := self.samples == 256 and math.isclose(cell_m, _PAPER_CELL_M, rel_tol=1e-3):
            rows, columns = 256, max(columns, 256)
        if max_range_m is not None:
            rows = min(rows, max(MIN_SAMPLES, math.ceil(max_range_m / cell_m) + 1))
        if rows * columns > MAX_PIXELS:
            raise MmsarError(
                f"An aperture of {np.ptp(self.x_m):.4g} m needs {rows} x {columns} cells, and the "
                f"limit is {MAX_PIXELS:,}. Check that positions are in metres, or give --max-range."
            )
        return PolarGrid(cell_m, rows, columns, of_paper=of_paper)


def _usual_gap(places_m: Real) -> float:
    """The median of the gaps, by length."""
    gaps_m = np.sort(np.diff(np.sort(places_m), prepend=places_m.min()))
    return float(gaps_m[np.searchsorted(gaps_m.cumsum(), gaps_m.sum() / 2)])


def _presum(scan: Scan, *arrays: np.ndarray) -> list[np.ndarray]:
    """Average neighbouring positions that are too close to differ, as on a slow or resting rail."""
    places = scan.phase_centres_m[:, 0]
    cells = np.floor((places - places[0]) * [10, 40, 40] / scan.wavelength_m + 0.5)
    starts = np.flatnonzero(np.r_[True, np.diff(cells, axis=0).any(axis=1)])
    if len(starts) == len(places):
        return list(arrays)
    counts = np.diff(starts, append=len(places)).astype(np.float32)[:, None, None]
    return [np.add.reduceat(values, starts) / counts for values in arrays]


def points_at(range_m: Real, sine: Real) -> Real:
    """[point, xyz] in the imaged plane, y = 0."""
    across = range_m * sine
    return np.stack([across, 0 * across, range_m * np.sqrt(np.maximum(1 - sine**2, 0))], axis=-1)
