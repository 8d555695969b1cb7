"""Focus each stroke of a handheld scan, and join the strokes into one aperture."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mmsar.configs.errors import UnsuitableScanError
from mmsar.configs.movers import TALL_ARRAY
from mmsar.configs.plan import Plan
from mmsar.models.arrays import IntArray, Real
from mmsar.models.handheld import overlap, tracker
from mmsar.models.handheld.strokes import find_strokes
from mmsar.models.handheld.ties import StrokeField, tie
from mmsar.models.handheld.windows import sweep_errors
from mmsar.models.ifnet.autofocus import find_shaken_depth, range_errors_m
from mmsar.models.planar.aperture import PlanarAperture
from mmsar.models.planar.clutter import without_wall
from mmsar.models.planar.depth import settle_depth
from mmsar.models.planar.monostatic import boresight_range_m, gate
from mmsar.models.scan import Scan

_PERIOD_S = 0.02  # taken for a scan without times
_LEAST_POSITIONS = 16


@dataclass(frozen=True)
class Setting:
    plane_z_m: float  # of the object
    depth_m: float  # from the stroke that found it
    turned: bool  # the array is upside down


@dataclass(frozen=True)
class Stroke:
    """`scan` has its antennas where the echoes say that they were."""

    scan: Scan
    setting: Setting
    moved_m: Real  # [position]: how much nearer to the object that is than the tracker said
    range_error_m: Real  # [position, channel]: what the network found besides
    problem: str | None = None

    @property
    def depth_m(self) -> float:
        return self.setting.plane_z_m - mean_z_m(self.scan)

    @cached_property
    def strip(self) -> StrokeField:
        return StrokeField.of(self.scan, self.depth_m, self.range_error_m, self.setting.depth_m)


def mean_z_m(scan: Scan) -> float:
    return float(scan.tx[..., 2].mean() + scan.rx[..., 2].mean()) / 2


def is_tall(scan: Scan) -> bool:
    """Whether a stroke of this array can be focused by itself."""
    return bool(np.ptp(scan.tx[0, :, 1] + scan.rx[0, :, 1]) / 2 > TALL_ARRAY * scan.wavelength_m)


def times_s(scan: Scan) -> Real:
    rising = scan.time_s is not None and (np.diff(scan.time_s) > 0).all()
    return np.asarray(scan.time_s) if rising else np.arange(len(scan)) * _PERIOD_S


def split(scan: Scan) -> list[IntArray]:
    """The positions of each stroke. A scan of one stroke and little else stays whole."""
    if not is_tall(scan):
        return [np.arange(len(scan))]
    path_m = scan.tx.mean(axis=1)
    smooth_m = path_m.copy()
    # Nothing is smoothed across a leap, such as that to the start of the next stroke.
    leaps = np.flatnonzero(np.linalg.norm(np.diff(path_m, axis=0), axis=1) > 0.015) + 1
    for run in np.split(np.arange(len(scan)), leaps):
        smooth_m[run] += tracker.steadying_m(times_s(scan)[run], path_m[run], cutoff_hz=2)
    strokes = find_strokes(smooth_m, scan.wavelength_m / 40)
    strokes = [stroke for stroke in strokes if len(stroke) >= _LEAST_POSITIONS]
    if len(strokes) > 1 or (strokes and len(strokes[0]) < 0.8 * len(scan)):
        return strokes
    return [np.arange(len(scan))]


def brightness(scan: Scan, depth_m: float) -> float:
    some = scan[::4, :: scan.echoes.shape[1] // 16 + 1]
    window = np.hanning(len(scan.frequency_hz) + 2)[None, 1:-1]
    return float(np.mean(np.abs(gate(some, boresight_range_m(some, depth_m), window)) ** 2))


def survey(scan: Scan, plan: Plan) -> Setting:
    """What all strokes have in common, from one that sees the object well."""

    def depth_of(stroke: Scan) -> float:
        aperture, depth_m = PlanarAperture(stroke), plan.depth_m
        if depth_m is None:
            depth_m = find_shaken_depth(aperture, plan.weights, plan.gate_m)
        return settle_depth(aperture, depth_m)

    depth_m, turned = depth_of(scan), False
    if overlap.has_overlap(scan):
        middle = slice(first := max(0, len(scan) // 2 - 150), first + 300)
        part = without_wall(scan, depth_m)[middle]
        turned = overlap.is_upside_down(part, times_s(part), depth_m)
        if plan.depth_m is None:  # the focus tells it better, once the path is known
            setting = Setting(mean_z_m(scan) + depth_m, depth_m, turned)
            depth_m = depth_of(_navigated(scan, setting, draft=True).scan)
    return Setting(mean_z_m(scan) + depth_m, depth_m, turned)


def _navigated(scan: Scan, setting: Setting, draft: bool) -> Stroke:
    """With what the tracker's filter and the array's own channels find of the path."""
    time_s, depth_m = times_s(scan), setting.plane_z_m - mean_z_m(scan)
    errors: Real = np.zeros((len(scan), 4))
    problem = None
    scan = without_wall(overlap.turned(scan) if setting.turned else scan, depth_m)
    if overlap.has_overlap(scan):
        errors, failed = sweep_errors(scan, time_s, depth_m, draft)
        if failed:
            problem = (
                "the overlap fit failed, so the path is corrected in range alone. "
                "Check the calibration and the depth, and sweep more slowly."
            )
    elif scan.time_s is not None:
        errors = tracker.steadying(time_s, scan)
    scan = overlap.corrected(scan, errors)
    return Stroke(scan, setting, errors[:, 2], np.zeros(scan.echoes.shape[:2]), problem)


def focus_stroke(scan: Scan, setting: Setting, plan: Plan, alone: bool = False) -> Stroke:
    """First what the array measures of its own motion, then what the network finds.

    A stroke that the network cannot take is refused if it is `alone`.
    """
    stroke = _navigated(scan, setting, plan.draft)
    if plan.draft and stroke.moved_m.any() and not stroke.problem:  # the network adds little then
        return stroke
    try:
        return replace(
            stroke, range_error_m=range_errors_m(stroke.scan, stroke.depth_m, plan.weights)
        )
    except UnsuitableScanError:
        if alone:
            raise
        return replace(stroke, problem="IFNet was skipped. Sweep level, and for longer.")


def joined(strokes: list[Stroke], draft: bool = False) -> tuple[Stroke, list[str]]:
    """All as one, and what the user should know of it."""
    notices = [
        f"In stroke {n} of {len(strokes)}, {stroke.problem}"
        for n, stroke in enumerate(strokes, 1)
        if stroke.problem
    ]
    if strokes[0].setting.turned:
        notices.append(
            "The array is upside down, and was imaged so. Turn it, or change antennas.reversed."
        )
    if len(strokes) == 1:
        return strokes[0], notices
    weights, groups = tie([stroke.strip for stroke in strokes], draft)
    if groups > 1:
        notices.append(
            f"The strokes form {groups} groups that share no echo, so their seams may blur. "
            "Overlap each stroke with another by a quarter of the array."
        )
    shift_m = np.concatenate(
        [
            stroke.strip.basis(np.median(stroke.scan.phase_centres_m[..., 0], axis=1)) @ own.T
            for stroke, own in zip(strokes, weights, strict=True)
        ]
    )
    echoes, tx, rx = (
        np.concatenate([getattr(stroke.scan, name) for stroke in strokes])
        for name in ("echoes", "tx", "rx")
    )
    scan = Scan(echoes, tx + shift_m[:, None], rx + shift_m[:, None], strokes[0].scan.frequency_hz)
    moved_m = np.concatenate([stroke.moved_m for stroke in strokes]) + shift_m[:, 2]
    errors_m = np.concatenate([stroke.range_error_m for stroke in strokes])
    return Stroke(scan, strokes[0].setting, moved_m, errors_m), notices
