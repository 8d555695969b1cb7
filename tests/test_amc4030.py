import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig_checks import AMC4030

from mmsar.app.capture.rails import open_rail
from mmsar.configs.movers import Rail
from mmsar.drivers.amc4030 import protocol
from mmsar.drivers.amc4030.emulator import Amc4030Emulator
from mmsar.drivers.amc4030.protocol import Command, Flag
from mmsar.drivers.errors import RailError


def connected(board):
    return open_rail(Rail(length_mm=100, speed_mm_s=50, port=board.url, **AMC4030))


def test_frames_are_those_of_the_published_clients():
    assert protocol.frame(Command.STATUS).hex(" ") == "05 00 03 01 f7"
    assert protocol.frame(Command.HOME, b"\x01").hex(" ") == "06 00 05 01 01 f3"
    assert protocol.frame(Command.STOP_ALL).hex(" ") == "05 00 07 01 f3"
    move = protocol.frame(Command.MOVE, protocol.MOVE.pack(0, 100, 20))
    assert move.hex(" ") == "0e 00 04 01 00 00 00 c8 42 00 00 a0 41 02"
    assert protocol.find_reply(bytes.fromhex("06 00 04 01 00 f5"), Command.MOVE) == (0, b"")


def test_a_status_is_read_by_its_offsets():
    payload = bytearray(56)
    payload[0], payload[4], payload[32] = 0b10100, 0b011, 7
    payload[12:16] = (-1_250_000).to_bytes(4, "little", signed=True)
    status = protocol.parse_status(bytes(payload))
    assert (status.flags, status.homed, status.alarm) == (Flag.MOVING | Flag.ALARM, 3, 7)
    assert status.position_mm == (0, -12.5, 0)
    assert protocol.parse_status(bytes(384) + payload) is None


@given(st.binary(max_size=80), st.binary(max_size=60), st.integers(0, 99), st.integers(1, 255))
def test_a_reply_is_found_in_noise_and_a_damaged_one_is_not(noise, payload, place, flip):
    reply = bytearray(protocol.frame(Command.STATUS, b"\0" + payload))
    assert protocol.find_reply(noise + reply + noise, Command.STATUS) == (0, payload)
    reply[place % len(reply)] ^= flip
    assert protocol.find_reply(bytes(reply), Command.STATUS) != (0, payload)


def test_a_move_whose_reply_is_lost_is_not_sent_again():
    with Amc4030Emulator() as board, connected(board) as controller:
        send = board.send
        board.send = lambda text: None if text[2] == "\x04" else send(text)
        with pytest.raises(RailError, match="does not answer"):
            controller.move("x", 5, 100)
        assert board.carriage.position_at(time.perf_counter())[0] == pytest.approx(5, abs=0.01)
