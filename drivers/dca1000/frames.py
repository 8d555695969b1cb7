"""Cut an ordered byte stream into frames, noting which bytes never came."""

from collections.abc import Callable

from mmsar.drivers.frame import Frame


class FrameCutter:
    def __init__(self, frame_bytes: int, deliver: Callable[[Frame], None]) -> None:
        self.frame_bytes, self._deliver = frame_bytes, deliver
        self.begun = 0
        self.delivered = 0
        self.limit: int | None = None  # frames after which the rest is dropped
        self._frame: Frame | None = None
        self._view = memoryview(b"")
        self._filled = self._run = self._number = 0
        self._room = 0

    @property
    def inside_frame(self) -> bool:
        return self._frame is not None

    @property
    def full(self) -> bool:
        return self.limit is not None and self.delivered >= self.limit

    def add(self, data: bytes | memoryview, time_s: float) -> None:
        size = len(data)
        if size < self._room:  # nearly every packet
            self._view[self._filled : self._filled + size] = data
            self._filled += size
            self._room -= size
            return
        while data and self._open(time_s):
            size = min(len(data), self._room)
            self._view[self._filled : self._filled + size] = data[:size]
            data = data[size:]
            self._advance(size)

    def skip(self, count: int, time_s: float) -> None:
        while count and (frame := self._open(time_s)):
            size = min(count, self._room)
            frame.gaps.append((self._filled, size))
            count -= size
            self._advance(size)

    def finish_frame(self) -> None:
        """The rest of the open frame will not come."""
        if self._frame:
            self.skip(self._room, self._frame.time_s)

    def new_run(self, number: int | None = None) -> None:
        """The next frame starts a new time base and, if a number is given, a new count."""
        self._run += self.begun > 0
        if number is not None:
            self._number = number

    def _open(self, time_s: float) -> Frame | None:
        if self._frame is None and not self.full:
            self._frame = Frame(bytearray(self.frame_bytes), self._run, self._number, time_s)
            self._view, self._filled, self._room = memoryview(self._frame.data), 0, self.frame_bytes
            self._number += 1
            self.begun += 1
        return self._frame

    def _advance(self, size: int) -> None:
        self._filled += size
        self._room -= size
        if self._frame and not self._room:
            frame, self._frame = self._frame, None
            self._deliver(frame)
            self.delivered += 1
