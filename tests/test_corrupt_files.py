"""Truncated and corrupt files, through the command line: a result, or one message."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mmsar.app import api
from mmsar.app.cli import main
from mmsar.app.session.reader import Session
from mmsar.models.runtime import WEIGHTS

KEPT = Path(__file__).parent / "format-1"
SPOILERS = {
    "empty": lambda data, rng: b"",
    "cut": lambda data, rng: data[: int(0.6 * len(data))],
    "zeroed": lambda data, rng: data[: len(data) // 2].ljust(len(data), b"\0"),
    "garbled": lambda data, rng: data[: len(data) // 2] + rng.bytes(len(data) - len(data) // 2),
}
spoilers = pytest.mark.parametrize("how", SPOILERS)


def spoil(path, how):
    path.write_bytes(SPOILERS[how](path.read_bytes(), np.random.default_rng(0)))


@pytest.fixture
def run(capsys, tmp_path):
    """Gives what the command said, and whether it worked."""

    def go(*words):
        status = main([*map(str, words), "--out", str(tmp_path / "out")])
        out, err = capsys.readouterr()
        assert len(err.splitlines()) == bool(status)
        assert "Internal error" not in err
        return out + err, not status

    return go


@spoilers
@pytest.mark.parametrize("name", ["index.bin", "ending.yaml", "rail.bin"])
def test_every_frame_opens_despite_damaged_records(run, recorded, tmp_path, name, how):
    folder = shutil.copytree(recorded, tmp_path / "scan")
    spoil(folder / name, how)
    assert Session(folder).frames == Session(recorded).frames
    said, worked = run("image", folder, "--method", "bp")
    assert worked or "steady travel" in said
    assert how in ("cut", "empty") or f"{name} is damaged" in said


def test_a_short_index_still_gives_the_image(recorded, tmp_path):
    spoil(shutil.copytree(recorded, tmp_path / "scan") / "index.bin", "cut")
    whole, mended = (api.image(path).targets[:5] for path in (recorded, tmp_path / "scan"))
    assert np.sort(mended[:, 0]) == pytest.approx(np.sort(whole[:, 0]), abs=0.01)


def test_short_frames_are_named(run, recorded, tmp_path):
    spoil(shutil.copytree(recorded, tmp_path / "scan") / "frames.bin", "cut")
    assert "frames.bin is cut short" in run("image", tmp_path / "scan", "--method", "bp")[0]


@spoilers
@pytest.mark.parametrize(
    "name", ["session/session.yaml", "session/background.npz", "calibration.yaml"]
)
def test_damaged_settings_are_refused_by_name(run, tmp_path, name, how):
    kept = shutil.copytree(KEPT, tmp_path / "kept")
    spoil(kept / name, how)
    other = ("--calibration", kept / name) if name == "calibration.yaml" else ()
    said, worked = run("image", kept / "session", *other)
    assert not worked
    assert Path(name).name in said


@spoilers
def test_a_damaged_scan_or_model_is_refused_by_name(run, tmp_path, how):
    api.load(KEPT / "session").save(tmp_path / "scan.npz")
    spoil(Path(shutil.copy(WEIGHTS / "sstu.onnx", tmp_path)), how)
    said, worked = run("image", tmp_path / "scan.npz", "--weights", tmp_path / "sstu.onnx")
    assert (worked, "sstu.onnx" in said) == (False, True)
    spoil(tmp_path / "scan.npz", how)
    said, worked = run("image", tmp_path / "scan.npz")
    assert (worked, "scan.npz" in said) == (False, True)
