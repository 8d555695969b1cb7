"""Estimate a sweep's range errors with a trained IFNet. Needs ONNX Runtime, not torch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline

from mmsar.configs.errors import MmsarError
from mmsar.models.arrays import Real
from mmsar.models.ifnet.extract import extract_line
from mmsar.models.ifnet.sweep import REFOCUS, Sweep, propagators
from mmsar.models.planar.aperture import Aperture
from mmsar.models.planar.depth import find_depth, search_span_m, sharpness, strongest_depth_m
from mmsar.models.planar.rma import migrate
from mmsar.models.runtime import WEIGHTS, load_network
from mmsar.models.scan import Scan


@dataclass(frozen=True)
class Focus:
    # How much further [position, channel] was from the scene than the scan says. An offset or a
    # slope would only move the image, so it has neither. All zero for a steady scan.
    range_error_m: Real
    depth_m: float  # of the object, as the network sees it


def autofocus(scan: Scan, depth_m: float, weights: Path | None = None) -> Focus:
    """depth_m should be within about 5 % of the object's."""
    extract = extract_line(scan, depth_m)
    sweep = Sweep.of(extract.line)
    path = weights or WEIGHTS / "ifnet.onnx"
    network = load_network(path)
    inputs = {name: value[None] for name, value in sweep.inputs().items()} | propagators(sweep)
    if set(inputs) != set(network.input_shapes):
        raise MmsarError(f"{path} is not an IFNet model. Train one with `mmsar train ifnet`.")
    (own,), (refocus,), (steady,) = network(**inputs)
    errors_m = np.zeros(scan.echoes.shape[:2])
    if steady <= 0:
        error = sweep.phase[:, None] - sweep.to_positions(own)
        ramp = np.polynomial.polynomial.polyvander(sweep.along, 1)
        error -= ramp @ np.linalg.lstsq(ramp, error.mean(axis=1, keepdims=True))[0]
        if error.shape[1] > 1:  # the paper's module gives each element a phase of its own
            nodes = sweep.nodes[1] - extract.line.drift.mean()
            places = np.clip(extract.channel_across, nodes[0], nodes[-1])
            error = make_interp_spline(nodes, error, k=1, axis=1)(places)
        errors_m[extract.order] = error / extract.wavenumber
    return Focus(errors_m, depth_m * (1 + float(np.clip(refocus, -REFOCUS, REFOCUS))))


def find_shaken_depth(aperture: Aperture, weights: Path | None = None) -> float:
    """Position errors blur every depth, so each candidate is focused before it is judged."""
    near_m, far_m = search_span_m(aperture)
    peak_m = strongest_depth_m(aperture)
    if peak_m is None:
        starts_m = np.exp(np.arange(np.log(1.5 * near_m), np.log(far_m), 0.1))
    else:
        starts_m = peak_m * np.array([1, 0.93, 1.07])
    grid = aperture.grid(starts_m.min())
    candidates = []
    for start_m in starts_m:
        depth_m = autofocus(aperture.scan, start_m, weights).depth_m
        focus = autofocus(aperture.scan, depth_m, weights)
        image = migrate(aperture, grid, focus.depth_m, focus.range_error_m).image()
        candidates.append((sharpness(image), focus))
    best = max(candidates, key=lambda candidate: candidate[0])[1]
    return best.depth_m if best.range_error_m.any() else find_depth(aperture)
