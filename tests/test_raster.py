"""Rasters, resuming and hardware triggers, through the commands and the emulators."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from conftest import MMSAR
from rig_checks import AMC4030, assert_sees_the_room, imaged, likeness, shipped_with

from mmsar.app.capture.acquire import acquire
from mmsar.app.capture.job import Job
from mmsar.app.capture.process import CaptureProcess
from mmsar.app.session.format import RailEvent
from mmsar.app.session.placing import live_track, passes, whole_track
from mmsar.app.session.reader import Session
from mmsar.app.session.resuming import resume_state
from mmsar.app.session.scans import Scans
from mmsar.configs.errors import MmsarError
from mmsar.configs.rig import load_rig
from mmsar.drivers.amc4030.emulator import Amc4030Emulator
from mmsar.drivers.emulated_rig import EmulatedRig

TRIGGER = {"hardware_trigger": True, "frame_period_ms": 4}


@pytest.fixture
def raster(tmp_path):
    return lambda **sections: shipped_with("raster", tmp_path / "raster.yaml", **sections)


def rows_begun(folder):
    started = (folder / "session.yaml").exists()
    return np.sum(Session(folder).rail["event"] == RailEvent.ROW) if started else 0


def test_a_killed_raster_resumes_and_shows_the_letter(mmsar, spawn, eventually, raster, tmp_path):
    rig, scan = raster(calibration={"row_offset_mm": 4}), tmp_path / "scan"
    capture = ("capture", rig, "--emulate", "--out", scan)
    process = spawn(*capture)
    eventually(lambda: rows_begun(scan) > 7 and Session(scan).rail["position_m"][-1] < 0.07)
    process.kill()
    process.communicate()
    before = Session(scan)
    kept = before.raw(0, before.frames)
    assert "of its 15 rows" in before.notices[-1]
    for name in ("frames.bin", "index.bin", "rail.bin", "gaps.bin"):
        with (scan / name).open("ab") as file:
            file.write(b"torn" * (10 if name != "gaps.bin" else 1))

    other = shipped_with("raster", tmp_path / "other.yaml", mover={"speed_mm_s": 90})
    mmsar("capture", other, *capture[2:], "--resume", fails="mover.speed_mm_s 95.0, not 90.0")
    mmsar(*capture, "--resume", "--images", tmp_path / "live")
    mmsar(*capture, "--resume", fails="has all its 15 rows")

    session = Session(scan)
    assert session.raw(0, before.frames) == kept
    assert len(session.notices) == 1 and "Resumed at row" in session.notices[0]
    rows = passes(session)
    assert [row.y_m[0] for row in rows] == pytest.approx(np.arange(15) * 7.59e-3)
    assert [row.way[0] for row in rows] == [1, -1] * 7 + [1]
    assert [np.ptp(row.x_m) for row in rows] == pytest.approx([0.124] * 15, abs=0.003)
    assert (focus := likeness(imaged(mmsar, scan, tmp_path)[0])) > 0.9
    assert likeness(np.load(max((tmp_path / "live").glob("*.npz")))) > 0.9
    grown = [len(np.unique(live_track(session, row.frames[-1]).y_m)) for row in rows]
    assert grown == list(range(1, 16))
    (tmp_path / "none.yaml").write_text("row_offset_mm: 0")
    unaware, _ = imaged(mmsar, scan, tmp_path / "b", "--calibration", tmp_path / "none.yaml")
    assert likeness(unaware) < focus - 0.02


@pytest.mark.parametrize(("serpentine", "count"), [(True, 10), (False, 2)])
def test_triggered_rows_are_counted_and_one_that_missed_a_pulse_is_scanned_again(
    mmsar, raster, tmp_path, serpentine, count
):
    mover = {"length_mm": 90, "step_mm": 1.5, "speed_mm_s": 300, "rows": count, "first_pulse_mm": 3}
    rig = raster(chirp=TRIGGER, mover=AMC4030 | mover | {"serpentine": serpentine})
    scan = tmp_path / "scan"
    mmsar("capture", rig, "--emulate", "--fault=missed_pulse_at=130", "--out", scan)
    session = Session(scan)
    assert "gave 56 frames for 57 trigger pulses" in session.notices[0]
    for row in (rows := passes(session)):
        assert np.sort(row.x_m) == pytest.approx(0.003 + np.arange(57) * 0.0015, abs=1e-5)
    assert (len(rows), session.lost_bytes) == (count, 0)
    assert count == 2 or likeness(imaged(mmsar, scan, tmp_path)[0]) > 0.87

    # As if killed while the card still held back the last frame's end.
    (scan / "ending.yaml").unlink()
    os.truncate(scan / "frames.bin", session.frames * 8192 - 100)
    assert (
        resume_state(scan, session.rig, "emulated").rows == len(passes(Session(scan))) == count - 1
    )
    os.truncate(scan / "index.bin", 32 * (session.frames - 3))  # as by a power cut
    assert resume_state(scan, session.rig, "emulated").frames == session.frames - 3


def test_a_triggered_sweep_outlasts_the_cards_flush(mmsar, rig_file, tmp_path):
    """The pause between two pulses is longer than the card holds a frame's end."""
    mover = {"length_mm": 2, "speed_mm_s": 0.45, "step_mm": 1, "home": False}
    mmsar("capture", rig_file(chirp=TRIGGER, mover=mover), "--emulate", "--out", tmp_path / "scan")
    session = Session(tmp_path / "scan")
    assert whole_track(session).x_m == pytest.approx([5e-4, 15e-4])
    assert session.lost_bytes == 0


def test_a_triggered_line_sees_the_room(mmsar, rig_file, tmp_path):
    mover = {"length_mm": 300, "speed_mm_s": 300, "step_mm": 7.5}
    mmsar("capture", rig_file(chirp=TRIGGER, mover=mover), "--emulate", "--out", tmp_path / "scan")
    assert_sees_the_room(tmp_path / "scan", middle_m=0.15)


def test_a_trigger_that_is_not_wired_is_named(raster, tmp_path):
    rig = load_rig(raster(chirp=TRIGGER, mover={"length_mm": 20, "step_mm": 1}))
    with EmulatedRig(rig) as emulators, pytest.raises(MmsarError, match="0 frames for 20 trigger"):
        emulators.radar.sync_in = lambda *_: ()
        acquire(Job(emulators.rig, tmp_path / "scan"), lambda: False, lambda _: None)


def test_stop_and_go_rows_have_the_row_offset_taken_out(mmsar, raster, tmp_path):
    mover = {"mode": "stop-and-go", "length_mm": 4, "step_mm": 2, "rows": 2, "settle_ms": 0}
    rig = raster(mover=mover, calibration={"row_offset_mm": 1})
    mmsar("capture", rig, "--emulate", "--out", tmp_path / "scan")
    out, back = passes(Session(tmp_path / "scan"))
    assert np.unique(out.x_m) * 1e3 == pytest.approx([0.5, 2.5, 4.5])
    assert np.unique(back.x_m) * 1e3 == pytest.approx([-0.5, 1.5, 3.5])
    assert np.ptp(Scans(Session(tmp_path / "scan")).whole().phase_centres_m[..., 1]) > 0.014


@pytest.mark.parametrize("acceleration_mm_s2", [2000, 200])
def test_an_amc4030_that_ramps_otherwise_than_stated_is_noticed(
    rig_file, tmp_path, monkeypatch, acceleration_mm_s2
):
    monkeypatch.setattr(
        "mmsar.drivers.emulated_rail.Amc4030Emulator",
        lambda *_: Amc4030Emulator(acceleration_mm_s2),
    )
    with EmulatedRig(
        load_rig(rig_file(mover=AMC4030 | {"length_mm": 300, "speed_mm_s": 150}))
    ) as emulators:
        acquire(Job(emulators.rig, tmp_path / "scan"), lambda: False, lambda _: None)
    if acceleration_mm_s2 == 200:
        assert "strayed" in Session(tmp_path / "scan").notices[0]
    else:
        assert not Session(tmp_path / "scan").notices
        assert_sees_the_room(tmp_path / "scan", middle_m=0.15)


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"chirp": TRIGGER}, "travel between pulses"),
        ({"mover": {"step_mm": 1}}, "set chirp.hardware_trigger"),
        ({"chirp": TRIGGER, "mover": {"step_mm": 0.2}}, "speed_mm_s 47.5 or less"),
        ({"chirp": {"lanes": 1}}, "imported recording"),
        ({"mover": {"row_axis": "x"}}, "row_axis other than"),
        ({"mover": {"rows": 1}}, "both row_step_mm and rows"),
        ({"mover": {"model": "amc4030"}}, "give acceleration_mm_s2, travel_mm, row_travel_mm"),
        ({"calibration": {"background": "raster.yaml"}}, "not a readable background"),
    ],
)
def test_a_rig_that_cannot_scan_is_refused_before_any_device_is_opened(
    raster, tmp_path, sections, words
):
    with pytest.raises(MmsarError, match=words):
        CaptureProcess(Job(load_rig(raster(**sections)), tmp_path / "scan"))


@pytest.mark.parametrize(
    ("mover", "words"),
    [
        ({"model": "listed"}, "imported recording"),
        ({"model": "steps", "row_step_mm": 1}, "where its rows end"),
    ],
)
def test_the_movers_of_imports_cannot_record(rig_file, tmp_path, mover, words):
    with pytest.raises(MmsarError, match=words):
        CaptureProcess(
            Job(load_rig(rig_file(mover=mover, imaging={"depth_m": 1})), tmp_path / "scan")
        )


def test_only_a_raster_resumes(recorded, tmp_path):
    scan = shutil.copytree(recorded, tmp_path / "scan")
    with pytest.raises(MmsarError, match="Only a raster"):
        CaptureProcess(Job(load_rig("rail"), scan, resume=True))


def test_plan_and_move(mmsar, raster):
    plan = mmsar("plan", "raster")
    assert "15 serpentine rows over 130 x 113 mm" in plan and "none within" in plan
    assert "8.36 mm between lines" in mmsar("plan", raster(mover={"row_step_mm": 15}))
    orders = "home\nby 11\nby -50\nby nan\nleft\n\nrow-by 5.5\n"
    command = [*MMSAR, "move", raster(mover=AMC4030), "--emulate", "--follow"]
    said = subprocess.check_output(command, input=orders, text=True).splitlines()
    assert [line.split()[0] for line in said] == ["Idle"] * 2 + ["Refused:"] * 3 + ["Idle"]
    assert "x 11.000 mm, y 5.500 mm" in said[-1]
