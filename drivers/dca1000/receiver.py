"""The thread that empties the data socket into frames."""

import math
import select
import socket
import threading
import time

from mmsar.drivers.dca1000.protocol import FLUSH_S
from mmsar.drivers.dca1000.stream import Stream

_TAIL_S = FLUSH_S + 1
_REORDER_S = 0.3
_BATCH = 256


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
        buffer = memoryview(bytearray(2**16))
        sender, receive, feed = self._sender, udp.recvfrom_into, stream.feed
        while not cutter.full:
            now_s, ending_s, emptied = time.perf_counter(), self._ending_s, False
            try:
                for _ in range(_BATCH):
                    size, (address, _port) = receive(buffer)
                    if address == sender:
                        feed(buffer[:size], now_s)
                    elif sender is None:
                        feed(buffer[:size], now_s)
                        sender = address if stream.counts.packets or stream.waiting > 1 else None
                    else:
                        stream.counts.foreign += 1
                    now_s = time.perf_counter()
            except BlockingIOError:
                emptied = True
            if not emptied:
                continue
            stream.idle(now_s)
            if now_s >= ending_s + _REORDER_S * bool(stream.waiting):
                stream.settle(now_s)
                cutter.limit = min(cutter.begun, cutter.limit or cutter.begun)
            last_frame = cutter.inside_frame and cutter.begun == cutter.limit
            if last_frame and now_s - (stream.heard_s or now_s) > _TAIL_S:
                stream.close(now_s)
            if not cutter.full:
                self._wait(now_s - (stream.heard_s or 0))

    def _wait(self, quiet_s: float) -> None:
        """Let a burst gather, since waking for each packet costs more than reading it."""
        if quiet_s < 0.001:
            time.sleep(0.0005)
        else:
            select.select([self._udp], [], [], 0.05)
