"""Turn a session's frames into scans: calibrate, attach positions, build the virtual array."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import scipy.fft

from mmsar.app.session.positions import Track, track_pass
from mmsar.app.session.reader import Session
from mmsar.calibration.apply import correction
from mmsar.configs.errors import MmsarError
from mmsar.configs.rig import Rail, Steps
from mmsar.drivers.dca1000.samples import signed_words, to_samples
from mmsar.models.arrays import Complex, Real
from mmsar.models.scan import MAX_FILE_BYTES, Scan

Progress = Callable[[list[int]], Iterable[int]]
_LOOKAHEAD_S = 0.3


@dataclass(frozen=True)
class _Snapshots:
    echoes: Complex  # [snapshot, channel, sample]
    delay_s: Real  # [snapshot, channel], from the frame's start


class Scans:
    def __init__(self, session: Session) -> None:
        self.session = session
        rig, chirp = session.rig, session.rig.chirp
        self._correction = correction(rig)
        self._tx, self._rx = rig.antennas.channels_m(chirp)
        self._cache: dict[int, _Snapshots] = {}
        # Loops are averaged for as long as the rail moves by under a sixteenth of a wavelength.
        self._loop_s = len(chirp.transmitters) * chirp.chirp_period_s
        self._group = chirp.loops
        if isinstance(rig.mover, Rail) and rig.mover.mode == "sweep":
            loop_m = rig.mover.speed_mm_s * 1e-3 * self._loop_s
            self._group = int(np.clip(chirp.wavelength_m / 16 / loop_m, 1, chirp.loops))

    def live_track(self, frame: int) -> Track:
        """The sliding aperture when `frame` was the newest. It uses nothing recorded later."""
        session, rig = self.session, self.session.rig
        reach_m = rig.imaging.aperture_mm * 1e-3
        if isinstance(rig.mover, Steps):
            back = int(reach_m / rig.step_m) if rig.step_m else 0
            return self._stepped(max(0, frame - back), frame + 1)
        log = session.rail[: session.index["rail_records"][frame]]
        if not len(log):
            return self._stepped(0, 0)
        log = log[np.searchsorted(log["scan_pass"], log["scan_pass"][-1]) :]
        track = track_pass(session.index[: frame + 1], log, rig.chirp, _LOOKAHEAD_S)
        return track[np.abs(track.x_m - track.x_m[-1:]) <= reach_m]

    def passes(self) -> list[Track]:
        """Every pass that has placed frames."""
        session = self.session
        if isinstance(session.rig.mover, Steps):
            tracks = [self._stepped(0, session.frames)]
        else:
            logs = np.split(session.rail, np.flatnonzero(np.diff(session.rail["scan_pass"])) + 1)
            tracks = [
                track_pass(session.index, log, session.rig.chirp, 0) for log in logs if len(log)
            ]
        return [track for track in tracks if len(track)]

    def whole(self, scan_pass: int | None = None, progress: Progress = iter) -> Scan:
        """One pass, counted from 1; by default the first that is about as long as any.

        Passes are not mixed, because any delay shifts the two directions opposite ways.
        """
        tracks, name = self.passes(), self.session.folder
        if not tracks:
            raise MmsarError(
                f"{name} has no frame from the rail's steady travel. Record for longer; "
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

    def of(self, track: Track, progress: Progress = iter) -> Scan | None:
        """None if no chirp of the track is intact. Frames shared with the last call are reused."""
        self._cache = {
            frame: self._cache.get(frame) or self.snapshots(frame)
            for frame in progress(track.frames.tolist())
        }
        parts = list(self._cache.values())
        counts = [len(part.echoes) for part in parts]
        if not sum(counts):
            return None
        x_m, speed_m_s = (np.repeat(v, counts)[:, None] for v in (track.x_m, track.speed_m_s))
        x_m = x_m + speed_m_s * np.concatenate([part.delay_s for part in parts])
        shift = x_m[..., None] * [1, 0, 0]
        echoes = np.concatenate([part.echoes for part in parts])
        return Scan(echoes, self._tx + shift, self._rx + shift, self.session.rig.chirp.frequency_hz)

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
        turns = np.repeat(np.arange(len(chirp.transmitters)), len(chirp.receivers))
        loop_starts_s = np.array([group.mean() for group in groups])[:, None] * self._loop_s
        return _Snapshots(
            samples.reshape(-1, *self._correction.shape) * self._correction,
            loop_starts_s + turns * chirp.chirp_period_s + middle_s,
        )

    def _stepped(self, first: int, stop: int) -> Track:
        frames = np.arange(first, stop)
        step_m = (self.session.rig.mover.step_mm or 0) * 1e-3
        return Track(frames, frames * step_m, np.zeros(len(frames)))


def _analytic(real: Complex) -> Complex:
    """Drop the mirror image that real sampling gives every echo."""
    positive = 2 * (scipy.fft.fftfreq(real.shape[-1]) > 0).astype(np.float32)
    analytic: Complex = scipy.fft.ifft(scipy.fft.fft(real) * positive)
    return analytic
