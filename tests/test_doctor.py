"""Every rig here is emulated or points at loopback."""

import errno
import json
import os
import shutil
import socket
import time
from pathlib import Path

import pytest
import serial
from rig_checks import AMC4030, pointed_at, shipped_with

from mmsar.app.capture import doctor
from mmsar.configs.rig import load_rig
from mmsar.drivers.emulated_rig import EmulatedRig
from mmsar.drivers.faults import Faults


def failures(rig, folder):
    results = [result for result in doctor.examine(rig, folder) if not result.ok]
    assert all(result.finding and result.remedy for result in results)
    return {result.check: f"{result.finding} {result.remedy}" for result in results}


@pytest.fixture
def silent_listener():
    """Binds a loopback port, which nothing may have reached by the test's end."""

    def bind(kind):
        sockets.append(listener := socket.socket(type=kind))
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return listener.getsockname()[1]

    sockets = []
    yield bind
    for listener in sockets:
        with listener, pytest.raises(BlockingIOError):
            listener.accept() if listener.type == socket.SOCK_STREAM else listener.recv(99)


def test_a_sound_cascade_passes(mmsar, tmp_path):
    rig = shipped_with("handheld", tmp_path / "rig.yaml", chirp={"samples": 64})
    rows = json.loads(mmsar("doctor", rig, "--emulate", "--json", "--out", tmp_path / "new"))
    assert all(row["ok"] for row in rows)
    assert {"board", "board's disk", "tracker", "disk speed", "GPU"} < {r["check"] for r in rows}
    assert list(tmp_path.iterdir()) == [rig]


@pytest.mark.parametrize("mover", [{}, AMC4030], ids=["grbl", "amc4030"])
def test_all_checks_run_past_a_failure_and_nothing_moves(mmsar, tmp_path, mover):
    rig = load_rig(shipped_with("raster", tmp_path / "rig.yaml", mover=mover))
    with EmulatedRig(rig, Faults(stock_firmware=True)) as emulators:
        live = pointed_at(emulators, tmp_path / "live.yaml")
        said = mmsar("doctor", live, "--out", tmp_path, fails="1 of 11 checks failed")
        report = Path(said.rpartition("attach ")[2].strip()).read_text()
        assert all(words in report for words in ("FAILED", "numpy 2", "rows: 15", "rail <- b"))
        assert not emulators.rail.carriage.position_at(time.perf_counter()).any()
    assert "cannot stream" in said and "xwr14xx_lvds_stream.bin" in said
    assert "FPGA version 2.8" in said and "the scan fits" in said


def test_a_bare_computer_is_told_each_remedy_and_sends_nothing(
    rig_file, tmp_path, monkeypatch, silent_listener
):
    card = {"address": "127.0.0.1", "host": "127.0.0.2", "reply_port": 0}
    rig = rig_file(
        radar={
            "port": str(tmp_path / "tty"),
            "card": card | {"command_port": silent_listener(socket.SOCK_DGRAM)},
        },
        chirp={"loops": 64},
        mover={"model": "t265"},
    )
    usage, fsync = shutil.disk_usage(tmp_path), os.fsync
    monkeypatch.setenv("MMSAR_T265_HOME", str(tmp_path / "t265"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=2**23))
    monkeypatch.setattr(os, "fsync", lambda file: (time.sleep(0.5), fsync(file)))
    monkeypatch.setattr("mmsar.app.capture.single_chip.enlarge_buffer", lambda _: 212_992)
    found = failures(load_rig(rig), tmp_path)
    expected = {
        "radar port": "set radar.port",
        "radar firmware": "set radar.port",
        "host address": "Give 127.0.0.2/24",
        "card": "Not asked",
        "receive buffer": "rmem_max",
        "tracker's Python": "setup-t265",
        "tracker": "setup-t265",
        "disk space": "Free some space",
        "disk speed": "faster disk",
    }
    assert found.keys() == expected.keys()
    assert all(words in found[check] for check, words in expected.items())


def test_a_cascade_on_another_network_is_not_called(tmp_path, monkeypatch, silent_listener):
    ports = {key: silent_listener(socket.SOCK_STREAM) for key in ("control_port", "ssh_port")}
    radar = {"address": "127.0.0.1", **ports}
    monkeypatch.setenv("MMSAR_T265_HOME", str(tmp_path / "t265"))
    monkeypatch.setattr(doctor.psutil, "net_if_addrs", dict)
    found = failures(load_rig(shipped_with("handheld", tmp_path / "r.yaml", radar=radar)), tmp_path)
    assert "no address in 127.0.0.0/24" in found["board"]
    assert "MMWAVE-DFP" in found["radar firmware"]


def test_a_forbidden_port_and_a_silent_card_are_named(tmp_path, monkeypatch):
    def forbidden(*_, **__):
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial, "serial_for_url", forbidden)
    with EmulatedRig(load_rig("rail")) as emulators:
        emulators.card.silent = True
        found = failures(emulators.rig, tmp_path)
    assert "dialout" in found["rail port"]
    assert "SW2.5" in found["card"]
