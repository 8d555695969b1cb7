import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog

from mmsar.app.capture.process import Emulation
from mmsar.app.gui.window import Window
from mmsar.app.session.reader import Session
from mmsar.configs.rig import load_rig
from mmsar.drivers.emulated_scene import REFLECTORS
from mmsar.drivers.faults import Faults

PATIENCE_MS = 120_000


@pytest.fixture
def window(qtbot, tmp_path):
    window = Window(tmp_path / "recordings")
    window.show()
    yield window
    window.close()
    qtbot.waitUntil(lambda: not window.isVisible(), timeout=PATIENCE_MS)


@pytest.fixture
def slow_rig(rig_file):
    return load_rig(rig_file(mover={"length_mm": 900, "speed_mm_s": 100, "passes": 99}))


def click(qtbot, window, action):
    qtbot.mouseClick(window.toolbar.widgetForAction(action), Qt.MouseButton.LeftButton)


def wait_for_frame(qtbot, window, frame):
    qtbot.waitUntil(
        lambda: bool(window.shown and window.shown.view.frame >= frame), timeout=PATIENCE_MS
    )


def wait_for_end(qtbot, window):
    qtbot.waitUntil(window.start_action.isEnabled, timeout=PATIENCE_MS)


def test_record_keeps_a_scan_from_its_first_frame(qtbot, window, slow_rig, tmp_path):
    window.use_rig(slow_rig, Emulation())
    click(qtbot, window, window.start_action)
    wait_for_frame(qtbot, window, 40)
    assert window.views.table.rowCount() >= len(REFLECTORS)
    assert window.status.loss.text().startswith("0 bytes lost")
    assert window.status.device.text().startswith("sstu-refined on")
    click(qtbot, window, window.record_action)
    click(qtbot, window, window.stop_action)
    wait_for_end(qtbot, window)
    window.close()
    (folder,) = (tmp_path / "recordings").iterdir()
    assert Session(folder).index["number"][:40].tolist() == list(range(40))


@pytest.mark.parametrize("record", [True, False])
def test_closing_mid_scan_ends_the_capture_first(qtbot, window, slow_rig, tmp_path, record):
    window.use_rig(slow_rig, Emulation())
    if record:
        click(qtbot, window, window.record_action)
    click(qtbot, window, window.start_action)
    wait_for_frame(qtbot, window, 3)
    window.close()
    assert window.isVisible()
    qtbot.waitUntil(lambda: not window.isVisible(), timeout=PATIENCE_MS)
    outcomes = [Session(folder).ending["outcome"] for folder in tmp_path.glob("recordings/*")]
    assert outcomes == ["complete"] * record


def test_a_fault_appears_in_words(qtbot, window, slow_rig):
    window.use_rig(slow_rig, Emulation(Faults(limit_switch_at=5, loss=0.3)), start=True)
    wait_for_end(qtbot, window)
    assert window.banner.isVisible()
    assert "limit switch" in window.banner.text()
    assert not window.status.loss.text().startswith("0 bytes")


def test_open_a_recording_and_save_its_targets(qtbot, window, recorded, tmp_path, monkeypatch):
    chosen = iter([tmp_path, recorded])
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(next(chosen)))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "t.csv"), ""))
    click(qtbot, window, window.open_action)
    assert "not a session" in window.banner.text()
    click(qtbot, window, window.open_action)
    wait_for_end(qtbot, window)
    assert not window.banner.isVisible()
    click(qtbot, window, window.targets_action)
    z_m = np.genfromtxt(tmp_path / "t.csv", delimiter=",", names=True)["z_m"][: len(REFLECTORS)]
    assert np.sort(z_m) == pytest.approx(np.sort(REFLECTORS[:, 1]), abs=0.02)
    window.close()
    assert Session(recorded).frames


def test_the_demo_ends_by_itself(mmsar, tmp_path):
    shot, kept = tmp_path / "window.png", tmp_path / "kept"
    said = mmsar("demo", "--frames", 25, "--screenshot", shot, "--recordings", kept)
    assert said.startswith("25 frames, 0 bytes lost")
    assert QImage(str(shot)).width() >= 1280
    assert not kept.exists()


def test_a_smeared_preview_grows_and_is_then_focused(qtbot, window):
    window.use_rig(load_rig("handheld"), Emulation(), start=True)
    qtbot.waitUntil(lambda: "mm/s: " in window.views.guidance.text(), timeout=PATIENCE_MS)
    early_m = window.shown.panels[0].box[2]
    qtbot.waitUntil(
        lambda: window.shown.view.frame > 280 and not window.shown.view.preview, timeout=PATIENCE_MS
    )
    smeared, focused = window.shown.panels
    assert smeared.box[2] > early_m
    assert np.mean(focused.values > 0.15) < 0.5 * np.mean(smeared.values > 0.15)
    assert "mm covered" in window.views.guidance.text()
