import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io

from mmsar.app import api
from mmsar.app.output.exporting import export
from mmsar.configs.errors import MmsarError
from mmsar.drivers.emulated_room import REFLECTORS

DOCS = Path(__file__).parents[1] / "docs"


def test_mat_and_h5_hold_the_scan_with_axes_and_settings(recorded, tmp_path):
    scan = api.load(recorded)
    export(recorded, tmp_path / "a.mat")
    export(recorded, tmp_path / "a.h5")
    mat = scipy.io.loadmat(tmp_path / "a.mat", simplify_cells=True)
    with h5py.File(tmp_path / "a.h5") as h5:
        for name, values in scan.arrays().items():
            assert np.array_equal(mat[name], values)
            assert np.array_equal(h5[name], values)
        assert np.array_equal(h5["echoes"].dims[2][0], scan.frequency_hz)
        assert json.loads(h5.attrs["settings"])["chirp"]["samples"] == 256
    assert mat["settings"]["calibration"]["range_bias_mm"] == 70
    peak_m = mat["range_m"][np.abs(np.fft.fft(scan.echoes[len(scan.echoes) // 2, 0])).argmax()]
    assert np.abs(np.hypot(*REFLECTORS[:, :2].T) - peak_m).min() < 0.05
    with pytest.raises(MmsarError, match="never overwritten"):
        export(recorded, tmp_path / "a.mat")


def test_a_result_exports_with_its_axes(recorded, tmp_path):
    result = api.image(recorded, "bp")
    np.savez(tmp_path / "r.npz", **result.arrays())
    export(tmp_path / "r.npz", tmp_path / "r.h5")
    with h5py.File(tmp_path / "r.h5") as h5:
        assert np.array_equal(h5["image"], result.image)
        assert np.array_equal(h5["image"].dims[0][0], result.grid.range_m)


def example(page):
    return re.search(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_manuals_examples_work(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scan").symlink_to(recorded)
    exec(example("sessions.md"), names := {})
    Path("none.yaml").write_text("range_bias_mm: 0")
    first = api.load("scan", calibration="none.yaml").echoes[0]
    assert (names["echoes"].reshape(-1, *first.shape) == first).all(axis=(1, 2)).any()
    assert len(names["index"]) == len(names["echoes"])


@pytest.mark.parametrize("suffix", [".npz", ".mat", ".h5"])
@pytest.mark.parametrize("lossy", [False, True])
@pytest.mark.filterwarnings("ignore:.*frames lost samples")
def test_an_export_in_many_pieces_is_the_whole_scan(recorded, suffix, lossy, tmp_path, monkeypatch):
    recorded = Path(__file__).parent / "format-1/session" if lossy else recorded
    monkeypatch.setattr("mmsar.app.session.streaming._PIECE_BYTES", 1 if lossy else 20_000)
    monkeypatch.setattr("mmsar.app.output.containers._BLOCK_BYTES", 50_000)
    export(recorded, path := tmp_path / f"scan{suffix}")
    stored = {".npz": np.load, ".mat": scipy.io.loadmat, ".h5": h5py.File}[suffix](path)
    for name, values in api.load(recorded).arrays().items():
        assert np.array_equal(np.squeeze(stored[name]), values)
