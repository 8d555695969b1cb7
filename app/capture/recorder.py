"""A data socket recorded to a session: what `capture` and `listen` share."""

import socket
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

from mmsar.app.session.writer import SessionWriter
from mmsar.configs.errors import describe
from mmsar.configs.rig import Rig
from mmsar.drivers.dca1000.frames import FrameCutter
from mmsar.drivers.dca1000.receiver import Receiver
from mmsar.drivers.dca1000.sockets import enlarge_buffer
from mmsar.drivers.dca1000.stream import Stream

_BUFFER_S = 0.1  # of data; the kernel counts its own overhead against it too


@dataclass(frozen=True)
class Health:
    activity: str = "Starting"
    frames: int = 0
    lost_bytes: int = 0
    advice: str = ""


class Recorder:
    """Leaving it waits for the frame under way, and closes the session with its outcome."""

    def __init__(
        self,
        udp: socket.socket,
        rig: Rig,
        out: Path,
        source: str,
        sender: str | None,
        frames: int | None,
    ) -> None:
        self._advice = ""
        if (
            enlarge_buffer(udp) < min(_BUFFER_S * rig.chirp.rate_bytes_s, 2**23)
            and sys.platform == "linux"
        ):
            self._advice = (
                "The receive buffer is small for this data rate, so packets may be lost. "
                "Run: sudo sysctl -w net.core.rmem_max=134217728"
            )
        self.writer = SessionWriter(out, rig, source)
        cutter = FrameCutter(rig.chirp.frame_bytes, self.writer.put)
        cutter.limit = frames
        self.receiver = Receiver(udp, Stream(cutter, join=source == "listen"), sender)

    def __enter__(self) -> Self:
        self.receiver.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.receiver.finish()
        self.receiver.join()
        counts = asdict(self.receiver.stream.counts)
        self.writer.close(
            {"outcome": describe(error) if error else "complete", "datagrams": counts}
        )
        if not error:
            self.running()

    def running(self) -> bool:
        """False once the frames asked for are in. Raises what went wrong in the background."""
        alive = self.receiver.is_alive()
        if self.receiver.error:
            raise self.receiver.error
        self.writer.check()
        return alive

    def health(self, activity: str) -> Health:
        return Health(activity, self.writer.frames, self.writer.lost_bytes, self._advice)
