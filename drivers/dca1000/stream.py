"""Put the card's datagrams in order by their byte count, without I/O.

The stream has no frame markers, so one byte placed wrongly would shift every later frame.
"""

from dataclasses import dataclass
from typing import NamedTuple

from mmsar.configs.limits import PACKET_BYTES
from mmsar.drivers.dca1000.frames import FrameCutter
from mmsar.drivers.dca1000.protocol import DATA_HEADER, FLUSH_S, MAX_PAYLOAD

_HEADER = DATA_HEADER.size
# A missing packet is given up once this many wait behind it, or after this long.
_WINDOW, _WAIT_S = 1024, 0.25
_NEAR_BYTES = 16 * MAX_PAYLOAD
_WIRE_BYTES_S = 125e6
_REMEMBERED = 256  # a run's first packets, to tell their duplicates from a restart
_CERTAIN = 64  # this many old-looking packets in a row are a restart, whatever they hold


class _Packet(NamedTuple):
    sequence: int
    offset: int
    payload: bytes
    time_s: float


@dataclass
class Counts:
    packets: int = 0
    repeated_or_late: int = 0
    malformed: int = 0
    foreign: int = 0
    restarts: int = 0


class Stream:
    """With `join`, a stream that is already well under way starts at its current frame."""

    def __init__(self, cutter: FrameCutter, join: bool = False) -> None:
        self.cutter, self._join = cutter, join
        self.counts = Counts()
        self.heard_s: float | None = None  # when the stream last moved on
        self._start_run()

    @property
    def waiting(self) -> int:
        """Packets that have come and are not yet placed."""
        return len(self._early) + len(self._old)

    def feed(self, datagram: memoryview | bytes, time_s: float) -> None:
        size = len(datagram) - _HEADER
        if not 0 < size <= MAX_PAYLOAD or size & 1:
            self.counts.malformed += 1
            return
        sequence, low, high = DATA_HEADER.unpack_from(datagram)
        offset = low | high << 32
        if offset == self._offset and sequence == self._sequence:
            self._take(sequence, datagram[_HEADER:], time_s)
            if self._early:
                self._drain()
        else:
            self._sort(_Packet(sequence, offset, bytes(datagram[_HEADER:]), time_s))

    def feed_run(self, sequence: int, offset: int, samples: memoryview, time_s: float) -> bool:
        """Take consecutive full packets at once. False if they must be fed one by one."""
        expected = (sequence, offset) == (self._sequence, self._offset)
        if not expected or self._early or sequence <= _REMEMBERED:
            return False
        later = len(samples) // PACKET_BYTES - 1
        self._take(sequence + later, samples, time_s)
        self.counts.packets += later
        return True

    def idle(self, time_s: float) -> None:
        """Call when nothing has arrived for a moment."""
        if self._old and time_s - self._old[-1].time_s > FLUSH_S and self._is_restart(1):
            self._restart()
        self._give_up(time_s)

    def settle(self, time_s: float) -> None:
        """Place every packet that waits for an earlier one."""
        self.idle(time_s + 2 * FLUSH_S)
        if any(packet.time_s >= (self.heard_s or 0) for packet in self._early.values()):
            # The stream's last word may follow a long loss; an older lone packet was a stray.
            self._give_up(time_s + 2 * _WAIT_S, _WINDOW * MAX_PAYLOAD)

    def close(self, time_s: float) -> None:
        """Nothing more will come, so complete the open frame."""
        self.settle(time_s)
        self.cutter.finish_frame()

    def _start_run(self) -> None:
        self._offset, self._sequence = 0, 1
        self._early: dict[int, _Packet] = {}
        self._old: list[_Packet] = []
        self._first: dict[int, bytes] = {}

    def _take(self, sequence: int, payload: memoryview | bytes, time_s: float) -> None:
        heard_s = self.heard_s
        if sequence <= _REMEMBERED:
            self._first[self._offset] = bytes(payload)
        if heard_s is not None and time_s - heard_s > 0.75 * FLUSH_S:
            self.cutter.new_run()
        self.cutter.add(payload, time_s)
        self._offset += len(payload)
        self._sequence = (sequence + 1) & 0xFFFFFFFF
        self.heard_s = time_s if heard_s is None or time_s > heard_s else heard_s
        self.counts.packets += 1
        if self._old:
            self.counts.repeated_or_late += len(self._old)
            self._old.clear()

    def _sort(self, packet: _Packet) -> None:
        ahead, skipped = packet.offset - self._offset, (packet.sequence - self._sequence) % 2**32
        if ahead < 0 < ahead + len(packet.payload) and skipped == 2**32 - 1:
            # The whole of a packet whose beginning came cut short.
            self._take(packet.sequence, packet.payload[-ahead:], packet.time_s)
            self._drain()
        elif ahead >= 0 and skipped <= ahead <= (skipped + 1) * MAX_PAYLOAD:
            self.counts.repeated_or_late += packet.offset in self._early
            self._early.setdefault(packet.offset, packet)
            self._drain()
            self._give_up(packet.time_s)
        elif (
            ahead < 0 <= packet.sequence - 1 <= packet.offset <= (packet.sequence - 1) * MAX_PAYLOAD
        ):
            self._old.append(packet)
            if self._is_restart(2):
                self._restart()
            elif len(self._old) >= _CERTAIN:
                del self._old[0]
                self.counts.repeated_or_late += 1
        else:
            self.counts.malformed += 1

    def _drain(self) -> None:
        while packet := self._early.pop(self._offset, None):
            self._take(packet.sequence, packet.payload, packet.time_s)

    def _give_up(self, time_s: float, lone_bytes: int = _NEAR_BYTES) -> None:
        """Skip gaps that will not be filled. One stray packet alone cannot open a wide one."""
        while self._early:
            oldest_s = next(iter(self._early.values())).time_s
            waited_s = time_s - max(oldest_s, self.heard_s or oldest_s)
            if len(self._early) < _WINDOW and waited_s < _WAIT_S:
                return
            first, *later = sorted(self._early)
            gap = first - self._offset
            followed = bool(later) and later[0] - first <= _NEAR_BYTES
            # The socket's buffer can hide some seconds of an outage.
            since_s = time_s - self.heard_s + 5 if self.heard_s is not None else 5
            possible = gap <= since_s * _WIRE_BYTES_S or (self._join and not self._offset)
            if gap >= 0 and possible and (gap <= lone_bytes or followed):
                self._skip_to(self._early[first])
            elif gap < 0 or not possible or later:
                del self._early[first]
                self.counts.malformed += 1
            else:
                return

    def _skip_to(self, packet: _Packet) -> None:
        if self._join and not self._offset and packet.sequence > _WINDOW:
            number = packet.offset // self.cutter.frame_bytes
            self.cutter.new_run(number)
            self._offset = number * self.cutter.frame_bytes
        self.cutter.skip(packet.offset - self._offset, packet.time_s)
        self._offset = packet.offset
        self._drain()

    def _is_restart(self, witnesses: int) -> bool:
        """Whether the packets behind the stream are a new count, not echoes of the old one."""
        old, first = self._old, self._first
        if sum(first.get(p.offset, p.payload) != p.payload for p in old) >= witnesses:
            return True
        after_pause = old[0].time_s - (self.heard_s or 0) > FLUSH_S / 2
        if after_pause and old[0].sequence <= _CERTAIN and len({p.offset for p in old}) > 1:
            return True
        return len({p.offset for p in old}) >= _CERTAIN and old[0].offset < self._offset / 2

    def _restart(self) -> None:
        first = self._first
        fresh = [n for n, p in enumerate(self._old) if first.get(p.offset, p.payload) != p.payload]
        start = fresh[0] if fresh else 0
        # What came before the first new bytes belongs to the old count, unless it is near zero.
        waiting = [
            p
            for n, p in enumerate(self._old)
            if not fresh or n >= start or (p.offset not in first and p.sequence <= _CERTAIN)
        ]
        self._old = []
        self._give_up(waiting[-1].time_s + 2 * _WAIT_S)
        self.cutter.finish_frame()
        self.cutter.new_run(0)
        self.counts.restarts += 1
        self._start_run()
        for packet in waiting:
            self._sort(packet)
