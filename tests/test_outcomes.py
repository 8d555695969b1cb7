"""A recording is `complete` only if it is. The real drivers run here, beside their emulators."""

import ctypes
import errno
import json
import shutil
import signal
import socket
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from rig_checks import frames_in, shipped_with

from mmsar.app.calibrating import measure_rows
from mmsar.app.capture import frame_clock
from mmsar.app.capture.acquire import acquire
from mmsar.app.capture.frame_clock import FrameClock
from mmsar.app.capture.job import Job
from mmsar.app.capture.log import unstarted_log
from mmsar.app.capture.recorder import CaptureSummary, Recorder
from mmsar.app.cli import main
from mmsar.app.console import outlast_console
from mmsar.app.session.lock import locked
from mmsar.app.session.placing import passes
from mmsar.app.session.reader import Session
from mmsar.app.session.resuming import resume_state
from mmsar.app.session.writer import SessionWriter
from mmsar.configs.calibration import Calibration
from mmsar.configs.errors import MmsarError
from mmsar.configs.rig import load_rig
from mmsar.drivers.dca1000.driver import Dca1000
from mmsar.drivers.emulated_rig import EmulatedRig
from mmsar.drivers.errors import CardError
from mmsar.drivers.faults import Faults
from mmsar.drivers.frame import Frame

SHORT = {"length_mm": 60, "speed_mm_s": 150}
RAIL = load_rig("rail")


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(frame_clock, "_PATIENCE_S", 1)


@pytest.fixture
def rig(tmp_path):
    return lambda name, **parts: load_rig(shipped_with(name, tmp_path / "rig.yaml", **parts))


def record(emulators, out, cancelled=lambda: False, **job):
    acquire(Job(emulators.rig, out, **job), cancelled, lambda _: None)
    return Session(out)


def test_a_raster_whose_samples_stop_fails_and_resumes(rig, tmp_path):
    raster, out = rig("raster", mover=SHORT | {"rows": 2}), tmp_path / "scan"
    with EmulatedRig(raster, Faults(samples_stop_at=25)) as emulators:
        with pytest.raises(MmsarError, match="ribbon"):
            record(emulators, out)
        assert emulators.rail.carriage.position_at(time.perf_counter())[1] == pytest.approx(-990)
    assert "ribbon" in Session(out).outcome
    assert resume_state(out, raster, "hardware").rows == 0
    log = (out / "devices.log").read_text()
    assert all(words in log for words in ("sensorStart", "$H", "MPos", "Traceback"))


def test_a_row_with_a_pause_in_its_samples_is_scanned_again(rig, tmp_path):
    with EmulatedRig(rig("raster", mover=SHORT | {"rows": 2})) as emulators:
        capture, seen = emulators.card.capture, iter(range(10**6))
        moving = emulators.rail.carriage.moving
        emulators.card.capture = lambda lvds: (
            (moving(time.perf_counter()) and 10 <= next(seen) < 25) or capture(lvds)
        )
        session = record(emulators, tmp_path / "scan")
    assert session.outcome == "complete"
    assert "Row 1 lacks 15 frames, and is scanned again." in session.notices
    assert len(passes(session)) == 2
    # The repeated row is timed by its own frames, not by those before the pause.
    assert session.index["run"][passes(session)[0].frames].min() > 0


def test_a_scan_that_is_stopped_says_so_and_strands_a_rail_that_does_not_home(rig, tmp_path):
    with EmulatedRig(rig("rail", mover={"home": False, "speed_mm_s": 20})) as emulators:
        where = emulators.rail.carriage.position_at
        session = record(emulators, tmp_path / "a", lambda: where(time.perf_counter())[0] > 2)
        assert session.outcome == "The scan was stopped before its end."
        with pytest.raises(MmsarError, match=r"left the carriage [\d.]+ mm along x"):
            record(emulators, tmp_path / "b")
        assert "left the carriage" in unstarted_log().read_text()
        (live := tmp_path / "live.yaml").write_text(
            emulators.rig.model_dump_json(exclude_none=True)
        )
        assert main(["move", str(live)]) == 0
        assert record(emulators, tmp_path / "b", frames=5).outcome == "complete"
        assert where(time.perf_counter())[0] == pytest.approx(0, abs=0.02)


def test_a_device_that_fails_as_it_is_stopped_spoils_the_outcome(rig_file, tmp_path, monkeypatch):
    stop = Dca1000.stop

    def unanswered(card):
        if frames_in(tmp_path / "scan"):
            raise CardError("The card does not answer.")
        stop(card)

    monkeypatch.setattr(Dca1000, "stop", unanswered)
    stepped = load_rig(rig_file(mover={"model": "steps"}))
    with EmulatedRig(stepped) as emulators, pytest.raises(CardError):
        record(emulators, tmp_path / "scan", frames=3)
    assert Session(tmp_path / "scan").outcome == "The card does not answer."


@pytest.mark.parametrize(
    ("arrival", "lossless", "missing"),
    [
        (lambda n: n, False, 0),
        (lambda n: max(n, 60 + n / 3) if n > 20 else n, False, 0),
        (lambda n: n + 4 * (n > 20), False, 4),
        (lambda n: 2 * n, False, 25),
        (lambda n: 2 * n, True, 0),
    ],
    ids=["prompt", "late, then catching up", "four missing", "half missing", "a slow emulator"],
)
def test_late_frames_are_told_from_missing_ones(monkeypatch, arrival, lossless, missing):
    now = SimpleNamespace(s=0.0, frames=0)

    def sleep(seconds):
        now.s += seconds
        while (time_s := arrival(now.frames) * 0.05) <= now.s:
            clock.count(Frame(bytearray(8), 0, now.frames, time_s))
            now.frames += 1

    monkeypatch.setattr(
        frame_clock, "time", SimpleNamespace(perf_counter=lambda: now.s, sleep=sleep)
    )
    clock = FrameClock(0.05, lossless)
    sleep(2.48)

    def wait():
        assert (yield from clock.await_frames()) == missing

    list(wait())
    assert missing or now.frames >= 50


def closed(out, job, times_s, gaps=(), numbers=None):
    """The outcome of a recording of these frames."""
    source = SimpleNamespace(error=None, conclude=lambda: CaptureSummary(numbers=numbers))
    source.start = source.finish = source.join = lambda: None
    recorder = Recorder(
        Job(RAIL, out, **job), lambda deliver: setattr(source, "deliver", deliver) or source
    )
    now_s = time.perf_counter()
    try:
        with recorder:
            for n, time_s in enumerate(times_s):
                source.deliver(Frame(bytearray(8192), 0, n, now_s + time_s, list(gaps)))
    except MmsarError as error:
        assert Session(out).outcome == str(error)
    return Session(out).outcome


@pytest.mark.parametrize(
    ("job", "times_s", "more", "words"),
    [
        ({"frames": 30}, np.arange(30) * 0.05, {}, "complete"),
        ({"frames": 30}, np.arange(30) * 0.1, {}, "29 frames are missing"),
        ({"frames": 30, "source": "listen"}, np.arange(30) * 0.1, {}, "complete"),
        ({"frames": 30, "source": "listen"}, np.arange(9) * 0.05, {}, "stopped before its end"),
        ({"source": "listen"}, [], {}, "No frame"),
        ({"source": "listen"}, [0, 0.05], {"gaps": [(0, 2048)]}, "25 % of the samples"),
        ({}, np.arange(30) * 0.05, {"numbers": 2 * np.arange(30)}, "29 frames are missing"),
    ],
)
def test_the_outcome_counts_the_frames(tmp_path, job, times_s, more, words):
    assert words in closed(tmp_path / "scan", job, times_s, **more)


def test_info_gives_the_outcome_and_the_waveform(tmp_path, capsys):
    closed(out := tmp_path / "scan", {}, np.arange(4) * 0.05)
    with (out / "frames.bin").open("r+b") as file:
        file.truncate(8192)
    assert main(["info", str(out), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert "cut short" in facts["outcome"]
    keys = ("frames", "lost_bytes", "start_ghz", "slope_mhz_us", "samples", "sample_rate_ksps")
    assert [facts[key] for key in keys] == pytest.approx([1, 0, 77, 63.729, 256, 5120], abs=1e-3)


def test_a_second_writer_is_refused_before_it_touches_a_device(rig, tmp_path):
    out = tmp_path / "scan"
    with socket.create_server(("127.0.0.1", 0)) as port:
        url = f"socket://127.0.0.1:{port.getsockname()[1]}"
        card = {"address": "127.0.0.1", "host": "127.0.0.1"}
        raster = rig("raster", radar={"port": url, "card": card}, mover={"port": url})
        writer = SessionWriter(out, raster, "hardware")

        def resume():
            with pytest.raises(MmsarError, match="Another mmsar is recording"):
                acquire(Job(raster, out, resume=True), lambda: False, lambda _: None)

        resume()
        writer.close({})
        with locked(out):
            resume()
        port.setblocking(False)
        with pytest.raises(BlockingIOError):
            port.accept()


def test_a_start_on_a_full_disk_leaves_the_name_free(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    usage = shutil.disk_usage(tmp_path)._replace(free=0)
    for name, stand_in in (("os.fsync", full), ("shutil.disk_usage", lambda _: usage)):
        with monkeypatch.context() as patch, pytest.raises((OSError, MmsarError), match="space"):
            patch.setattr(name, stand_in)
            SessionWriter(tmp_path / "scan", RAIL, "hardware")
    assert closed(tmp_path / "scan", {}, [0]) == "complete"


def test_a_closed_console_interrupts_and_waits_for_the_halt(monkeypatch):
    handlers, halted = [], []
    kernel32 = SimpleNamespace(SetConsoleCtrlHandler=lambda handler, _: handlers.append(handler))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)
    monkeypatch.setattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE, raising=False)
    monkeypatch.setattr(signal, "raise_signal", lambda _: interrupted.set())
    interrupted, at_exit = threading.Event(), []
    with outlast_console():
        assert not handlers[0](1)  # Ctrl-Break is left to its signal
        windows = threading.Thread(target=lambda: (handlers[0](2), at_exit.extend(halted)))
        windows.start()
        assert interrupted.wait(60)
        halted.append(True)
    windows.join()
    assert at_exit == [True]


def test_two_speeds_tell_a_rows_delay_from_its_play(rig, tmp_path):
    """The rig has 1 mm of play, and its frames come 10 ms late."""
    calibration = Calibration()
    for speed_mm_s in (95, 190):
        mover = {"rows": 3, "speed_mm_s": speed_mm_s, "row_step_mm": 3.8}
        raster = rig(
            "raster",
            mover=mover,
            chirp={"frame_period_ms": 950 / speed_mm_s},
            calibration={"row_offset_mm": 1},
        )
        with EmulatedRig(raster, Faults(frame_delay_ms=10, scene="reflector")) as emulators:
            session = record(emulators, tmp_path / str(speed_mm_s), source="emulated")
        session.rig = raster.calibrated(calibration, "the test")
        calibration = calibration.model_copy(update=measure_rows(session).values)
    assert calibration.row_delay_ms == pytest.approx(10, abs=3)
    assert calibration.row_offset_at(0) == pytest.approx(1, abs=0.7)
