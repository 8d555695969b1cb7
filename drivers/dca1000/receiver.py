"""The thread that empties the data socket into frames."""

import math
import select
import socket
import sys
import threading
import time
from functools import partial

from mmsar.drivers.dca1000.batch import SIZE, Batch
from mmsar.drivers.dca1000.protocol import FLUSH_S
from mmsar.drivers.dca1000.stream import Stream

_TAIL_S = FLUSH_S + 1
_REORDER_S = 0.3
_GATHER_S = 0.003
_BUFFER_BYTES_S = 140e6  # what the card's top rate takes of a socket's buffer
_FEW = 4  # packets, which are quicker taken one by one


class Receiver(threading.Thread):
    """Runs until the cutter's limit is reached, or its last frame's tail is overdue.

    Only datagrams from `sender` count. Without one, the first host to send samples is kept.
    """

    def __init__(self, udp: socket.socket, stream: Stream, sender: str | None) -> None:
        super().__init__(name="receiver", daemon=True)
        self._udp, self.stream, self._sender = udp, stream, sender
        self._ending_s = math.inf
        self.error: Exception | None = None

    def finish(self) -> None:
        """End with the frame that is under way, once what has already arrived is read."""
        self._ending_s = min(self._ending_s, time.perf_counter())

    def run(self) -> None:
        try:
            self._receive()
        except Exception as error:
            self.error = error

    def _receive(self) -> None:
        stream, cutter, udp = self.stream, self.stream.cutter, self._udp
        udp.setblocking(False)
        read = partial(self._read_batch, Batch(udp)) if sys.platform == "linux" else self._read_each
        room_s = udp.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) / _BUFFER_BYTES_S
        while not cutter.full:
            ending_s = self._ending_s
            if read() == SIZE:
                continue
            stream.idle(now_s := time.perf_counter())
            if now_s >= ending_s + _REORDER_S * bool(stream.waiting):
                stream.settle(now_s)
                cutter.limit = min(cutter.begun, cutter.limit or cutter.begun)
            last_frame = cutter.inside_frame and cutter.begun == cutter.limit
            if last_frame and now_s - (stream.heard_s or now_s) > _TAIL_S:
                stream.close(now_s)
            if cutter.full:
                return
            # Let a burst gather, since waking for each packet costs more than reading it.
            if now_s - (stream.heard_s or 0) < 0.001:
                time.sleep(min(_GATHER_S, room_s / 4))
            else:
                select.select([udp], [], [], 0.05)

    def _read_batch(self, batch: Batch) -> int:
        count, now_s = batch.receive(), time.perf_counter()
        run = batch.run(self._sender) if count > _FEW and self._sender else None
        if not (run and self.stream.feed_run(*run, now_s)):
            for address, datagram in batch:
                self._take(address, datagram, now_s)
        return count

    def _read_each(self) -> int:
        for count in range(SIZE):
            try:
                datagram, (address, _) = self._udp.recvfrom(2**16)
            except BlockingIOError:
                return count
            self._take(address, datagram, time.perf_counter())
        return SIZE

    def _take(self, address: str, datagram: bytes, now_s: float) -> None:
        stream = self.stream
        if self._sender not in (address, None):
            stream.counts.foreign += 1
            return
        stream.feed(datagram, now_s)
        if not self._sender and (stream.counts.packets or stream.waiting > 1):
            self._sender = address
