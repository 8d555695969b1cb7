"""The AMC4030's binary frames, without I/O. No vendor specification is public."""

import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag

MOVE = struct.Struct("<Bff")  # axis; signed distance in mm; speed in mm/s
# Flags, homed axes, ID, firmware, three positions, three speeds, alarm code, inputs, outputs.
STATUS = struct.Struct("<IBBH3i3IIHH16x")
SCALE = 100_000  # of positions and speeds
_HEAD = struct.Struct("<HH")  # length of the whole frame; command
_LONGEST = 1024


class Command(IntEnum):
    STATUS = 0x0103
    MOVE = 0x0104
    HOME = 0x0105
    STOP_ALL = 0x0107


class Flag(IntFlag):
    PAUSED = 1
    RUNNING_PROGRAM = 2
    MOVING = 4
    HOMING = 8
    ALARM = 16


@dataclass(frozen=True)
class Status:
    flags: Flag
    homed: int  # a bit an axis
    firmware: int
    position_mm: tuple[float, ...]
    alarm: int


def frame(command: int, body: bytes = b"") -> bytes:
    """A reply's body begins with its result, which is 0 for success."""
    head = _HEAD.pack(_HEAD.size + len(body) + 1, command) + body
    return head + bytes([-sum(head) % 256])


def find_reply(received: bytes, command: int) -> tuple[int, bytes] | None:
    """The result and payload of the first sound reply to this command, among any noise."""
    code, at = struct.pack("<H", command), 1
    while (at := received.find(code, at + 1)) >= 0:
        length = _HEAD.unpack_from(received, at - 2)[0]
        found = received[at - 2 : at - 2 + min(length, _LONGEST)]
        if len(found) == length > _HEAD.size + 1 and not sum(found) % 256:
            return found[_HEAD.size], found[_HEAD.size + 1 : -1]
    return None


def parse_status(payload: bytes) -> Status | None:
    """None for the other layouts that are said to exist."""
    if len(payload) != STATUS.size:
        return None
    flags, homed, _, firmware, *values = STATUS.unpack(payload)
    return Status(Flag(flags), homed, firmware, tuple(v / SCALE for v in values[:3]), values[6])
