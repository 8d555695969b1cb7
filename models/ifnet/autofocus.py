"""Estimate a sweep's range errors with a trained IFNet. Needs ONNX Runtime, not torch."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d

from mmsar.configs.errors import MmsarError
from mmsar.models.arrays import Real
from mmsar.models.ifnet.extract import extract_line
from mmsar.models.ifnet.gridding import GriddedSweep, propagators
from mmsar.models.ifnet.sway import wander
from mmsar.models.kernels import share_out
from mmsar.models.planar.aperture import PlanarAperture
from mmsar.models.planar.depth import find_depth, strongest_depth_m
from mmsar.models.runtime import WEIGHTS, load_network
from mmsar.models.scan import Scan

_Mirrors = Sequence[tuple[bool, bool]]
_MIRRORS = ((False, False), (True, True), (False, True), (True, False))  # along, across
_TURNS, _DITHER_RAD = 12, 0.8
_FREEDOM = 0.25  # of the image plane to move: a given depth is nearly right, but never quite
_OWN_ERROR_RAD = 0.2  # about the network's own; a smaller correction does as much harm as good


def range_errors_m(scan: Scan, depth_m: float, weights: Path | None = None) -> Real:
    """How much further [position, channel] was from the object at depth_m than the scan says.

    An offset or a slope would only move the image, so the result has neither. It is all zero for
    a scan that the network finds steady, or nearly so.
    """
    extract = extract_line(scan, depth_m)
    sweep = GriddedSweep.of(extract.line)
    errors_m = np.zeros(scan.echoes.shape[:2])
    own, _, steady = _infer(sweep, weights, _MIRRORS[:1])
    if steady > 0:
        return errors_m
    # A large sway draws the answer towards itself, so ask again with most of it gone.
    error = _again(sweep, weights, _sway(_error(sweep, own)), _MIRRORS)
    if _blur_rad(sweep, error.mean(axis=1)) < _OWN_ERROR_RAD:
        return errors_m
    error = _settled(sweep, weights, error)
    if error.shape[1] > 1:  # the paper's module gives each element a phase of its own
        nodes = sweep.nodes[1] - extract.line.drift.mean()
        places = np.clip(extract.channel_across, nodes[0], nodes[-1])
        error = make_interp_spline(nodes, error, k=1, axis=1)(places)
    errors_m[extract.order] = error / extract.wavenumber
    return errors_m


def _again(sweep: GriddedSweep, weights: Path | None, sway: Real, mirrors: _Mirrors) -> Real:
    """The error [position, element], found after this phase [position] was taken out."""
    return _error(sweep, _infer(replace(sweep, phase=sweep.phase - sway), weights, mirrors)[0])


def _sway(error: Real) -> Real:
    """The slow part of an error [position, element]."""
    return np.asarray(gaussian_filter1d(error.mean(axis=1), len(error) / 40, mode="nearest"))


def _settled(sweep: GriddedSweep, weights: Path | None, error: Real) -> Real:
    """The error that the network gives back unchanged, by stochastic approximation.

    Each answer leans towards the guess that it started from, and with the jitter that it happens
    to see, which would leave a bow. So the whole error is replaced by opposite dithers of the same
    kind, and the later answers are averaged (Polyak and Juditsky, 1992).
    """
    rng, sways = np.random.default_rng(0), [_sway(error)]
    jitter = error.mean(axis=1) - sways[0]
    for turn in range(_TURNS):
        dither = _DITHER_RAD * wander(rng, len(error)) + np.roll(jitter, rng.integers(len(error)))
        known, mirror = sways[-1] + jitter, [_MIRRORS[turn % len(_MIRRORS)]]
        answers = [_again(sweep, weights, known + d, mirror) for d in (dither, -dither)]
        sways.append(sways[-1] + _sway(np.mean(answers, axis=0) - known[:, None]))
    sway, dither = np.mean(sways[1 + _TURNS // 3 :], axis=0), wander(rng, len(error))
    # Only the measured jitter tells the fine structure.
    views = zip(_MIRRORS, (dither, -dither) * 2, strict=True)
    error = np.mean([_again(sweep, weights, sway + d, [mirror]) for mirror, d in views], axis=0)
    return np.asarray(error + _sway((sway + jitter)[:, None] - error)[:, None])


def _error(sweep: GriddedSweep, own: Real) -> Real:
    error = sweep.phase[:, None] - sweep.to_positions(own)
    ramp = np.polynomial.polynomial.polyvander(sweep.along, 1)
    level: Real = error - ramp @ np.linalg.lstsq(ramp, error.mean(axis=1, keepdims=True))[0]
    return level


def _blur_rad(sweep: GriddedSweep, error: Real) -> float:
    """The rms of an error where the echoes are, without offset and slope."""
    line = np.polynomial.Polynomial.fit(sweep.along, error, 1, w=np.sqrt(sweep.power))
    return float(np.sqrt(np.average((error - line(sweep.along)) ** 2, weights=sweep.power)))


def _infer(
    sweep: GriddedSweep, weights: Path | None, mirrors: _Mirrors, freedom: float = _FREEDOM
) -> tuple[Real, float, float]:
    """The network's mean answer over the mirror images of a sweep, in which it errs differently."""
    path = weights or WEIGHTS / "ifnet.onnx"
    # The layers are too small to share out; each core takes whole views instead.
    network = load_network(path, threads=1)
    common = propagators(sweep) | {"freedom": np.array([freedom], np.float32)}
    views = [sweep.mirrored(*flips).inputs() for flips in mirrors]
    if {*common, *views[0]} != set(network.input_shapes):
        raise MmsarError(f"{path} is not an IFNet model. Train one with `mmsar train ifnet`.")
    answers = {}

    def answer(first: int, stride: int) -> None:
        for n in range(first, len(views), stride):
            batch = {name: value[None] for name, value in views[n].items()}
            (phase,), (refocus,), (steady,) = network(**batch, **common)
            answers[n] = np.flip(phase, tuple(np.flatnonzero(mirrors[n]))), refocus, steady

    share_out(answer)
    in_order = [answers[n] for n in range(len(views))]
    phases, refocus, steady = map(np.array, zip(*in_order, strict=True))
    own = phases[0] + np.unwrap(phases - phases[0], axis=1).mean(axis=0)
    return own, float(refocus.mean()), float(steady.mean())


def find_shaken_depth(
    aperture: PlanarAperture, weights: Path | None = None, rough_m: float | None = None
) -> float:
    """Position errors blur every depth but leave the range alone. The network refines that."""
    peak_m = strongest_depth_m(aperture, rough_m)
    depth_m = peak_m or find_depth(aperture, rough_m)
    sweep = GriddedSweep.of(extract_line(aperture.scan, depth_m).line)
    _, refocus, steady = _infer(sweep, weights, _MIRRORS, freedom=1.0)
    if steady > 0:
        return find_depth(aperture, rough_m) if peak_m else depth_m
    if not peak_m:
        raise MmsarError(
            "This scan has position errors, and too narrow a band to measure the object's range. "
            "Give --depth."
        )
    return depth_m * (1 + refocus)
