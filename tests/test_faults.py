"""The table of docs/faults.md: each fault strikes `mmsar capture` while it scans on emulators."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import psutil
import pytest
from conftest import MMSAR
from rig_checks import AMC4030, frames_in, pointed_at, posix, shipped_with

from mmsar.app.capture.job import Job
from mmsar.app.capture.process import CaptureProcess
from mmsar.app.session.placing import passes
from mmsar.app.session.reader import Session
from mmsar.configs.rig import load_rig
from mmsar.drivers.dca1000 import protocol
from mmsar.drivers.dca1000.protocol import Command, Status
from mmsar.drivers.emulated_rig import EmulatedRig

pytestmark = posix
SLOW = {"length_mm": 900, "speed_mm_s": 10}
RIGS = {
    "grbl": ("rail", {"mover": SLOW, "chirp": {"frame_period_ms": 10}}),
    "amc4030": ("rail", {"mover": SLOW | AMC4030, "chirp": {"frame_period_ms": 10}}),
    "hand": ("handheld", {"mover": {"duration_s": 90}, "chirp": {"samples": 64}}),
}
# Every process of the command imports this. A file beside it turns a fault of the host on.
HOST = """
import os, pathlib, shutil, time
from mmsar.app.session import writer

on = lambda name: (pathlib.Path(__file__).parent / name).exists()
wall, usage, write = time.time, shutil.disk_usage, writer.SessionWriter._write
time.time = lambda: wall() - 3600 * on("clock")
shutil.disk_usage = lambda path: usage(path)._replace(free=1) if on("filling") else usage(path)
writer.BACKLOG_BYTES = 200 * 8192 if os.environ["RIG"] == "rail" else writer.BACKLOG_BYTES

def stalling(self, *arguments):
    while on("stall"):
        time.sleep(0.01)
    write(self, *arguments)

writer.SessionWriter._write = stalling
"""


class Scan:
    """`mmsar capture` on emulators that the test holds."""

    def __init__(self, emulators, name, folder, eventually):
        self.emulators, self.folder, self.eventually = emulators, folder, eventually
        self.out = folder / "scan"
        (folder / "sitecustomize.py").write_text(HOST)
        path = os.pathsep.join([str(folder), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
        self.process = psutil.Popen(
            [*MMSAR, "capture", pointed_at(emulators, folder / "live.yaml"), "--out", self.out],
            env=os.environ | {"PYTHONPATH": path.rstrip(os.pathsep), "RIG": name},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def go_on(self, frames=30):
        wanted = frames_in(self.out) + frames
        self.eventually(lambda: frames_in(self.out) >= wanted or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.stderr.read()

    def child(self):
        def find():
            return [p for p in self.process.children() if "spawn_main" in " ".join(p.cmdline())]

        self.eventually(find)
        return find()[0]

    def rail_moves(self):
        return hasattr(self.emulators, "rail") and self.emulators.rail.carriage.moving(
            time.perf_counter()
        )


@dataclass(frozen=True)
class Fault:
    strike: Callable[[Scan], object]
    words: str | None  # of the one message; None if the scan goes on, or is asked to end
    rig: str = "grbl"
    cut_off: str = ""  # the device that no order can reach afterwards


def unplugged(device):
    return lambda scan: getattr(scan.emulators, device).unplug()


def silent(device):
    return lambda scan: setattr(getattr(scan.emulators, device), "silent", True)


def survived(*strikes, ending=signal.SIGINT):
    """Faults after which the scan goes on share one scan, which a signal ends."""

    def strike(scan):
        for each in strikes:
            each(scan)
            scan.go_on()
        scan.process.send_signal(ending)

    return strike


def garbage(*devices):
    def strike(scan):
        rng = random.Random(0)
        for _ in range(10):
            for device in devices:
                getattr(scan.emulators, device).send(rng.randbytes(300).decode("latin-1"))
            time.sleep(0.03)

    return strike


def false_datagrams(scan):
    """Noise from the card's address; and from another, a status and samples that look right."""
    card, rng = scan.emulators.rig.radar.card, random.Random(0)
    bound = {entry.laddr for entry in scan.child().net_connections("udp")}
    assert bound == {("127.0.0.1", card.reply_port), ("127.0.0.1", card.data_port)}
    with (
        socket.socket(type=socket.SOCK_DGRAM) as own,
        socket.socket(type=socket.SOCK_DGRAM) as other,
    ):
        other.bind(("127.0.0.2", 0))
        next_packet = frames_in(scan.out) * 8192 // 1456
        for n in range(next_packet, next_packet + 100):
            for address in bound:
                own.sendto(rng.randbytes(rng.choice([8, 1466, rng.randrange(3000)])), address)
                other.sendto(protocol.reply(Command.STATUS, Status.DDR_FULL), address)
                other.sendto(protocol.data_packet(n + 1, n * 1456, b"\x7f" * 1456), address)
            time.sleep(0.002)
    scan.go_on()
    session = Session(scan.out)
    assert b"\x7f" * 16 not in session.raw(0, session.frames)


def full_disk(scan):
    """The system cuts a write short, and refuses the next."""
    size = (frames_in(scan.out) + 50) * 8192 + 100
    scan.child().rlimit(psutil.RLIMIT_FSIZE, (size, size))


def stalled_disk(scan):
    (scan.folder / "stall").touch()
    scan.eventually(lambda: not scan.rail_moves())  # while the disk still hangs
    (scan.folder / "stall").unlink()


def clock_step(scan):
    (scan.folder / "clock").touch()
    scan.go_on()
    session = Session(scan.out)
    for times_s in (session.index["time_s"], session.poses["time_s"], session.rail["sent_s"]):
        assert np.abs(np.diff(times_s)).max(initial=0) < 60


def dead_radar(scan):
    scan.emulators.radar.silent = True
    scan.emulators.radar.reset()


FAULTS = {
    "garbage, false datagrams, clock step, Ctrl-C": Fault(
        survived(garbage("radar", "rail"), false_datagrams, clock_step), None
    ),
    "amc4030 garbage, SIGTERM": Fault(
        survived(garbage("rail"), ending=signal.SIGTERM), None, "amc4030"
    ),
    "tracker garbage, clock step": Fault(survived(garbage("tracker"), clock_step), None, "hand"),
    "full disk": Fault(full_disk, "Cannot write to"),
    "filling disk": Fault(lambda scan: (scan.folder / "filling").touch(), "nearly full"),
    "slow disk": Fault(stalled_disk, "too slow"),
    "radar unplugged": Fault(unplugged("radar"), "Lost the radar", cut_off="radar"),
    "radar silent": Fault(dead_radar, "Check the radar's power"),
    "card silent": Fault(silent("card"), "DCA1000 does not answer", cut_off="card"),
    "card overflow": Fault(lambda scan: scan.emulators.card.report(Status.DDR_FULL), "overflowed"),
    "cascade unplugged": Fault(unplugged("board"), "cascade's control", "hand", "board"),
    "cascade silent": Fault(
        lambda scan: setattr(scan.emulators.board, "capture", lambda *_: None), "No frames", "hand"
    ),
    "tracker unplugged": Fault(unplugged("tracker"), "No poses from the tracker", "hand"),
    "tracker silent": Fault(silent("tracker"), "stopped sending poses", "hand"),
    "cascade garbage": Fault(garbage("board"), "cascade's control", "hand", "board"),
}
for model in ("grbl", "amc4030"):
    FAULTS |= {
        f"{model} unplugged": Fault(unplugged("rail"), "Lost the rail", model, "rail"),
        f"{model} silent": Fault(silent("rail"), "does not answer", model, "rail"),
        f"{model} limit switch": Fault(
            lambda scan: scan.emulators.rail.hit_limit_switch(), "limit switch", model
        ),
    }


@pytest.fixture
def start(tmp_path, eventually, request):
    def begin(rig):
        name, sections = RIGS[rig]
        emulators = EmulatedRig(load_rig(shipped_with(name, tmp_path / "rig.yaml", **sections)))
        request.addfinalizer(emulators.__enter__().__exit__)
        scan = Scan(emulators, name, tmp_path, eventually)
        request.addfinalizer(lambda: scan.process.poll() is None and scan.process.kill())
        return scan

    return begin


def finish(scan, cut_off=""):
    """The message. The pipe closes only when the last of the command's processes has gone."""
    message = scan.process.communicate(timeout=120)[1]
    emulators = scan.emulators
    assert cut_off == "rail" or not scan.rail_moves()
    for device in ("radar", "board"):
        assert cut_off == device or not getattr(getattr(emulators, device, None), "running", False)
    return message


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault(start, fault):
    scan = start(fault.rig)
    scan.go_on()
    saved = frames_in(scan.out)
    fault.strike(scan)
    message = finish(scan, fault.cut_off)
    session = Session(scan.out)
    assert session.frames >= saved
    assert len(session.raw(0, session.frames)) == session.frames * session.rig.chirp.frame_bytes
    assert fault.rig == "hand" or fault.cut_off == "card" or not scan.emulators.card.recording
    if fault.words:
        assert scan.process.returncode == 1
        assert fault.words in message and len(message.splitlines()) == 1
        assert fault.words in session.ending["outcome"]
    else:
        assert (scan.process.returncode, message, session.lost_bytes) == (0, "", 0)
        assert session.outcome == "The scan was stopped before its end."


@pytest.mark.parametrize("victim", ["command", "capture process"])
@pytest.mark.parametrize("seed", range(4))
def test_kill_9_at_a_random_moment(start, victim, seed):
    """While the devices are opened, homed and started; or once frames come."""
    scan = start(["grbl", "amc4030"][seed % 2])
    child = scan.child()
    scan.eventually(lambda: scan.emulators.radar.lines)
    if seed >= 2:
        scan.go_on()
    time.sleep(random.Random(f"{victim}{seed}").uniform(0, 1.2))
    saved = frames_in(scan.out)
    (scan.process if victim == "command" else child).kill()
    message = finish(scan)
    assert "was killed" in message if victim != "command" else message == ""
    assert frames_in(scan.out) >= saved
    if saved:
        session = Session(scan.out)
        assert all(track.frames.max() < session.frames for track in passes(session))
        assert (session.ending is None) == (victim != "command")


def test_the_last_health_names_the_device_that_failed(tmp_path, eventually):
    with EmulatedRig(
        load_rig(shipped_with("rail", tmp_path / "rig.yaml", mover=SLOW))
    ) as emulators:
        capture = CaptureProcess(Job(emulators.rig, tmp_path / "scan"))
        capture.start()
        eventually(lambda: capture.health.progress)
        assert set(capture.health.devices.values()) == {"ok"}
        emulators.rail.unplug()
        capture.wait()
    assert capture.health.devices == {"radar": "ok", "card": "ok", "rail": "failed"}
    assert 0 < capture.health.progress < 1
