"""Which frames of a session make up an aperture, whatever moved the radar."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmsar.app.session.listed import Placed
from mmsar.app.session.positions import Track, track_pass, track_pulses
from mmsar.app.session.reader import Session
from mmsar.app.session.sweeps import Sweep, find_sweeps
from mmsar.configs.errors import MmsarError
from mmsar.configs.movers import Hand, Listed, Rail, Steps
from mmsar.configs.radars import Cascade
from mmsar.configs.rig import Rig

Aperture = Track | Sweep | Placed
_LOOKAHEAD_S = 0.3
_LIVE_POSES = 12_000  # a minute


def live_track(session: Session, frame: int) -> Aperture:
    """The aperture when `frame` was the newest. It uses nothing recorded later."""
    rig = session.rig
    reach_m = rig.imaging.aperture_mm * 1e-3
    if isinstance(rig.mover, Listed):
        return Placed.of(session.places[: frame + 1])
    if isinstance(rig.mover, Steps):
        back = frame if rig.raster else int(reach_m / rig.step_m) if rig.step_m else 0
        return _stepped(session, rig.mover, max(0, frame - back), frame + 1)
    index, known = session.timed_index(frame + 1), int(session.index["mover_records"][frame])
    track: Aperture = Track.at_rest([])
    if isinstance(rig.mover, Hand):
        poses = session.poses[max(0, known - _LIVE_POSES) : known]
        track = [track, *find_sweeps(index, poses, rig.chirp, rig.hand)][-1]
    elif rig.raster:
        return Track.joined([Track.at_rest([]), *_passes(rig, index, session.rail[:known], True)])
    elif len(log := session.rail[:known]):
        log = log[np.searchsorted(log["scan_pass"], log["scan_pass"][-1]) :]
        track = _pass(rig, index, log, live=True)
    return track[np.abs(track.x_m - track.x_m[-1:]) <= reach_m]


def passes(session: Session) -> Sequence[Aperture]:
    """Every pass of the rail, row of a raster, or sweep of the hand, that has placed frames."""
    rig, index = session.rig, session.timed_index(session.frames)
    tracks: Sequence[Aperture]
    if isinstance(rig.mover, Hand):
        tracks = find_sweeps(index, session.poses, rig.chirp, rig.hand)
    elif isinstance(rig.mover, Listed):
        tracks = [Placed.of(session.places[: session.frames])]
    elif isinstance(rig.mover, Steps):
        track = _stepped(session, rig.mover, 0, session.frames)
        rows = np.split(np.arange(len(track)), np.flatnonzero(np.diff(track.y_m)) + 1)
        tracks = [track[row] for row in rows]
    else:
        tracks = _passes(rig, index, session.rail, live=False)
    return [track for track in tracks if len(track)]


def whole_track(session: Session, scan_pass: int | None = None) -> Aperture:
    """One pass, counted from 1. By default all rows of a raster, or else the first whole pass.

    A rail's passes are not mixed, because any delay shifts the two directions opposite ways.
    """
    tracks, name = passes(session), session.folder
    if not tracks:
        raise MmsarError(
            f"{name} has no frame from steady travel or a tracked sweep. Record for longer; "
            "`mmsar export` to .bin still gives its samples."
        )
    if scan_pass is not None:
        if not 1 <= scan_pass <= len(tracks):
            raise MmsarError(f"{name} has no pass {scan_pass}. Choose 1 to {len(tracks)}.")
        return tracks[scan_pass - 1]
    if session.rig.raster:
        return Track.joined([track for track in tracks if isinstance(track, Track)])
    most = max(map(len, tracks))
    return next(track for track in tracks if len(track) >= 0.9 * most)


def _passes(rig: Rig, index: np.ndarray, log: np.ndarray, live: bool) -> list[Track]:
    """Of a row that was scanned more than once, only the last try counts."""
    logs = np.split(log, np.flatnonzero(np.diff(log["scan_pass"])) + 1) if len(log) else []
    if not rig.raster:
        return [_pass(rig, index, part, live) for part in logs]
    rows = {float(part["position_m"][0]): part[1:] for part in logs}
    tracks = {
        y_m: _pass(rig, index, part, live and y_m == logs[-1]["position_m"][0])
        for y_m, part in rows.items()
        if len(part)
    }
    return [replace(track, y_m=track.y_m + y_m) for y_m, track in tracks.items()]


def _pass(rig: Rig, index: np.ndarray, log: np.ndarray, live: bool) -> Track:
    assert isinstance(rig.mover, Rail)
    if rig.mover.pulsed:
        track = track_pulses(index, log, rig.mover.pulses_mm * 1e-3, live)
    else:
        track = track_pass(index, log, rig.chirp, _LOOKAHEAD_S * live)
    return track.offset(rig.calibration.row_offset_mm)


def _stepped(session: Session, steps: Steps, first: int, stop: int) -> Track:
    """In a raster, each run of the index is a row."""
    rig, track = session.rig, Track.at_rest(np.arange(first, stop))
    if not rig.raster and not isinstance(rig.radar, Cascade):
        return replace(track, x_m=track.frames * steps.step_mm * 1e-3)
    index = session.timed_index(stop)[first:]  # a frame that a cascade dropped was a step too
    numbers, rows = index["number"].astype(float), index["run"].astype(int) * rig.raster
    if steps.serpentine:
        numbers = np.where(rows % 2, steps.row_frames - 1 - numbers, numbers)
    way = np.sign(steps.step_mm) * (1 - 2 * (rows % 2) * steps.serpentine)
    x_m, y_m = numbers * steps.step_mm * 1e-3, rows * (steps.row_step_mm or 0) * 1e-3
    return replace(track, x_m=x_m, y_m=y_m, way=way).offset(rig.calibration.row_offset_mm)
