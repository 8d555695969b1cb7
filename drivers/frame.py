"""What every radar's driver delivers."""

from dataclasses import dataclass, field


@dataclass
class Frame:
    data: bytearray  # lost bytes are zero
    run: int  # frames of one run are a whole number of periods apart
    number: int  # since the device's count started
    time_s: float  # when its first bytes arrived
    gaps: list[tuple[int, int]] = field(default_factory=list)  # first byte and length

    @property
    def lost_bytes(self) -> int:
        return sum(length for _, length in self.gaps)
