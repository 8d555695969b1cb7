"""One pass of a session, a piece at a time, so that memory does not grow with its length."""

from collections.abc import Callable, Iterator

import numpy as np

from mmsar.app.session.positions import Track
from mmsar.app.session.reader import Session
from mmsar.app.session.scans import Progress, Scans, _Snapshots
from mmsar.configs.errors import MmsarError
from mmsar.models.arrays import Complex, IntArray

Sink = Callable[[str, np.ndarray], None]  # gets the next positions of one of a scan's arrays
_PIECE_BYTES = 2**24  # of raw frames


class ScanStream(Scans):
    def __init__(self, session: Session, track: Track) -> None:
        super().__init__(session)
        self._track = track[np.argsort(track.frames)]
        self._count = max(1, _PIECE_BYTES // session.rig.chirp.frame_bytes)

    def pour(self, sink: Sink) -> None:
        """All but the echoes. Poses that turn are referred to their whole sweep, so stay whole."""
        track, rows, found = self._track, np.arange(len(self._track)), False
        for piece in self._pieces(rows) if type(track) is Track else [rows]:
            if scan := self.of(track[piece]):
                found = True
                for name in scan.arrays().keys() - {"echoes", "frequency_hz"}:
                    sink(name, getattr(scan, name))
                sink("position_m", scan.phase_centres_m.mean(axis=1))
        if not found:
            raise MmsarError(
                "No frame of the scan is whole. Export to .bin for the samples that did arrive."
            )

    def echoes(self, progress: Progress = iter) -> Iterator[Complex]:
        """Decoded anew for each reading, which is quicker than keeping them on disk."""
        for piece in progress(self._pieces(self._track.frames)):
            part, self._last = super()._snapshots(piece, iter), None
            yield part.echoes

    def _pieces(self, items: IntArray) -> list[IntArray]:
        return np.split(items, range(self._count, len(items), self._count))

    def _snapshots(self, frames: IntArray, progress: Progress) -> _Snapshots:
        """A blank that takes no memory stands in for the echoes."""
        *_, numbers, middles = self._loops(frames)
        shape = len(numbers), *self._correction[self._good].shape
        return _Snapshots(numbers, middles, np.broadcast_to(np.complex64(0), shape))
