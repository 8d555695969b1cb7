"""The DCA1000's datagrams, without I/O (TI's user guide SPRUIJ4A, section 5)."""

import struct
from enum import IntEnum, IntFlag

from mmsar.configs.chirp import ADC_BITS, Chirp

DATA_HEADER = struct.Struct("<IIH")  # sequence number; byte count, low 32 and high 16 bits
MAX_PAYLOAD = 1462
FLUSH_S = 2.0  # the card holds an unfilled packet back this long
_START, _END = b"\x5a\xa5", b"\xaa\xee"
_WORDS = struct.Struct("<HH")


class Command(IntEnum):
    RESET_FPGA = 0x01
    RESET_RADAR = 0x02
    CONFIGURE_FPGA = 0x03
    WRITE_EEPROM = 0x04
    START = 0x05
    STOP = 0x06
    ALIVE = 0x09
    STATUS = 0x0A
    CONFIGURE_PACKETS = 0x0B
    VERSION = 0x0E


class Status(IntFlag):
    NO_LVDS_DATA = 1 << 0
    NO_HEADER = 1 << 1
    EEPROM_FAILURE = 1 << 2
    MODE_FAILURE = 1 << 6
    DDR_FULL = 1 << 7
    RECORD_COMPLETE = 1 << 8
    LVDS_BUFFER_FULL = 1 << 9


def request(command: int, payload: bytes = b"") -> bytes:
    return _START + _WORDS.pack(command, len(payload)) + payload + _END


def reply(command: int, status: int = 0) -> bytes:
    return _START + _WORDS.pack(command, status) + _END


def parse_request(datagram: bytes) -> tuple[int, bytes] | None:
    words = parse_reply(datagram[:6] + datagram[6:][-2:])
    return (words[0], datagram[6:-2]) if words and words[1] == len(datagram) - 8 else None


def parse_reply(datagram: bytes) -> tuple[int, int] | None:
    """Command and status, or None for anything else."""
    if len(datagram) != 8 or datagram[:2] != _START or datagram[6:] != _END:
        return None
    command, status = _WORDS.unpack_from(datagram, 2)
    return command, status


def fpga_settings(chirp: Chirp) -> bytes:
    """Raw samples, captured to Ethernet, with the usual 30 s timer."""
    return bytes([1, 1 if chirp.lanes == 4 else 2, 1, 2, ADC_BITS.index(chirp.adc_bits) + 1, 30])


def packet_settings(delay_us: float) -> bytes:
    return struct.pack("<HHH", 1470, round(delay_us * 125), 0)


def version(status: int) -> str:
    return f"{status & 0x7F}.{status >> 7 & 0x7F}"


def data_packet(sequence: int, offset: int, payload: bytes | memoryview) -> bytes:
    return DATA_HEADER.pack(sequence & 0xFFFFFFFF, offset & 0xFFFFFFFF, offset >> 32) + payload
