import os
import shutil
import signal
import socket
import time
from contextlib import ExitStack

import gui_driving
import numpy as np
import psutil
import pytest
from gui_driving import LEFT, drop
from in_process import command
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox
from rig_checks import pointed_at
from scipy.io import loadmat

from mmsar.app.capture.process import Emulation
from mmsar.app.gui.forms.command_dialog import CommandDialog
from mmsar.app.gui.forms.rig_dialog import RigDialog
from mmsar.app.gui.state.rig_draft import RigDraft
from mmsar.app.session.reader import Session
from mmsar.configs.physics import LIGHT_M_S
from mmsar.configs.plan import Choice
from mmsar.configs.rig import load_rig
from mmsar.drivers.emulated_rig import EmulatedRig
from mmsar.drivers.emulated_room import REFLECTORS
from mmsar.drivers.faults import Faults

start, user = gui_driving.start, gui_driving.user  # fixtures
SLOW = {"length_mm": 900, "speed_mm_s": 100, "passes": 99}


@pytest.fixture
def hardware(rig_file, tmp_path):
    """Emulators that the window takes for real devices, and the rig file that reaches them."""
    with EmulatedRig(load_rig(rig_file(mover=SLOW))) as devices:
        yield devices, pointed_at(devices, tmp_path / "-my <b>rig.yaml")


def lamps(user):
    return {
        name: lamp.text()[0] for name, lamp in user.space.scan.lamps.items() if lamp.isVisible()
    }


def test_connect_scan_record_stop_replay_scrub_change_method_and_export(user, hardware, tmp_path):
    user.click("Open a rig")
    user.name(hardware[1])
    user.wait(lambda: lamps(user) == dict.fromkeys(["radar", "card", "rail"], "○"))
    user.click("Connect")
    user.settle()
    assert set(lamps(user).values()) == {"●"}, user.space.log.toPlainText()

    user.click("Record")  # off, since real scans are kept by default
    user.click("Scan")
    user.watch(60)
    user.wait(lambda: user.space.targets.table.rowCount() >= len(REFLECTORS))
    user.wait(lambda: "ms latency" in user.window.status.latency.text())
    assert user.window.status.device.text().startswith("sstu-refined on")
    assert user.window.status.disk.text().startswith("disk for")
    live = user.picture.view
    user.click("Record")
    user.click("Stop")
    user.settle()
    (folder,) = (tmp_path / "recordings").iterdir()
    session = Session(folder)
    assert session.index["number"][:60].tolist() == list(range(60))
    assert session.outcome == "The scan was stopped before its end."

    user.click("Play or pause")
    user.wait(lambda: user.picture.view.frame < live.frame)
    user.press(Qt.Key.Key_Escape)
    user.scrub(0.5)
    assert user.picture.view.frame == pytest.approx(session.frames / 2, abs=2)
    while steps := live.frame - user.app.player.replay.frame:
        user.click("Step forward" if steps > 0 else "Step back")
    user.settle()
    assert np.array_equal(user.result.image, live.result.image)

    user.choose(user.space.imaging.method, "bp")
    user.settle()
    assert user.picture.plan.method == "bp"
    user.export("Image", tmp_path)
    user.wait(lambda: user.told.startswith("Exported"))
    exported = np.load(tmp_path / f"frame_{live.frame:06}.npz")
    rounding = 1e-3 * exported["image"].max()  # another process may have compiled its own kernels
    assert np.abs(exported["image"] - user.result.image).max() < rounding
    assert np.abs(exported["image"] - live.result.image).max() > 100 * rounding
    for entry, name in (("Data", "-data"), ("Picture", "picture")):
        user.export(entry, tmp_path / name)
        user.settle()
    assert loadmat(tmp_path / "-data.mat")["echoes"].shape[1:] == (8, 256)
    assert Image.open(tmp_path / "picture.png").width > 900


def test_a_device_vanishes_mid_scan_and_reconnects(user, hardware, tmp_path):
    devices, path = hardware
    drop(user, path)
    user.click("Scan")
    user.watch(10)
    devices.rail.unplug()
    user.settle()
    assert "Lost the rail" in user.told
    assert "Check its cable" in user.told
    assert lamps(user) == {"radar": "●", "card": "●", "rail": "✖"}
    user.click("Reconnect")
    user.settle()
    assert "Plug it in" in user.told

    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:  # on the port that it had
        create = socket.create_server
        patch.setattr(socket, "create_server", lambda at: create((at[0], devices.rail.port)))
        devices.rail = stack.enter_context(type(devices.rail)(devices.rail.settings))
        patch.undo()
        user.click("Reconnect")
        user.wait(lambda: user.app.scanner.health.frames > 10)
        user.watch(10)
        assert not user.told
        assert set(lamps(user).values()) == {"●"}

        user.window.close()
        user.click("Keep scanning", user.dialog(QMessageBox))
        user.watch(user.picture.view.frame + 5)
        user.window.close()
        user.click("Stop and close", user.dialog(QMessageBox))
        user.wait(lambda: not user.window.isVisible())
    first, second = map(Session, sorted((tmp_path / "recordings").iterdir()))
    assert first.frames > 10
    assert "Lost the rail" in first.ending["outcome"]
    assert second.outcome == "The scan was stopped before its end."


def test_home_jog_and_escape(user, hardware, monkeypatch):
    kill = os.kill  # as on Windows, any signal kills outright and would leave the jog running
    monkeypatch.setattr(os, "kill", lambda pid, number: kill(pid, number and signal.SIGKILL))
    devices, path = hardware
    drop(user, path)
    user.wait(lambda: user.app.scanner.ready)
    user.click("Home")
    user.settle()
    assert "from the low end" in user.space.scan.place.text()

    def place_mm():
        return devices.rail.carriage.position_at(time.perf_counter())[0]

    home_mm = place_mm()
    user.click("▶")
    user.settle()
    assert place_mm() == pytest.approx(home_mm + 10, abs=0.02)
    user.type(user.space.scan.step, 900, enter=True)
    user.click("▶")
    user.wait(lambda: place_mm() > home_mm + 15)
    user.press(Qt.Key.Key_Escape)
    user.settle()
    assert not user.told
    assert devices.rail.carriage.position_at(time.perf_counter() + 60)[0] < home_mm + 800
    user.click("Home")
    user.click("Scan")  # which needs the port that the jogs hold
    user.watch(5)


def test_loss_is_marked_and_an_unkept_scan_goes(user, rig_file, tmp_path):
    user.app.demo(RigDraft.open(rig_file(mover=SLOW)), Emulation(Faults(loss=0.02)), frames=50)
    user.settle()
    damaged = np.flatnonzero(Session(user.app.player.replay.folder).index["lost_bytes"])
    assert len(damaged)
    assert user.window.timeline.scrubber.marks == pytest.approx(damaged / 49, abs=1e-3)
    assert f"{len(damaged)} of 50 frames lost samples" in user.told
    assert "0 bytes lost (0.00%)" not in user.window.status.loss.text()
    user.close()
    assert not (tmp_path / "recordings").exists()


def test_a_failed_warm_up_does_not_stop_the_scan(user, tmp_path):
    (broken := tmp_path / "broken.onnx").write_text("not a network")
    user.app.demo(RigDraft.open("rail"), Emulation(), Choice(weights=broken), frames=8)
    user.wait(lambda: user.app.player.replay)
    user.settle()
    assert user.app.player.replay.frames == 8
    assert "not a usable ONNX model" in user.told


def test_measuring_in_a_recording(user, recorded, tmp_path):
    user.click("Open a recording")
    user.name(tmp_path)
    user.wait(lambda: "not a session" in user.told)
    drop(user, recorded)
    user.settle()
    assert not user.told
    image, view, chirp = user.space.image, user.picture.view, load_rig("rail").chirp
    table = view.result.table()
    first, second = np.column_stack([table["x_m"], table["z_m"]])[:2]

    user.choose(user.space.imaging.method, "bp")
    for shape in ("polar", "Cartesian"):
        user.choose(user.space.imaging.shape, shape)
        user.settle()
        user.click_image(user.picture.projection.to_screen(view.result.targets[0, :2]))
        assert float(image.readout.text().split()[1]) == pytest.approx(
            table["range_m"][0], abs=0.03
        )
        user.wait(user.space.cuts.plots[0].widths[0].text)
        width_m = float(user.space.cuts.plots[0].widths[0].text().split()[1]) * 1e-3
        assert 0.8 < width_m / chirp.range_resolution_m < 1.6

    user.click("Ruler")
    user.click_image(first)
    user.click_image(second)
    length_m = float(image.length.text().split()[0]) * 1e-3
    assert length_m == pytest.approx(np.linalg.norm(first - second), abs=0.05)

    user.type(user.space.imaging.reach, 3, enter=True)
    user.settle()
    assert user.result.grid.range_m[-1] == pytest.approx(3, abs=0.1)

    # A longer bias brings everything nearer.
    (tmp_path / "longer.yaml").write_text("range_bias_mm: 170")
    user.choose(user.space.imaging.method, "sstu-refined")
    user.choose_file(user.space.imaging.calibration, tmp_path / "longer.yaml")
    user.settle()
    range_m, sine, _ = user.result.targets[0]  # a wrong bias blurs the nearest, but not this one
    before = view.result.targets[:8]
    same = np.abs(before[:, 1] - sine).argmin()
    assert before[same, 0] - range_m == pytest.approx(0.1, abs=0.01)


def test_notes_clipping_and_a_killed_or_stuck_imager(user, recorded, tmp_path):
    copy = shutil.copytree(recorded, tmp_path / "copy")
    with (copy / "frames.bin").open("r+b") as frames:
        frames.seek(-Session(copy).rig.chirp.frame_bytes, os.SEEK_END)
        frames.write(np.array([32767, -32768, 32767], "<i2").tobytes())
    drop(user, copy)
    user.settle()
    user.tab("Raw I/Q")
    user.wait(lambda: user.space.samples.verdict.text().startswith("3 words clip"))
    assert len(user.space.samples.clipped.data) == 1

    user.type(user.space.session.entry, "-x <b>plate</b>", enter=True)
    user.wait(lambda: user.space.session.notes.toPlainText().endswith("-x <b>plate</b>\n"))
    assert command("note", copy).endswith("-x <b>plate</b>\n")

    user.click("Step back")
    user.app.imaging._worker[0].kill()
    user.settle()
    user.scrub(0.5)
    user.wait(lambda: user.space.samples.verdict.text().startswith("No clipping"))
    assert user.picture.view.frame < Session(copy).frames - 5
    assert not user.told

    psutil.Process(user.app.imaging._worker[0].pid).suspend()  # as if an image took for ever
    user.choose(user.space.imaging.method, "l1")
    user.choose(user.space.imaging.method, "bp")
    user.settle()
    assert user.picture.plan.method == "bp"
    assert not user.told


def test_calibrate_use_it_and_make_a_video(user, tmp_path):
    faults = Faults(scene="reflector", miscalibrated=True)
    user.app.demo(RigDraft.open("rail"), Emulation(faults))
    user.settle()
    before = user.result.conventional.max()
    user.click("Calibrate")
    dialog = user.dialog(CommandDialog)
    user.choose(dialog.form.kind, "plate")
    user.type(dialog.form.fields["distance"].editor, 1)
    user.choose(dialog.form.kind, "reflector")
    user.click("Calibrate", dialog)
    user.wait(dialog.plot.isVisible)
    user.click("Use it", dialog)
    user.settle()
    assert user.result.conventional.max() > 1.2 * before
    assert len(user.app.scanner.rig.calibration.channel_phase_deg) == 8

    user.export("Video", tmp_path / "film")
    user.wait(lambda: user.told)
    assert Image.open(tmp_path / "film.gif").n_frames > 10


def test_the_rig_form_follows_each_key_and_keeps_the_rest(user, tmp_path):
    user.click("New rail rig")  # only edited: its addresses are the real hardware's
    dialog = user.dialog(RigDialog)
    user.tab("Chirp", dialog)
    samples = dialog.forms["chirp"].fields["chirp", "samples"]
    user.type(samples, 1024)
    user.settle()
    assert "sampling outlasts the ramp" in dialog.verdict.text()
    assert not user.orders.scan.isEnabled()
    user.type(samples, "many")
    user.settle()
    assert dialog.verdict.text().startswith("rail.yaml: chirp.samples is 'many'")
    user.type(samples, 128)
    user.settle()
    assert user.app.scanner.plan["range resolution"].startswith("94.1 mm")

    user.tab("Mover", dialog)
    for model in ("t265", "grbl"):
        user.choose(dialog.forms["mover"].fields["mover", "model"], model)
        user.settle()
        assert user.app.scanner.rig.mover.model == model
    assert not dialog.save.isEnabled()
    user.click("Save as…", dialog)
    user.name(tmp_path / "mine")
    user.settle()
    shipped = RigDraft.open("rail").content.decode()
    assert (tmp_path / "mine.yaml").read_text() == shipped.replace("samples: 256", "samples: 128")

    user.type(dialog.forms["mover"].fields["mover", "length_mm"], 321)
    user.close()
    assert load_rig(user.app.preferences.recent[0]).mover.length_mm == 321
    assert load_rig(tmp_path / "mine.yaml").mover.length_mm == 600


def test_import_a_slice_and_find_its_depth(user, tmp_path):
    x_m, y_m = np.meshgrid(np.arange(120) * 1e-3, np.arange(100) * 1e-3)
    range_m = np.sqrt((x_m - 0.04) ** 2 + (y_m - 0.06) ** 2 + 0.2**2)
    np.save(tmp_path / "-slice.npy", np.exp(4j * np.pi * 77e9 * range_m / LIGHT_M_S))
    drop(user, tmp_path / "-slice.npy")
    dialog = user.dialog(CommandDialog)
    user.click("Import", dialog)
    user.settle()
    assert dialog.verdict.text()
    given = {"step_mm": 1, "row_step_mm": 1, "frequency_ghz": 77, "axes": "yx", "depth_m": 0.23}
    for name, value in given.items():
        user.type(dialog.form.fields[name].editor, value)
    user.click("Import", dialog)
    user.click("Open it", dialog)
    user.settle()
    assert user.picture.view.frame == 11_999
    blurred = user.result.image.max()

    user.type(user.space.imaging.depth_box, 200, enter=True)
    user.settle()
    result = user.result
    assert result.image.max() > 2 * blurred
    x, y = np.unravel_index(result.image.argmax(), result.image.shape)
    assert (result.x_m[x], result.y_m[y]) == pytest.approx((0.04, 0.06), abs=1.5e-3)
    user.tab("Slices")
    user.wait(lambda: user.space.slices.plots[0].panel)
    for plot, place_m in zip(user.space.slices.plots, (0.04, 0.06), strict=True):
        assert plot.panel.at((place_m, 0.2)) > plot.panel.at((place_m, 0.24)) + 10


def test_a_raster_grows_is_stopped_and_resumes(user, tmp_path):
    draft = RigDraft.open("raster").changed(("mover", "rows"), "4")
    user.app.demo(draft.changed(("mover", "length_mm"), "70"), Emulation())
    user.wait(lambda: user.picture and (user.app.scanner.health.progress or 0) > 0.3)
    user.click("Stop")
    user.settle()
    height_m, folder = np.ptp(user.result.y_m), user.app.player.replay.folder
    user.click("Resume")
    user.settle()
    assert user.app.player.replay.folder == folder
    assert np.ptp(user.result.y_m) > height_m
    assert user.told.startswith("Resumed at row")
    assert not user.orders.resume.isEnabled()


def test_the_window_remembers(start, recorded):
    user = start()
    drop(user, recorded)
    user.wait(lambda: user.app.player.replay)
    user.menu("View", "Targets")
    user.choose(user.space.imaging.colours, "grey")
    user.close()

    user = start()
    recent = user.window.start_page.recent
    user.wait(recent.count)
    QTest.mouseClick(recent.viewport(), LEFT, pos=recent.visualItemRect(recent.item(0)).center())
    user.wait(lambda: user.app.player.replay)
    assert user.space.docks["Image"].isVisible()
    assert not user.space.docks["Targets"].isVisible()
    assert user.space.imaging.colours.currentText() == "grey"
    user.menu("View", "Reset")
    assert user.space.docks["Targets"].isVisible()
