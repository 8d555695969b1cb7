"""Turn a session's frames into scans: calibrate, attach positions, build the virtual array."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft

from mmsar.app.session.positions import Track, track_pass
from mmsar.app.session.reader import Session
from mmsar.app.session.sweeps import Sweep, find_sweeps
from mmsar.calibration.apply import correction
from mmsar.configs.errors import MmsarError
from mmsar.configs.movers import Hand, Steps
from mmsar.configs.physics import LIGHT_M_S
from mmsar.configs.radars import Cascade
from mmsar.drivers.samples import signed_words, to_samples
from mmsar.models.arrays import Complex, Real
from mmsar.models.scan import MAX_FILE_BYTES, Scan

Progress = Callable[[list[int]], Iterable[int]]
_LOOKAHEAD_S = 0.3
_LIVE_POSES = 12_000  # a minute
_GATE_M = 1.9


@dataclass(frozen=True)
class _Snapshots:
    echoes: Complex  # [snapshot, channel, sample]
    delay_s: Real  # [snapshot, transmitter], from the frame's start


class Scans:
    """With gate_m, only the ranges around that depth are kept, in far fewer samples."""

    def __init__(self, session: Session, gate_m: float | None = None) -> None:
        self.session = session
        rig, chirp = session.rig, session.rig.chirp
        self._tx, self._rx = (
            antennas.reshape(len(chirp.transmitters), -1, 3)
            for antennas in rig.antennas.channels_m(chirp)
        )
        self._cache: dict[int, _Snapshots] = {}
        # Loops are averaged for as long as the radar moves by under a sixteenth of a wavelength.
        self._loop_s = len(chirp.transmitters) * chirp.chirp_period_s
        loop_m = max(rig.speed_m_s * self._loop_s, 1e-12)
        self._group = int(np.clip(chirp.wavelength_m / 16 / loop_m, 1, chirp.loops))
        self._block = (
            max(1, int(chirp.samples * chirp.range_resolution_m / _GATE_M)) if gate_m else 1
        )
        blocks = chirp.frequency_hz[: chirp.samples // self._block * self._block].reshape(
            -1, self._block
        )
        self._frequency_hz = blocks.mean(axis=1)
        inside_hz = (blocks - self._frequency_hz[:, None]).ravel()
        aim = np.exp(-4j * np.pi * inside_hz * (gate_m or 0) / LIGHT_M_S) / self._block
        self._correction = (correction(rig)[:, : len(aim)] * aim).astype(np.complex64)

    def live_track(self, frame: int) -> Track | Sweep:
        """The aperture when `frame` was the newest. It uses nothing recorded later."""
        session, rig = self.session, self.session.rig
        reach_m = rig.imaging.aperture_mm * 1e-3
        if isinstance(rig.mover, Steps):
            back = int(reach_m / rig.step_m) if rig.step_m else 0
            return self._stepped(max(0, frame - back), frame + 1)
        index, known = session.timed_index(frame + 1), int(session.index["mover_records"][frame])
        track: Track | Sweep = self._stepped(0, 0)
        if isinstance(rig.mover, Hand):
            poses = session.poses[max(0, known - _LIVE_POSES) : known]
            track = [track, *find_sweeps(index, poses, rig.chirp, rig.mover)][-1]
        elif len(log := session.rail[:known]):
            log = log[np.searchsorted(log["scan_pass"], log["scan_pass"][-1]) :]
            track = track_pass(index, log, rig.chirp, _LOOKAHEAD_S)
        return track[np.abs(track.x_m - track.x_m[-1:]) <= reach_m]

    def passes(self) -> Sequence[Track | Sweep]:
        """Every pass of the rail, or sweep of the hand, that has placed frames."""
        session, rig = self.session, self.session.rig
        index = session.timed_index(session.frames)
        if isinstance(rig.mover, Hand):
            return find_sweeps(index, session.poses, rig.chirp, rig.mover)
        if isinstance(rig.mover, Steps):
            tracks = [self._stepped(0, session.frames)]
        else:
            logs = np.split(session.rail, np.flatnonzero(np.diff(session.rail["scan_pass"])) + 1)
            tracks = [track_pass(index, log, rig.chirp, 0) for log in logs if len(log)]
        return [track for track in tracks if len(track)]

    def whole(self, scan_pass: int | None = None, progress: Progress = iter) -> Scan:
        """One pass, counted from 1; by default the first that is about as long as any.

        Passes are not mixed, because any delay shifts the two directions opposite ways.
        """
        tracks, name = self.passes(), self.session.folder
        if not tracks:
            raise MmsarError(
                f"{name} has no frame from steady travel or a tracked sweep. Record for longer; "
                "`mmsar export` to .bin still gives its samples."
            )
        if scan_pass is not None and not 1 <= scan_pass <= len(tracks):
            raise MmsarError(f"{name} has no pass {scan_pass}. Choose 1 to {len(tracks)}.")
        most = max(map(len, tracks))
        track = (
            tracks[scan_pass - 1] if scan_pass else next(t for t in tracks if len(t) >= 0.9 * most)
        )
        snapshots = len(track) * -(-self.session.rig.chirp.loops // self._group)
        if snapshots * self._correction.nbytes > MAX_FILE_BYTES:
            raise MmsarError(
                f"A scan of {name} would be over the limit of {MAX_FILE_BYTES >> 30} GiB. "
                "Use `mmsar replay`, or export to .bin."
            )
        scan = self.of(track, progress)
        self._cache = {}
        if scan is None:
            raise MmsarError(
                f"Every frame of {name} lost samples. Raise net.core.rmem_max or the card's "
                "packet delay, and record again."
            )
        return scan

    def of(self, track: Track | Sweep, progress: Progress = iter) -> Scan | None:
        """None if no chirp of the track is intact. Frames shared with the last call are reused."""
        self._cache = {
            frame: self._cache.get(frame) or self.snapshots(frame)
            for frame in progress(track.frames.tolist())
        }
        parts = list(self._cache.values())
        counts = [len(part.echoes) for part in parts]
        if not sum(counts):
            return None
        rows = np.repeat(np.arange(len(track)), counts)
        origin_m, turn = track.poses(rows, np.concatenate([part.delay_s for part in parts]))
        tx, rx = (
            (origin_m[:, :, None] + (a if turn is None else a @ turn.mT)).reshape(len(rows), -1, 3)
            for a in (self._tx, self._rx)
        )
        return Scan(np.concatenate([part.echoes for part in parts]), tx, rx, self._frequency_hz)

    def snapshots(self, frame: int) -> _Snapshots:
        """A loop with any damaged chirp is left out, so that every snapshot has all channels."""
        chirp = self.session.rig.chirp
        words = signed_words(self.session.raw(frame), chirp).reshape(chirp.loops, -1)
        intact = self.session.intact_chirps(frame).reshape(chirp.loops, -1).all(axis=1)
        loops = np.flatnonzero(intact)
        groups = [
            g for g in np.split(loops, np.flatnonzero(np.diff(loops // self._group)) + 1) if len(g)
        ]
        means = np.array([words[group].mean(axis=0, dtype=np.float32) for group in groups])
        samples = to_samples(means.reshape(-1, chirp.chirp_bytes // 2), chirp)
        if chirp.sampling == "real":
            samples = _analytic(samples)
        middle_s = (chirp.idle_us + chirp.adc_start_us + chirp.sampling_us / 2) * 1e-6
        chirps_s = np.arange(len(chirp.transmitters)) * chirp.chirp_period_s + middle_s
        loop_starts_s = np.array([group.mean() for group in groups])[:, None] * self._loop_s
        kept = self._correction.shape[1]
        echoes = samples.reshape(-1, chirp.channels, chirp.samples)[..., :kept] * self._correction
        if self._block > 1:
            echoes = echoes.reshape(-1, chirp.channels, kept // self._block, self._block).sum(
                axis=3
            )
        return _Snapshots(echoes, loop_starts_s + chirps_s)

    def _stepped(self, first: int, stop: int) -> Track:
        mover = self.session.rig.mover
        numbers = np.arange(first, stop)
        if isinstance(self.session.rig.radar, Cascade):  # a dropped frame was a step all the same
            numbers = self.session.timed_index(stop)["number"][first:]
        step_m = mover.step_mm * 1e-3 if isinstance(mover, Steps) else 0
        return Track(np.arange(first, stop), numbers * step_m, np.zeros(len(numbers)))


def _analytic(real: Complex) -> Complex:
    """Drop the mirror image that real sampling gives every echo."""
    positive = 2 * (scipy.fft.fftfreq(real.shape[-1]) > 0).astype(np.float32)
    analytic: Complex = scipy.fft.ifft(scipy.fft.fft(real) * positive)
    return analytic
