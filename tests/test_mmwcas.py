import os
import secrets
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmsar.app.capture.cascade import connect_cascade
from mmsar.configs.errors import MmsarError
from mmsar.configs.limits import check_limits
from mmsar.configs.radars import Cascade
from mmsar.configs.rig import load_rig
from mmsar.drivers.emulated_rig import EmulatedRig
from mmsar.drivers.faults import Faults
from mmsar.drivers.mmwcas import commands, messages
from mmsar.drivers.mmwcas.commands import Block, Event
from mmsar.drivers.mmwcas.driver import Mmwcas
from mmsar.drivers.mmwcas.emulated_chip import programmed_chirp
from mmsar.drivers.mmwcas.emulated_disk import DiskRecording
from mmsar.drivers.mmwcas.follower import FrameReader
from mmsar.drivers.mmwcas.index import frame_numbers, numbers_from_arrivals, parse_index
from mmsar.drivers.mmwcas.link import BoardLink
from mmsar.drivers.mmwcas.messages import Kind
from mmsar.drivers.mmwcas.packets import FROM_BOARD, Op, Packet, ProtocolError, take_packet
from mmsar.drivers.mmwcas.shell import Shell
from mmsar.drivers.samples import signed_words, to_frame, to_samples

pytest_plugins = ["twins"]
RIG = load_rig("handheld")


# A reference driver's requests, and a real board's replies.
_LINES = Path(__file__).with_name("cascade_protocol.txt").read_text("utf-8").splitlines()
_BYTES = dict(line.rsplit(": ", 1) for line in _LINES)
REPLIES = {name: data for name, data in _BYTES.items() if data.startswith(messages.FROM_CHIP.hex())}
REQUESTS = {name: data for name, data in _BYTES.items() if name not in REPLIES}


class Overheard(BoardLink):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.sent = set()

    def send(self, packet):
        self.sent.add(packet.encode().hex())
        super().send(packet)


@contextmanager
def booted(faults=None, timeout_s=10):
    with (
        EmulatedRig(RIG, faults) as devices,
        socket.create_connection(("127.0.0.1", devices.board.port)) as tcp,
    ):
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        board = Overheard(tcp, timeout_s)
        radar = Mmwcas(board, settle_s=0)
        radar.connect()
        assert radar.version.startswith("REL_VISION_SDK")
        radar.boot(commands.firmware_chunks(devices.rig.radar.firmware))
        yield radar, board, devices


def test_a_run_sends_every_golden_request():
    """The trace's driver also asks for versions, so its sequence numbers differ from ours."""
    chirp = RIG.chirp.model_copy(update={"frame_period_ms": 50})
    with booted() as (radar, board, devices):
        radar.configure(chirp)
        with pytest.raises(MmsarError, match="refused START_RECORDING"):  # it has no /mnt/ssd
            radar.arm(chirp.model_copy(update={"frame_period_ms": 100}), "/mnt/ssd/scan01")
        radar.arm(chirp, f"{devices.rig.radar.directory}/scan")
        radar.start()
        radar.stop()
    assert (len(REQUESTS), len(REPLIES)) == (28, 9)
    renumbered = set(board.sent)
    for sent in map(bytes.fromhex, board.sent):
        if sent[18:22] == messages.TO_CHIP:
            message, selection = messages.parse(sent[18:-2]), sent[12]
            for sequence in range(16):
                data = messages.command(*next(iter(message.blocks.items())), sequence).encode()
                renumbered.add(Packet(Op.SPI_WRITE, selection, data, 0x10).encode().hex())
    assert [name for name, data in REQUESTS.items() if data not in renumbered] == []


def test_every_real_reply_parses_and_encodes_again():
    parsed = {name: messages.parse(bytes.fromhex(data)) for name, data in REPLIES.items()}
    assert {name: message.encode().hex() for name, message in parsed.items()} == REPLIES
    events = [
        number
        for message in parsed.values()
        if message.kind == Kind.EVENT
        for number in message.blocks
    ]
    assert sorted(events) == sorted(Event)
    accepted = parsed["channels accepted, s 8"]
    assert accepted.kind == Kind.RESPONSE
    assert (accepted.id, accepted.sequence) == (Block.CHANNELS // 32, 8)
    assert tuple(parsed["control version, s 5"].blocks[0x40E0][3:7]) == (2, 2, 1, 7)


@given(st.sampled_from(commands.RF_SET_UP), st.integers(0, 400), st.integers(0, 60))
def test_a_damaged_message_is_never_accepted(command, bit, cut):
    data = bytearray(messages.command(*command, sequence=5).encode())
    with pytest.raises(ProtocolError):
        messages.parse(bytes(data[: cut % len(data)]))
    data[bit // 8 % len(data)] ^= 1 << bit % 8
    with pytest.raises(ProtocolError):
        messages.parse(bytes(data))


@given(st.lists(st.binary(max_size=300), max_size=5), st.integers(1, 40))
def test_packets_survive_any_cutting_of_the_stream(payloads, piece):
    packets = [Packet(Op.SPI_DATA, 2, payload) for payload in payloads]
    wire, stream, found = b"".join(packet.encode(FROM_BOARD) for packet in packets), bytearray(), []
    for at in range(0, len(wire), piece):
        stream += wire[at : at + piece]
        found += iter(lambda: take_packet(stream), None)  # noqa: B023
    assert found == packets


def test_the_firmware_is_cut_as_on_a_recorded_board(tmp_path):
    (tmp_path / "image.bin").write_bytes(
        (b"MSTR" + bytes(16) + struct.pack("<I", 7936)).ljust(7940, b"x")
    )
    chunks = commands.firmware_chunks(tmp_path / "image.bin")
    assert (len(chunks), len(chunks[0]), len(chunks[-1])) == (35, 232, 56)
    (tmp_path / "image.bin").write_bytes(b"<html>" * 99)
    with pytest.raises(MmsarError, match="MMWAVE-DFP"):
        commands.firmware_chunks(tmp_path / "image.bin")


def test_damaged_and_lost_spi_messages_are_resent():
    with booted(Faults(spi_error_every=41), timeout_s=1.5) as (radar, _, devices):
        radar.configure(RIG.chirp)
        told = programmed_chirp(list(devices.board.chips.values()))
    assert told.transmitters == RIG.chirp.transmitters
    assert told.frequency_hz[[0, -1]] == pytest.approx([77.2309e9, 78.4574e9], abs=1e5)


def test_a_chips_refusals_and_faults_are_put_in_words():
    with booted() as (radar, _, devices):
        with pytest.raises(MmsarError, match="error 22: no frame is defined"):
            radar.start()
        with pytest.raises(MmsarError, match="master chip refused PROFILE with error 41: sampling"):
            radar.configure(RIG.chirp.model_copy(update={"ramp_end_us": 30}))
        devices.board.chips[1].event(0x1010)
        with pytest.raises(MmsarError, match="analog fault"):
            radar.configure(RIG.chirp)


@pytest.mark.parametrize("master_dies", [False, True])
def test_slaves_stop_before_the_master_and_the_recording_always_ends(master_dies, caplog):
    chirp = RIG.chirp.model_copy(update={"frame_period_ms": 200})
    caplog.set_level("DEBUG", "mmsar")
    with booted() as (radar, board, devices):
        radar.configure(chirp)
        radar.arm(chirp, folder := f"{devices.rig.radar.directory}/scan")
        radar.start()
        if master_dies:  # so no slave gets the pulse that would end it
            devices.board.chips[1].running, board.timeout_s = False, 1.5
            with pytest.raises(MmsarError, match="slave3 chip never reported FRAMES_ENDED"):
                radar.stop()
        else:
            radar.stop()
            assert not any(chip.running for chip in devices.board.chips.values())
        assert devices.board._recording is None
        assert Path(folder).is_dir()
    assert "slave3 <- START_STOP" in caplog.text
    assert "board <- STOP_RECORDING" in caplog.text


def test_the_limits_and_the_free_space_are_checked_first():
    check_limits(RIG)
    with pytest.raises(MmsarError, match="frame_period_ms 40 to"):
        check_limits(RIG.model_copy(update={"chirp": RIG.chirp.model_copy(update={"loops": 4})}))
    with EmulatedRig(RIG) as devices:
        greedy = devices.rig.radar.model_copy(update={"min_free_gib": 1e9})
        with pytest.raises(MmsarError, match="GiB free"), connect_cascade(greedy, RIG.chirp, bool):
            pass
        assert not devices.board.chips[1].powered


def test_the_array_is_a_line_of_86_with_three_raised_rows():
    centres = np.add(*RIG.antennas.channels_m(RIG.chirp)) / 2 / 0.9759e-3
    assert set(np.rint(centres[:144, 1] - centres[:144, 1].min())) == set(range(86))
    assert centres[0, 0] - centres[[143, 144, 160, 176], 0] == pytest.approx([0, 1, 4, 6], abs=1e-3)


def test_samples_lie_chip_by_chip_with_receivers_interleaved():
    chirp = RIG.chirp.model_copy(update={"samples": 4, "loops": 2})
    stored = np.arange(chirp.frame_bytes // 2, dtype="<i2").reshape(4, 2, 12, 4, 4, 2)
    words = signed_words(stored.tobytes(), chirp)
    chip, loop, number, sample, receiver = 2, 1, 7, 3, 1
    value = to_samples(words, chirp)[12 * loop + number, 4 * chip + receiver, sample]
    assert value == complex(*stored[chip, loop, number, sample, receiver])
    assert to_frame(words, chirp) == stored.tobytes()


@pytest.mark.parametrize("chip", ["master", "slave1", "slave2", "slave3"])
def test_recorded_index_files(sample, chip):
    data = sample(f"cascade/{chip}_0000_idx.bin").read_bytes()
    entries = parse_index(data)
    assert entries["time_us"][0] == 353878446
    assert entries["offset"].tolist() == [n * 3145728 for n in range(8)]
    assert frame_numbers(entries["time_us"], 0.1).tolist() == list(
        range(8)
    )  # the last is 25 ms late
    with pytest.raises(MmsarError, match="cut short"):
        parse_index(data[:-1])


def test_a_stall_is_not_a_drop_and_clock_drift_is_neither():
    numbers = np.delete(np.arange(50_000), [300, *range(900, 910)])
    time_s = numbers * 0.02 * 1.00005 + np.random.default_rng(0).uniform(0, 0.003, len(numbers))
    time_s[500:530] = time_s[530]
    assert np.array_equal(numbers_from_arrivals(time_s, 0.02, settled=15), numbers)


def test_a_busy_computer_shows_no_drop_while_it_is_behind_and_a_drop_shows_soon():
    time_s = np.arange(300) * 0.02
    time_s[100:180] += 0.004 * np.arange(80)
    time_s = np.maximum.accumulate(time_s) + 0.2 * (np.arange(300) >= 250)
    for count in range(1, 251):
        assert numbers_from_arrivals(time_s[:count], 0.02, settled=15)[-1] == count - 1
    assert numbers_from_arrivals(time_s[:265], 0.02, settled=15)[-1] == 274


@pytest.fixture
def dropbear(tmp_path, eventually):
    """Debian's server on loopback, with one made-up user who has no password, as on the board."""
    server, wrapper = shutil.which("dropbear"), list(Path("/usr/lib").glob("*/libnss_wrapper.so"))
    if not server or not wrapper:
        pytest.skip("needs Debian's dropbear-bin and libnss-wrapper")
    user = f"u{secrets.token_hex(8)}"
    (tmp_path / "passwd").write_text(f"{user}::{os.getuid()}:{os.getgid()}::{tmp_path}:/bin/sh\n")
    (tmp_path / "group").write_text(f"{user}:x:{os.getgid()}:\n")
    subprocess.run(
        ["dropbearkey", "-t", "rsa", "-f", tmp_path / "key"], check=True, capture_output=True
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    names = {f"NSS_WRAPPER_{name.upper()}": str(tmp_path / name) for name in ("passwd", "group")}
    command = [server, "-F", "-E", "-B", "-r", tmp_path / "key", "-P", tmp_path / "pid"]
    command += ["-p", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, env=names | {"LD_PRELOAD": str(wrapper[0])}) as process:

        def listening():
            with socket.socket() as knock:
                return not knock.connect_ex(("127.0.0.1", port))

        eventually(listening)
        yield {"address": "127.0.0.1", "ssh_port": port, "user": user}
        process.terminate()


def board_python():
    """The board has 2.7, so use that where there is one."""
    found = os.environ.get("MMSAR_TEST_PYTHON2") or shutil.which("python2.7")
    return (
        found
        if found and not subprocess.run([found, "-c", ""], capture_output=True).returncode
        else sys.executable
    )


def test_frames_and_index_come_through_a_real_dropbear(dropbear, eventually, tmp_path):
    root = tmp_path / "it's $(touch pwned) `here`"
    root.mkdir()
    sent, frames = [np.random.default_rng(n).bytes(4 * 8192) for n in range(520)], []
    with Shell(Cascade(**dropbear, python=board_python(), directory=str(root))) as shell:
        assert shell.free_bytes() == pytest.approx(shutil.disk_usage(root).free, rel=0.1)
        with shell.follow(f"{root}/scan", 8192) as tcp:
            follower = FrameReader(tcp, 4 * 8192, frames.append, None)
            follower.start()
            recording = DiskRecording(root / "scan", 2048, 2)
            recording.append(sent[0], 0)
            eventually(lambda: frames)
            for number, frame in enumerate(sent[1:], start=1):
                recording.append(frame, number * 0.02)
            recording.close()
            follower.finish()
            follower.join()
        assert frame_numbers(shell.finish(f"{root}/scan", 8192)["time_us"], 0.02).tolist() == list(
            range(520)
        )
    assert follower.error is None
    assert [bytes(frame.data) for frame in frames] == sent
    assert (root / "scan/slave3_0001_data.bin").read_bytes() == b"".join(
        f[-8192:] for f in sent[512:]
    )
    assert not (tmp_path / "pwned").exists()
