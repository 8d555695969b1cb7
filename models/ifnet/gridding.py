"""A swept line array, in the units and on the grid that make all scans alike to the network.

Lengths are in Fresnel lengths, sqrt(depth / two-way wavenumber): 9.6 mm at 77 GHz and 0.3 m.
In them, diffraction is nearly the same at every carrier and depth.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev
from scipy import fft, sparse
from scipy.interpolate import CubicSpline

from mmsar.models.arrays import Complex, Real
from mmsar.models.dsp import phasor

PITCH = (0.25, 0.4)  # of the network's grid, along and across the sweep
CUES = 10
REFOCUS = 0.12  # share of the depth by which the network may move its image plane
ORDERS = 14  # of the series that does so
_MARGIN = (12, 5)  # cells by which the network's image overhangs the aperture
_LOBES = 3  # of the resampling kernel


@dataclass(frozen=True)
class SweptArray:
    """One range-gated value for each position and each element of a straight array."""

    values: Complex  # [position, element]
    along: Real  # [position], rising
    drift: Real  # [position], sideways
    elements: Real  # [element], rising, across the sweep
    depth_rad: float  # depth times two-way wavenumber: all that is left of carrier and depth


@dataclass(frozen=True)
class GriddedSweep:
    """A line split into a phase for each position, and echoes that no depth error can change.

    The phase advance between neighbouring positions is the scene's plus the error's. Taking all
    of it out leaves narrow-band echoes, however large the error. The network's job is to say how
    much of it was the scene's.
    """

    echoes: Complex  # [along, across] on the network's grid
    phase: Real  # [position], the part taken out
    power: Real  # [position]
    coherence: Real  # [along], between neighbouring positions
    along: Real  # [position], from the grid's centre
    across_centre: float
    resampler: sparse.csr_array  # [along, position]
    depth_rad: float

    @classmethod
    def of(cls, line: SweptArray) -> "GriddedSweep":
        rows, across_centre = _resample_across(line)
        power = np.mean(np.abs(rows) ** 2, axis=1)
        bright = np.sum(power**2) / np.sum(power)
        advance = np.mean(rows[1:] * rows[:-1].conj(), axis=1)
        phase = np.append(0, np.cumsum(np.angle(advance), dtype=float))
        along = line.along - (line.along[0] + line.along[-1]) / 2
        resampler = _resampler(along)
        steadied = rows * (np.exp(-1j * phase) / np.sqrt(bright)).astype(np.complex64)[:, None]
        coherence = np.abs(advance) / np.sqrt(power[1:] * power[:-1] + 1e-12 * bright**2)
        nodes = _nodes(resampler.shape[0], PITCH[0])
        return cls(
            resampler @ steadied,
            phase,
            power / bright,
            np.interp(nodes, (along[1:] + along[:-1]) / 2, coherence),
            along,
            across_centre,
            resampler,
            line.depth_rad,
        )

    @property
    def nodes(self) -> tuple[Real, Real]:
        along, across = map(_nodes, self.echoes.shape, PITCH)
        return along, across + self.across_centre

    def mirrored(self, along: bool, across: bool) -> "GriddedSweep":
        """The sweep that the mirror image of the scene would have given."""
        sweep = replace(self, echoes=self.echoes[:, ::-1]) if across else self
        if not along:
            return sweep
        old = self.resampler
        parts = old.data[::-1], old.shape[1] - 1 - old.indices[::-1], old.nnz - old.indptr[::-1]
        names = ("echoes", "phase", "power", "coherence")
        return replace(
            sweep,
            along=-self.along[::-1],
            resampler=sparse.csr_array(parts, shape=old.shape),
            **{name: getattr(sweep, name)[::-1] for name in names},
        )

    def to_grid(self, phase: Real) -> Real:
        """Smooth a phase [position] onto the grid. Gaps and ends keep their local value."""
        local = np.interp(self.nodes[0], self.along, phase)
        smooth: Real = self.resampler @ phase + local * (1 - self.resampler.sum(axis=1))
        return smooth

    def to_positions(self, phase: Real) -> Real:
        values: Real = CubicSpline(self.nodes[0], phase, bc_type="natural")(self.along)
        return values

    def inputs(self) -> dict[str, Real]:
        """The network's arguments that belong to one scan, without the batch axis."""
        return {
            "echoes": np.stack([self.echoes.real, self.echoes.imag]),
            "measured": self.to_grid(self.phase - self.phase.mean()).astype(np.float32),
            "cues": self._cues(),
        }

    def _cues(self) -> Real:
        """[cue, along]: what the grid no longer shows, and summaries that no stage changes."""
        power = np.mean(np.abs(self.echoes) ** 2, axis=1) + 1e-4
        jitter = np.diff(self.phase, 3) ** 2 / 20  # the variance of a white phase
        weight = self.power[1:-2] + 1e-9
        sideways = np.mean(self.echoes[:, 1:] * self.echoes[:, :-1].conj(), axis=1) / power
        neighbours = np.abs(np.mean(self.echoes[1:] * self.echoes[:-1].conj(), axis=1))
        neighbours = np.pad(neighbours / np.sqrt(power[1:] * power[:-1]), 1, "edge")
        cues = [
            np.sqrt(power),
            np.log(power) / 4 + 0.5,
            np.log(1.001 - self.coherence) / 3 + 1,
            np.sqrt(np.abs(2 - neighbours[1:] - neighbours[:-1])) * 2,
            sideways.real,
            sideways.imag * 2,
            np.log(np.average(jitter, weights=weight) + 1e-4) / 3 + 1.5,
            np.average(np.log(jitter + 1e-4), weights=weight) / 3 + 1.5,
            np.log(np.clip(len(power) / len(self.phase), 0.15, 2)) + 0.8,
            np.log(np.clip(self.depth_rad, 250, 4000) / 1000),
        ]
        return np.array(np.broadcast_arrays(*cues), np.float32)


def propagators(sweep: GriddedSweep) -> dict[str, Real]:
    """The network's arguments that focus the grid, one axis at a time."""
    along, across = (
        _propagator(count, pitch, margin, sweep.depth_rad)
        for count, pitch, margin in zip(sweep.echoes.shape, PITCH, _MARGIN, strict=True)
    )
    return {"along": along, "across": across}


def cell_count(extent: float, pitch: float) -> int:
    return max(2, 2 * round(extent / pitch / 2))


@lru_cache(maxsize=16)
def _propagator(count: int, pitch: float, margin: int, depth_rad: float) -> Real:
    """[Chebyshev order, real and imaginary, offset]: the filter as a series in the refocus.

    The offsets span an image whose number of pixels is a multiple of four.
    """
    margin += (count + 2 * margin) % 4 // 2
    wavenumber = 2 * np.pi * fft.fftfreq(fft.next_fast_len(2 * count + 256), pitch)
    limit = min(np.pi / pitch, 0.85 * np.sqrt(depth_rad))
    taper = np.sin(np.pi / 2 * np.clip((1 - np.abs(wavenumber) / limit) * 5, 0, 1))
    phase = depth_rad * (1 - np.sqrt(np.abs(1 - wavenumber**2 / depth_rad)))
    refocus = chebyshev.chebpts1(ORDERS)
    responses = fft.ifft(taper * np.exp(1j * np.outer(1 + REFOCUS * refocus, phase)))
    responses = responses[:, np.arange(1 - count - margin, count + margin)]
    series = np.linalg.inv(chebyshev.chebvander(refocus, ORDERS - 1)) @ responses
    return np.stack([series.real, series.imag], 1, dtype=np.float32)


def _nodes(count: int, pitch: float) -> Real:
    return (np.arange(count) - (count - 1) / 2) * pitch


def _shares(places: Real, pitch: float) -> tuple[Real, float]:
    """The length that each rising place stands for, and the typical step between them."""
    gaps = np.diff(places)
    moving = gaps[gaps > pitch / 20]  # pauses and doubled elements are not steps
    step = float(np.median(moving)) if len(moving) > 3 else float(np.max(gaps, initial=pitch / 8))
    gaps = np.pad(np.minimum(gaps, 3 * max(step, pitch)), 1, constant_values=step)
    return (gaps[1:] + gaps[:-1]) / 2, step


def _resample_across(line: SweptArray) -> tuple[Complex, float]:
    pitch = PITCH[1]
    shares, step = _shares(line.elements, pitch)
    # Doubled elements share their place equally, so that their noise averages.
    place = np.cumsum(np.append(0, np.diff(line.elements) > pitch / 20))
    shares = (np.bincount(place, shares) / np.bincount(place))[place]
    low, high = line.elements[0] + line.drift.min(), line.elements[-1] + line.drift.max()
    count, centre = cell_count(high - low, pitch), (low + high) / 2
    wavenumber = 2 * np.pi * fft.fftfreq(count + 9, pitch)
    wavenumber = wavenumber[np.abs(wavenumber) <= np.pi / step]

    def waves(places: Real) -> Complex:
        return phasor(-np.outer(places, wavenumber))

    middle = line.elements.mean()
    spectrum = (line.values * shares.astype(np.float32)) @ waves(line.elements - middle)
    rows = (spectrum * waves(line.drift + middle - centre)) @ waves(-_nodes(count, pitch)).T
    return rows / np.abs(rows).max(), float(centre)


def _resampler(along: Real) -> sparse.csr_array:
    """A Lanczos kernel, as wide as the coarser of the grid and the scan."""
    shares, step = _shares(along, PITCH[0])
    nodes = _nodes(cell_count(along[-1] - along[0], PITCH[0]), PITCH[0])
    width = max(step, PITCH[0])
    first, last = np.searchsorted(along, [nodes - _LOBES * width, nodes + _LOBES * width])
    starts = np.append(0, np.cumsum(last - first))
    node = np.repeat(np.arange(len(nodes)), last - first)
    position = np.arange(starts[-1]) - starts[node] + first[node]
    distance = (along[position] - nodes[node]) / width
    weights = np.sinc(distance) * np.sinc(distance / _LOBES) * shares[position] / width
    parts = weights.astype(np.float32), position.astype(np.int32), starts.astype(np.int32)
    return sparse.csr_array(parts, shape=(len(nodes), len(along)))
