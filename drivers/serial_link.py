"""A serial line, with errors that name the device."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial
from serial.tools import list_ports

from mmsar.drivers.errors import DeviceError

_MAX_BUFFER = 2**16
_REMEDIES: dict[int | None, str] = {
    errno.EACCES: "Join the port's group and log in again: sudo usermod -aG dialout $USER",
    **dict.fromkeys((errno.EBUSY, errno.EAGAIN), "Close the other program that has it open."),
}


class SerialLink:
    def __init__(self, port: serial.SerialBase, error: type[DeviceError]) -> None:
        self._port, self._error, self._buffer = port, error, bytearray()
        self.name = f"{error.device} on {port.port}"

    def write(self, data: bytes) -> None:
        with self._guard():
            self._port.write(data)

    def read(self) -> bytes:
        """What has come; empty if nothing does for a moment."""
        with self._guard():
            return self._port.read(self._waiting() or 1)

    def discard(self) -> None:
        """Drop what has come, without waiting. A port that has vanished shows here too."""
        deadline_s = time.perf_counter() + 0.1
        with self._guard():
            while self._waiting() and time.perf_counter() < deadline_s:
                self.read()

    def read_until(self, end: bytes, deadline_s: float) -> str | None:
        """The text up to and including `end`; None if perf_counter passes the deadline first."""
        while (at := self._buffer.find(end)) < 0:
            if time.perf_counter() > deadline_s:
                return None
            del self._buffer[:-_MAX_BUFFER]
            self._buffer += self.read()
        text = self._buffer[: at + len(end)].decode("ascii", errors="replace")
        del self._buffer[: at + len(end)]
        return text

    def _waiting(self) -> int:
        return int(self._port.in_waiting)  # type: ignore[attr-defined]

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:  # pyserial's errors included
            raise self._error(
                f"Lost the {self.name} ({error}). Check its cable and power."
            ) from error


@contextmanager
def open_link(url: str, failure: type[DeviceError], setting: str) -> Iterator[SerialLink]:
    """Open a port, or one of pyserial's URLs, at 115200 8N1."""
    try:
        port = serial.serial_for_url(url, 115200, timeout=0.02, write_timeout=1, exclusive=True)
    except (OSError, ValueError) as error:
        present = ", ".join(found.device for found in list_ports.comports()) or "none"
        remedy = _REMEDIES.get(getattr(error, "errno", None)) or (
            f"Plug it in, close other programs that use it, and set {setting} in the rig file. "
            f"Ports here: {present}."
        )
        raise failure(f"Cannot open the {failure.device}'s port ({error}). {remedy}") from error
    with port:
        yield SerialLink(port, failure)
