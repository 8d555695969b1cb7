"""Turn a session's frames into scans: calibrate, attach positions, build the virtual array."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mmsar.app.session.placing import whole_track
from mmsar.app.session.positions import Track
from mmsar.app.session.reader import Session
from mmsar.calibration.apply import background
from mmsar.configs.errors import MmsarError
from mmsar.configs.physics import LIGHT_M_S
from mmsar.drivers.samples import signed_words, to_echoes
from mmsar.models.arrays import BoolArray, Complex, IntArray, Real
from mmsar.models.scan import MAX_FILE_BYTES, Scan

Progress = Callable[[Sequence[IntArray]], Iterable[IntArray]]
_GATE_M = 1.9
_BATCH_BYTES = 2**19  # of raw frames; their samples then stay in the processor's cache


@dataclass(frozen=True)
class _Snapshots:
    frames: IntArray  # [snapshot]
    loops: Real  # [snapshot]: the mean of those that it averages
    echoes: Complex  # [snapshot, channel, sample]

    def __getitem__(self, chosen: np.ndarray | slice) -> "_Snapshots":
        return _Snapshots(self.frames[chosen], self.loops[chosen], self.echoes[chosen])


class Scans:
    """With gate_m, only the ranges around that depth are kept, in far fewer samples."""

    def __init__(self, session: Session, gate_m: float | None = None) -> None:
        self.session = session
        rig, chirp = session.rig, session.rig.chirp
        self._tx, self._rx = (
            antennas.reshape(len(chirp.transmitters), -1, 3)
            for antennas in rig.antennas.channels_m(chirp)
        )
        good = rig.calibration.good(chirp)
        self._good = slice(None) if good.all() else good
        self._last: _Snapshots | None = None
        # Loops are averaged for as long as the radar moves by under a sixteenth of a wavelength.
        self._loop_s = len(chirp.transmitters) * chirp.chirp_period_s
        loop_m = max(rig.speed_m_s * self._loop_s, 1e-12)
        self._group = int(np.clip(chirp.wavelength_m / 16 / loop_m, 1, chirp.loops))
        most = chirp.samples * chirp.range_resolution_m / max(_GATE_M, 2.5 * (gate_m or 0))
        self._block = int(np.clip(most, 1, max(1, chirp.samples // 8))) if gate_m else 1
        blocks = chirp.frequency_hz[: chirp.samples // self._block * self._block].reshape(
            -1, self._block
        )
        self._frequency_hz = blocks.mean(axis=1)
        inside_hz = (blocks - self._frequency_hz[:, None]).ravel()
        aim = np.exp(-4j * np.pi * inside_hz * (gate_m or 0) / LIGHT_M_S) / self._block
        self._correction = (aim / rig.calibration.errors(chirp)[:, : len(aim)]).astype(np.complex64)
        empty = background(rig)
        self._background = None if empty is None else self._corrected(empty[None])

    def whole(self, scan_pass: int | None = None, progress: Progress = iter) -> Scan:
        """See whole_track for which frames it holds."""
        return self._intact(whole_track(self.session, scan_pass), progress)

    def _intact(self, track: Track, progress: Progress) -> Scan:
        scan, self._last = self.of(track, progress), None
        if scan is None:
            raise MmsarError(
                "No frame of the scan is whole. Raise net.core.rmem_max or "
                "the card's packet delay, and record again."
            )
        return scan

    def sample(self, track: Track, size_bytes: int) -> Scan:
        """Frames from all over the track, about this much of them."""
        count = min(len(track), max(8, size_bytes // self.session.rig.chirp.frame_bytes))
        chosen = np.random.default_rng(0).choice(len(track), count, replace=False)
        return self._intact(track[np.sort(chosen)], iter)

    def of(self, track: Track, progress: Progress = iter) -> Scan | None:
        """None if no chirp of the track is intact. Frames shared with the last call are reused."""
        chirp, parts = self.session.rig.chirp, self._snapshots(track.frames, progress)
        if not len(parts.frames):
            return None
        order = np.argsort(track.frames)
        rows = order[np.searchsorted(track.frames, parts.frames, sorter=order)]
        middle_s = (chirp.idle_us + chirp.adc_start_us + chirp.sampling_us / 2) * 1e-6
        chirps_s = np.arange(len(chirp.transmitters)) * chirp.chirp_period_s + middle_s
        delay_s = parts.loops[:, None] * self._loop_s + chirps_s
        origin_m, turn = track.poses(rows, delay_s)
        tx, rx = (
            (origin_m[:, :, None] + (a if turn is None else a @ turn.mT)).reshape(len(rows), -1, 3)
            for a in (self._tx, self._rx)
        )
        # The antennas look along the radar's z axis, however the board is turned about it.
        boresight = None if turn is None else turn[:, turn.shape[1] // 2, :, 2]
        if boresight is not None and np.allclose(boresight, [0, 0, 1]):
            boresight = None
        time_s = None if track.start_s is None else track.start_s[rows] + delay_s.mean(axis=1)
        tx, rx = tx[:, self._good], rx[:, self._good]
        return Scan(parts.echoes, tx, rx, self._frequency_hz, boresight, time_s)

    def _snapshots(self, frames: IntArray, progress: Progress) -> _Snapshots:
        """In the order of the recording."""
        chirp, last = self.session.rig.chirp, self._last
        shape = (self._correction[self._good].shape[0], len(self._frequency_hz))
        room = len(frames) * -(-chirp.loops // self._group)
        if room * np.prod(shape) * 8 > MAX_FILE_BYTES:
            raise MmsarError(
                f"A scan of {self.session.folder} would be over the limit of "
                f"{MAX_FILE_BYTES >> 30} GiB. Use `mmsar replay`, or export to .bin."
            )
        found = _Snapshots(np.empty(room, int), np.empty(room), np.empty((room, *shape), "c8"))
        count = 0

        def take(part: _Snapshots) -> None:
            nonlocal count
            for name, values in vars(part).items():
                getattr(found, name)[count : count + len(values)] = values
            count += len(part.frames)

        if last:
            take(last[np.isin(last.frames, frames)])
        for batch in progress(self._batches(np.setdiff1d(frames, last.frames if last else []))):
            take(self._decode(batch))
        found = found[:count]
        if (np.diff(found.frames) < 0).any():
            found = found[np.argsort(found.frames, kind="stable")]
        self._last = found
        return found

    def _batches(self, frames: IntArray) -> list[IntArray]:
        """Short stretches of consecutive frames."""
        size = max(1, _BATCH_BYTES // self.session.rig.chirp.frame_bytes)
        runs = np.split(frames, np.flatnonzero(np.diff(frames) != 1) + 1)
        return [run[n : n + size] for run in runs for n in range(0, len(run), size)]

    def _loops(self, frames: IntArray) -> tuple[BoolArray, IntArray, IntArray, Real]:
        """Which [frame, loop] are intact; then each snapshot's first of those, frame and middle.

        A loop with any damaged chirp is left out, so that every snapshot has all channels.
        """
        session, count = self.session, self.session.rig.chirp.loops
        intact = np.ones((len(frames), count), bool)
        for n in np.flatnonzero(session.index["lost_bytes"][frames]):
            intact[n] = session.intact_chirps(frames[n]).reshape(count, -1).all(axis=1)
        rows, loops = np.nonzero(intact)
        starts = np.flatnonzero(np.diff(rows * count + loops // self._group, prepend=-1))
        middles = np.add.reduceat(loops, starts) / np.diff(starts, append=len(loops))
        return intact, starts, frames[rows[starts]], middles

    def _decode(self, frames: IntArray) -> _Snapshots:
        session, chirp = self.session, self.session.rig.chirp
        intact, starts, numbers, middles = self._loops(frames)
        words = signed_words(session.raw(frames[0], len(frames)), chirp).reshape(intact.size, -1)
        words = words if intact.all() else words[intact.ravel()]
        if self._group > 1 and len(starts):
            groups = np.split(words, starts[1:])
            words = np.array([group.mean(axis=0, dtype=np.float32) for group in groups])
        echoes = self._corrected(to_echoes(words, chirp))
        if self._background is not None:
            echoes -= self._background
        return _Snapshots(numbers, middles, echoes)

    def _corrected(self, raw: Complex) -> Complex:
        channels, kept = self._correction.shape
        if self._block == 1:
            return np.asarray(raw * self._correction)[:, self._good]
        shape = (channels, kept // self._block, self._block)
        blocks, weights = raw[..., :kept].reshape(-1, *shape), self._correction.reshape(shape)
        return np.asarray(np.einsum("pcbs,cbs->pcb", blocks, weights))[:, self._good]
