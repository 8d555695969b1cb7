"""Tie strokes to each other where they overlap, as strip adjustment does for airborne scans.

Two strokes that pass over one place must have measured the same field there. Each stroke gets
smooth errors in x, y and z, and least squares makes all overlaps agree at once.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy import fft

from mmsar.models.arrays import BoolArray, Complex, Real
from mmsar.models.handheld.spline import Field, Surface
from mmsar.models.planar.monostatic import boresight_range_m, gate, two_way_wavenumber
from mmsar.models.scan import Scan

_BUMP_M = 0.02  # between the Gaussian bumps of which a stroke's errors are made
# The errors of a focused stroke, rms in metres: [(x, y, z), (offset, change in 0.1 m, bump)].
_PRIOR = np.array([[1e-3, 3e-4, 3e-4], [1e-3, 3e-4, 3e-4], [3e-3, 1e-3, 6e-5]])
_ROUNDS = 4
_DRAFT_EVERY = 5  # of the cells, so that a live picture soon follows its stroke
_COHERENT = 0.7
_ALIKE = 100  # cells of an overlap that share their error, since it is mostly the model's


@dataclass(frozen=True)
class StrokeField:
    """What one stroke measured, as a field on the aperture's plane."""

    field: Field
    by_wavenumber: Field  # its slope over the band, in metres
    outline_m: Real  # [(x, lowest y, highest y), position], x rising
    wavelength_m: float

    @classmethod
    def of(cls, scan: Scan, depth_m: float, range_error_m: Real, common_m: float) -> "StrokeField":
        """All strips are brought to what single antennas would see from common_m away."""
        samples, places_m = len(scan.frequency_hz), scan.phase_centres_m[..., :2]
        range_m = boresight_range_m(scan, depth_m) + range_error_m
        offsets = two_way_wavenumber(scan.frequency_hz - scan.frequency_hz.mean())
        windows = np.array([np.full(samples, 1 / samples), offsets / (offsets @ offsets or 1)])
        values = gate(scan, range_m, windows).astype(complex)
        x_m, y_m = places_m.transpose(2, 0, 1)
        outline_m = np.array([np.median(x_m, axis=1), y_m.min(axis=1), y_m.max(axis=1)])
        step_m = np.ptp(outline_m[0]) / len(x_m)
        spacing_m = np.maximum(0.7 * scan.wavelength_m, [1.5 * step_m, 0])
        surface = Surface(places_m.reshape(-1, 2), spacing_m)
        further_m = (
            depth_m - common_m - (height_m := scan.phase_centres_m[..., 2]) + height_m.mean()
        )
        u_m, v_m = np.moveaxis(scan.tx[..., :2] - scan.rx[..., :2], -1, 0)
        deeper_m = np.array([3 * u_m**2 + v_m**2, 4 * u_m * v_m, u_m**2 + 3 * v_m**2]) / (
            8 * depth_m
        )
        deeper_m[::2] += further_m
        bends = surface.fit(values[0])[3:].reshape(deeper_m.shape)
        blur = 1j * scan.wavelength_m / (8 * np.pi) * np.sum(deeper_m * bends, axis=0)
        field, slope = surface.field(values[0] - blur), surface.field(values[1])
        return cls(field, slope, outline_m[:, np.argsort(outline_m[0])], scan.wavelength_m)

    def holds(self, x_m: Real, y_m: Real) -> BoolArray:
        own_m, margin_m = self.outline_m[0], self.wavelength_m / 4
        low_m, high_m = (np.interp(x_m, own_m, edge_m) for edge_m in self.outline_m[1:])
        after = np.searchsorted(own_m, x_m)
        sampled = np.diff(own_m, prepend=-np.inf, append=np.inf)[after] < self.wavelength_m
        return np.asarray(sampled & (y_m > low_m + margin_m) & (y_m < high_m - margin_m))

    def basis(self, x_m: Real) -> Real:
        """[x, (offset, slope, bumps...)]"""
        low_m, high_m = self.outline_m[0, [0, -1]]
        bumps_m = np.arange(low_m, high_m + _BUMP_M, _BUMP_M)
        bumps = np.exp(-(((x_m[:, None] - bumps_m) / _BUMP_M) ** 2))
        return np.column_stack([np.ones(len(x_m)), (x_m - (low_m + high_m) / 2) / 0.1, bumps])

    def seen(self, places_m: Real, weights: Real) -> tuple[Complex, Complex]:
        """The field, with the errors of weights [xyz, basis] out, and its slopes by the weights."""
        basis, wavenumber = self.basis(places_m[:, 0]), 4 * np.pi / self.wavelength_m
        errors_m = basis @ weights.T
        value, along, across = self.field.at(places_m - errors_m[:, :2]) * np.exp(
            1j * wavenumber * errors_m[:, 2]
        )
        slopes = np.column_stack([-along, -across, 1j * wavenumber * value])
        return value, (slopes[..., None] * basis[:, None]).reshape(len(basis), -1)


def tie(strips: list[StrokeField], draft: bool = False) -> tuple[list[Real], int]:
    """Each strip's weights [xyz, basis], and the number of groups that nothing ties together."""
    weights: list[Real] = [np.zeros((3, strip.basis(np.zeros(1)).size)) for strip in strips]
    overlaps = _overlaps(strips)
    groups = _chain(strips, overlaps, weights)
    starts = np.cumsum([0, *(w.size for w in weights)])
    sizes = [_PRIOR[:, np.minimum(np.arange(w.shape[1]), 2)].ravel() for w in weights]
    stiffness = np.concatenate(sizes) ** -2.0
    every = _DRAFT_EVERY if draft else 1
    for _ in range(_ROUNDS if overlaps else 0):
        normal, pull = np.diag(stiffness), -stiffness * np.concatenate(weights, axis=None)
        for pair, places_m in overlaps.items():
            (a, by_a), (b, by_b) = (strips[n].seen(places_m[::every], weights[n]) for n in pair)
            columns, own = (
                np.hstack([by_a, -by_b]),
                np.r_[*(slice(*starts[n : n + 2]) for n in pair)],
            )
            noise = _ALIKE / every * np.mean(np.abs(a - b) ** 2 + 1e-4 * np.abs(a) ** 2) / 2
            normal[np.ix_(own, own)] += (columns.conj().T @ columns).real / noise
            pull[own] += ((b - a).conj() @ columns).real / noise
        change = scipy.linalg.cho_solve(scipy.linalg.cho_factor(normal), pull)
        for own_weights, part in zip(weights, np.split(change, starts[1:-1]), strict=True):
            own_weights += part.reshape(3, -1)
    return weights, groups


def _overlaps(strips: list[StrokeField]) -> dict[tuple[int, int], Real]:
    """The places [cell, xy] that two strips share. Of like earlier strips, the last will do."""
    found, step_m = {}, strips[0].wavelength_m / 2
    outlines_m = [strip.outline_m for strip in strips]
    boxes_m = np.array([[(x[0], low.min()), (x[-1], high.max())] for x, low, high in outlines_m])
    kinds = [tuple(np.rint(box_m / [0.04, 0.01]).ravel()) for box_m in boxes_m]
    for later in range(len(strips)):
        for earlier in {kinds[n]: n for n in range(later)}.values():
            low_m, high_m = boxes_m[[earlier, later], 0].max(0), boxes_m[[earlier, later], 1].min(0)
            if (high_m <= low_m).any():
                continue
            x_m, y_m = np.meshgrid(*map(np.arange, low_m, high_m, [step_m] * 2), indexing="ij")
            shared = strips[earlier].holds(x_m, y_m) & strips[later].holds(x_m, y_m)
            if shared.sum() >= 30:
                found[earlier, later] = np.column_stack([x_m[shared], y_m[shared]])
    return found


def _chain(
    strips: list[StrokeField], overlaps: dict[tuple[int, int], Real], weights: list[Real]
) -> int:
    """A first offset and slope in z for each strip, along the strongest overlaps (Prim's tree).

    Overlaps in which the strips disagree are removed. Gives the number of trees.
    """
    wavelength_m, links = strips[0].wavelength_m, {}
    for pair, places_m in list(overlaps.items()):
        a, b = (strips[n].field.at(places_m)[0] for n in pair)
        x_m = places_m[:, 0]
        columns = np.zeros(round(np.ptp(x_m) * 2 / wavelength_m) + 1, complex)
        np.add.at(columns, np.rint((x_m - x_m[0]) * 2 / wavelength_m).astype(int), a * b.conj())
        if np.abs(columns).sum() <= _COHERENT * np.linalg.norm(a) * np.linalg.norm(b):
            del overlaps[pair]
            continue
        spectrum = fft.fft(columns, 16 * len(columns))
        peak = np.abs(spectrum).argmax()
        slope = fft.fftfreq(len(spectrum))[peak]  # a turn a column is a slope of 1
        offset_m = np.angle(spectrum[peak]) * wavelength_m / (4 * np.pi) - slope * x_m[0]
        # The phase leaves half wavelengths open, which the group delay settles.
        delay_a, delay_b = (
            np.vdot(own, strips[n].by_wavenumber.at(places_m)[0]).imag / np.vdot(own, own).real
            for n, own in zip(pair, (a, b), strict=True)
        )
        rough_m = np.clip(0.9 * (delay_a - delay_b), -wavelength_m, wavelength_m)
        off_m = rough_m - offset_m - slope * np.average(x_m, weights=np.abs(a * b))
        offset_m += np.rint(2 * off_m / wavelength_m) * wavelength_m / 2
        links[pair] = np.abs(spectrum[peak]), np.array([offset_m, slope])
    lines: dict[int, Real] = {}  # z = offset + slope x
    groups = 0
    while len(lines) < len(strips):
        if open_ := [pair for pair in links if (pair[0] in lines) != (pair[1] in lines)]:
            first, second = best = max(open_, key=lambda pair: links[pair][0])
            if first in lines:
                lines[second] = lines[first] + links[best][1]
            else:
                lines[first] = lines[second] - links[best][1]
        else:
            lines[min(set(range(len(strips))) - set(lines))], groups = np.zeros(2), groups + 1
    for n, (offset_m, slope) in lines.items():
        weights[n][2, :2] = offset_m + slope * strips[n].outline_m[0, [0, -1]].mean(), slope * 0.1
    return groups
