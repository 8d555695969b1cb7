"""Find a hand's sweeps among its pauses and reversals, and give each chirp its pose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmsar.app.session.positions import Track, start_times_s
from mmsar.configs.chirp import Chirp
from mmsar.configs.movers import Hand
from mmsar.drivers.t265.pose import LEAPT, LOST, faults
from mmsar.models.arrays import IntArray, Real
from mmsar.models.handheld.strokes import find_strokes

_CLOSEST_M = 4e-4  # frames nearer than this to the last one add nothing
_REST_M_S = 0.01
_REST_S, _NOISY_REST_S = 0.1, 0.5  # a noisy tracker takes longer to be sure of a rest
_NOISY_M = 2.5e-4  # above 1 Hz; more than a hand's tremor
_TURNED_COSINE, _ASIDE_M = 0.9, 0.08  # beyond these, a sweep looks at something else


def continuous(quaternions: Real) -> Real:
    """q and -q are one rotation, and interpolation must not cross from one to the other."""
    flips = np.sum(quaternions[1:] * quaternions[:-1], axis=1) < 0
    return np.asarray(quaternions * np.cumprod(np.r_[1, 1 - 2 * flips])[:, None])


def mount(hand: Hand) -> Real:
    """The radar's axes [xyz, axis] in the camera's."""
    from scipy.spatial.transform import Rotation  # a rail, and the window, start without SciPy

    return np.asarray(Rotation.from_euler("xyz", hand.rotation_deg, degrees=True).as_matrix())


def axes_of(quaternions: Real) -> Real:
    """[..., xyz, axis]"""
    from scipy.spatial.transform import Rotation

    axes = Rotation.from_quat(quaternions.reshape(-1, 4)).as_matrix()
    return np.asarray(axes.reshape(*quaternions.shape[:-1], 3, 3))


class Path:
    """The radar's origin and axes in the tracker's world, at any time."""

    def __init__(self, poses: np.ndarray, hand: Hand) -> None:
        self._time_s = np.maximum.accumulate(poses["time_s"])
        quaternions = continuous(np.nan_to_num(poses["rotation"].astype(float)))
        self._values = np.concatenate(
            [np.nan_to_num(poses["position_m"]), quaternions], axis=1
        ).T.copy()
        self._mount = mount(hand)
        self._lever_m = np.array(hand.lever_arm_mm) * 1e-3

    def at(self, time_s: Real) -> tuple[Real, Real]:
        """[..., xyz], and [..., xyz, axis]."""
        values = np.stack([np.interp(time_s, self._time_s, row) for row in self._values], axis=-1)
        camera = axes_of(values[..., 3:])
        return values[..., :3] + camera @ self._lever_m, camera @ self._mount


@dataclass(frozen=True, kw_only=True)
class HandSweep(Track):
    """Frames of one stroke, or of several that paint one plane. x_m is the travel sideways."""

    path: Path
    world: int  # counts the tracker's leaps, after each of which its coordinates are others
    stroke: IntArray  # [frame], counted from 0
    view: tuple[Real, Real] | None = None  # the origin and axes of its coordinates, if they are set

    def own_view(self) -> tuple[Real, Real]:
        """From where it began, in the radar's mean axes."""
        assert self.start_s is not None
        origin_m, turn = self.path.at(self.start_s[:: len(self) // 50 + 1])
        left, _, right = np.linalg.svd(turn.mean(axis=0))
        return origin_m[0], left @ right

    def poses(self, rows: IntArray, delay_s: Real) -> tuple[Real, Real]:
        assert self.start_s is not None
        origin_m, turn = self.path.at(self.start_s[rows, None] + delay_s)
        start_m, axes = self.view or self.own_view()
        return (origin_m - start_m) @ axes, axes.T @ turn

    def strokes(self) -> list["HandSweep"]:
        return [self[self.stroke == number] for number in np.unique(self.stroke)]


def pose_faults(poses: np.ndarray) -> IntArray:
    return faults(poses["time_s"], poses["position_m"], poses["rotation"], poses["confidence"])


def find_sweeps(
    index: np.ndarray, poses: np.ndarray, chirp: Chirp, hand: Hand, velocity_m_s: Real | None = None
) -> list[HandSweep]:
    """Each stroke by itself. None crosses a leap or a lapse of the tracker."""
    if len(poses) < 2 or not len(index):
        return []
    start_s = start_times_s(index, chirp) - hand.time_offset_ms * 1e-3
    stamps_s, codes = np.maximum.accumulate(poses["time_s"]), np.r_[0, pose_faults(poses)]
    broken, world = np.cumsum(codes > 0), np.cumsum(np.isin(codes, (LOST, LEAPT)))
    before = np.searchsorted(stamps_s, start_s) - 1
    after = np.searchsorted(stamps_s, start_s + chirp.chirps * chirp.chirp_period_s)
    frames = np.flatnonzero((before >= 0) & (after < len(poses)))
    frames = frames[broken[before[frames]] == broken[after[frames]]]
    path, sweeps = Path(_with_velocity(poses, velocity_m_s, broken), hand), []
    for stretch in np.split(frames, np.flatnonzero(np.diff(broken[before[frames]])) + 1):
        if len(stretch) > 1:
            own = int(world[before[stretch[0]]])
            sweeps += _split(stretch, start_s[stretch], path, own, start_s[-1])
    return sweeps


def _with_velocity(poses: np.ndarray, velocity_m_s: Real | None, broken: IntArray) -> np.ndarray:
    from mmsar.models.handheld.tracker import fused

    if velocity_m_s is None:
        return poses
    poses = poses.copy()
    for run in np.split(np.arange(len(poses)), np.flatnonzero(np.diff(broken)) + 1):
        time_s, own = poses["time_s"][run], velocity_m_s[run].astype(float)
        # A sender that knows no velocity may well send zeros.
        if len(run) > 4 and np.isfinite(own).all() and own.any() and np.median(np.diff(time_s)) > 0:
            poses["position_m"][run] = fused(time_s, poses["position_m"][run].astype(float), own)
    return poses


def _split(
    frames: IntArray, start_s: Real, path: Path, world: int, newest_s: float
) -> list[HandSweep]:
    from mmsar.models.handheld.tracker import low_passed

    origin_m, turn = path.at(start_s)
    steps_m = np.einsum("fw,fwa->fa", np.diff(origin_m, axis=0, prepend=origin_m[:1]), turn)
    travel_m, rest_s = np.cumsum(steps_m, axis=0), _REST_S
    smooth_m = low_passed(start_s, travel_m, 1.0)
    if np.median(np.abs(smooth_m - travel_m)[:, 0]) > _NOISY_M:
        travel_m, rest_s = smooth_m, _NOISY_REST_S
    sweeps, strokes = [], find_strokes(travel_m, _CLOSEST_M)
    for kept in strokes:
        x_m = travel_m[kept, 0]
        lately_m = abs(x_m[-1] - np.interp(newest_s - rest_s, start_s[kept], x_m))
        # A tracker's jitter may hide the last steps from the stroke, while the hand sweeps on.
        since_m = np.diff(np.interp([newest_s - rest_s, newest_s], start_s, travel_m[:, 0]))[0]
        if kept is strokes[-1]:
            lately_m = max(lately_m, since_m * np.sign(x_m[-1] - x_m[0]))
        timing = {"start_s": start_s[kept], "ended": bool(lately_m < _REST_M_S * rest_s)}
        place = {"path": path, "world": world, "stroke": np.zeros(len(kept), int)}
        sweeps.append(HandSweep.at(frames[kept], x_m, **timing, **place))
    return sweeps


def painting(sweeps: Sequence[HandSweep], chosen: HandSweep) -> HandSweep:
    """As one track: the chosen sweep, and all that face the same plane. The first sets the axes."""
    middle_m, axes = chosen.own_view()

    def belongs(sweep: HandSweep) -> bool:
        origin_m, own = sweep.own_view()
        aside_m, off_m = (origin_m - middle_m) @ axes[:, 2], np.linalg.norm(origin_m - middle_m)
        return bool(
            (own * axes).sum(0).min() > _TURNED_COSINE and abs(aside_m) < _ASIDE_M + off_m / 5
        )

    own = [sweep for sweep in sweeps if sweep.world == chosen.world and belongs(sweep)]
    numbers = np.repeat(np.arange(len(own)), list(map(len, own)))
    return replace(HandSweep.joined(own), stroke=numbers, view=own[0].own_view())
