"""Many datagrams in one call, through Linux's recvmmsg, with their samples end to end."""

import ctypes
import socket
from collections.abc import Iterator

import numpy as np

from mmsar.configs.limits import PACKET_BYTES
from mmsar.drivers.dca1000.protocol import DATA_HEADER

SIZE = 256
_EXCESS = 16  # room to see that a datagram is longer than any that the card sends
_HEADER = np.dtype([("sequence", "<u4"), ("low", "<u4"), ("high", "<u2")])
_MSGHDR = np.dtype(
    [
        ("name", np.uintp),
        ("namelen", np.uint32),
        ("iov", np.uintp),
        ("iovlen", np.uintp),
        ("control", np.uintp),
        ("controllen", np.uintp),
        ("flags", np.int32),
    ],
    align=True,
)
_MMSGHDR = np.dtype([("hdr", _MSGHDR), ("len", np.uint32)], align=True)


def _addresses(rows: np.ndarray) -> np.ndarray:
    return rows.ctypes.data + rows.strides[0] * np.arange(SIZE, dtype=np.uintp)


class Batch:
    def __init__(self, udp: socket.socket) -> None:
        self._headers = np.zeros(SIZE, _HEADER)
        self._samples = np.zeros((SIZE, PACKET_BYTES), np.uint8)
        self._excess = np.zeros((SIZE, _EXCESS), np.uint8)
        self._names = np.zeros((SIZE, 4), np.uint32)  # of sockaddr_in; the second is the host
        self._iovecs = np.zeros((SIZE, 3, 2), np.uintp)
        for n, part in enumerate((self._headers, self._samples, self._excess)):
            self._iovecs[:, n, 0], self._iovecs[:, n, 1] = _addresses(part), part.strides[0]
        self._messages = np.zeros(SIZE, _MMSGHDR)
        message = self._messages["hdr"]
        message["name"], message["namelen"] = _addresses(self._names), self._names.strides[0]
        message["iov"], message["iovlen"] = _addresses(self._iovecs), 3
        self._arguments = (udp.fileno(), ctypes.c_void_p(self._messages.ctypes.data), SIZE, 0, None)
        self._recvmmsg = ctypes.CDLL(None).recvmmsg
        self._steps = np.arange(SIZE, dtype=np.uint32)
        self.count = 0

    def receive(self) -> int:
        """Take what waits on the non-blocking socket."""
        self.count = max(0, self._recvmmsg(*self._arguments))
        return self.count

    def run(self, sender: str) -> tuple[int, int, memoryview] | None:
        """The first sequence number and offset, and all the samples, if nothing is amiss."""
        count, host = self.count, np.frombuffer(socket.inet_aton(sender), np.uint32)
        headers, steps = self._headers[:count], self._steps[:count]
        sequence, low, high = headers[0].item()
        amiss = (
            (self._messages["len"][:count] != DATA_HEADER.size + PACKET_BYTES)
            | (self._names[:count, 1] != host)
            | (headers["sequence"] - steps != sequence)
            | (headers["low"] - steps * PACKET_BYTES != low)
            | (headers["high"] != high)
        )
        if amiss.any() or low + count * PACKET_BYTES >= 2**32:
            return None
        return sequence, low | high << 32, self._samples[:count].reshape(-1).data

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        """Each sender and datagram."""
        for n, size in enumerate(self._messages["len"][: self.count].tolist()):
            parts = (self._headers[n : n + 1].data, self._samples[n].data, self._excess[n].data)
            yield socket.inet_ntoa(self._names[n, 1].tobytes()), b"".join(parts)[:size]
