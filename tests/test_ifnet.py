"""The shipped network, on echoes of point scatterers. It was trained on plane-wave sums."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from planar_scenes import bracket, hand_error_m, raster, real_scan, scan_of
from scipy.spatial.transform import Rotation

from mmsar.configs.errors import MmsarError
from mmsar.models.evaluation.hand import scores, shaken
from mmsar.models.ifnet.extract import extract_line
from mmsar.models.ifnet.gridding import GriddedSweep
from mmsar.models.imaging import image_scan
from mmsar.models.runtime import WEIGHTS
from mmsar.models.scan import Scan

ARRAY = raster((160, 44), (1.2e-3, 1.9e-3))


@pytest.fixture(scope="module")
def steady():
    return scan_of(bracket(0.28), ARRAY)


def scores_db(scan, twin, depth_m):
    """Against the twin's image: without IFNet, and with it."""
    reference = image_scan(twin, "rma", depth_m).image
    return [
        scores(image_scan(scan, name, depth_m).image, reference)["psnr_db"]
        for name in ("rma", "ifnet")
    ]


@pytest.mark.parametrize(
    ("carrier_hz", "depth_m", "counts", "steps_m", "cell_m"),
    [
        (79e9, 0.3, (200, 86), (1e-3, 0.97e-3), 1.5e-3),
        (61e9, 0.45, (120, 50), (2.4e-3, 2.4e-3), 2e-3),
        (140e9, 0.16, (260, 70), (0.5e-3, 1e-3), 0.9e-3),
    ],
)
def test_a_shaken_scan_is_focused_at_any_carrier_depth_and_step(
    carrier_hz, depth_m, counts, steps_m, cell_m
):
    band_hz = carrier_hz + np.linspace(-1e9, 1e9, 4)
    twin = scan_of(bracket(depth_m, cell_m), raster(counts, steps_m), band_hz)
    before, after = scores_db(shaken(twin, hand_error_m(counts[0], 1)), twin, depth_m)
    assert before < 24 and after > 35


def test_the_corrections_are_the_errors_and_alone_make_the_image(steady):
    error_m = hand_error_m(160, 2)
    scan = shaken(steady, error_m)
    result = image_scan(scan, "ifnet", 0.28)
    found_m = result.arrays()["range_error_m"]
    assert found_m.shape == (160, 44)
    assert np.std(found_m[:, 0] - error_m) < 0.12 * error_m.std()
    again = image_scan(shaken(scan, -found_m[:, 0]), "rma", 0.28).image
    assert np.abs(result.image - again).max() < 0.005 * again.max()


@pytest.mark.parametrize("stated_m", [0.269, 0.291])
def test_a_depth_that_is_4_percent_off_is_not_all_taken_for_a_bow(steady, stated_m):
    error_m = hand_error_m(160, 2)
    found_m = image_scan(shaken(steady, error_m), "ifnet", stated_m).range_error_m[:, 0]
    bow_m = np.linspace(-0.096, 0.096, 160) ** 2 / 2 * (1 / 0.28 - 1 / stated_m)
    assert np.std(found_m - error_m) < 0.8 * bow_m.std()


def test_antennas_that_really_moved_are_corrected(steady):
    moved = ARRAY - hand_error_m(160, 3)[:, None, None] * np.array([0, 0, 1])
    scan = replace(scan_of(bracket(0.28), moved), tx=ARRAY, rx=ARRAY)
    assert scores_db(scan, steady, 0.28)[1] > 35


def test_a_steady_scan_is_left_alone(steady):
    result = image_scan(steady, "ifnet", 0.28)
    assert not result.range_error_m.any()
    assert np.array_equal(result.image, image_scan(steady, "rma", 0.28).image)


def test_a_scanners_faint_jitter_is_left_alone(steady):
    scan = shaken(steady, np.random.default_rng(0).normal(0, 4e-5, 160))
    assert not image_scan(scan, "ifnet", 0.28).range_error_m.any()


def test_order_direction_and_level_do_not_change_the_corrections(steady):
    scan = shaken(steady, hand_error_m(160, 4))
    expected = image_scan(scan, "ifnet", 0.28).range_error_m
    channels = np.random.default_rng(0).permutation(44)
    turned = ARRAY[::-1, channels] @ Rotation.from_euler("z", 25, degrees=True).as_matrix()
    other = Scan(scan.echoes[::-1, channels] * 1e-12, turned, turned, scan.frequency_hz)
    assert image_scan(other, "ifnet", 0.28).range_error_m[::-1] == pytest.approx(expected, abs=1e-5)


def test_a_mimo_array_on_an_uneven_tracked_path_with_lost_frames():
    time = np.linspace(-1, 1, 170)
    path = np.column_stack(
        [0.09 * time + 0.008 * np.sin(4 * time), *np.outer([2e-3, 3e-3], np.cos(3 * time))]
    )
    tx = np.array([[0.03, y, 0] for y in np.arange(-2.5, 3) * 0.0304] + [[0.022, 0, 0]])
    rx = np.array([[-0.03, y, 0] for y in np.arange(-3.5, 4) * 0.0038])
    tx, rx = path[:, None] + np.repeat(tx, 8, axis=0), path[:, None] + np.tile(rx, (7, 1))
    twin = scan_of(bracket(0.3), tx, rx=rx)
    twin.echoes[[40, 90, 91]] = 0
    before, after = scores_db(shaken(twin, hand_error_m(170, 5)), twin, 0.3)
    assert before < 24 and after > 33


def test_the_depth_of_a_shaken_scan_is_found(steady):
    result = image_scan(shaken(steady, hand_error_m(160, 6)), "ifnet")
    assert result.depth_m == pytest.approx(0.28, abs=0.01)


def test_one_tone_needs_a_depth_only_when_shaken():
    one_tone = scan_of(bracket(0.28), ARRAY, np.array([79e9]))
    assert image_scan(one_tone, "ifnet").depth_m == pytest.approx(0.28, abs=0.01)
    with pytest.raises(MmsarError, match="Give --depth"):
        image_scan(shaken(one_tone, hand_error_m(160, 6)), "ifnet")


def test_an_error_changes_only_the_phase_of_a_sweep(steady):
    one_tone = replace(steady, echoes=steady.echoes[..., :1], frequency_hz=steady.frequency_hz[:1])
    error_m = np.random.default_rng(0).normal(0, 5e-3, 160)
    calm, wild = (
        GriddedSweep.of(extract_line(scan, 0.28).line)
        for scan in (one_tone, shaken(one_tone, error_m))
    )
    common = np.exp(4j * np.pi * error_m[0] / one_tone.wavelength_m)
    assert wild.echoes == pytest.approx(calm.echoes * common, abs=2e-3)


@pytest.mark.parametrize("name", ["knife", "plate", "engine", "simulated"])
def test_real_scans_come_back_and_steady_ones_are_unharmed(name):
    twin, depth_m = real_scan(name)
    errors_m = [hand_error_m(len(twin.echoes), seed) for seed in range(4)]
    before, after = np.mean([scores_db(shaken(twin, e), twin, depth_m) for e in errors_m], axis=0)
    assert before < 23 and after > 34
    assert not image_scan(twin, "ifnet", depth_m).range_error_m.any()


def test_scans_that_are_no_sweep_are_refused(steady):
    places = ARRAY.reshape(-1, 1, 3)
    point_by_point = Scan(
        steady.echoes.reshape(len(places), 1, -1), places, places, steady.frequency_hz
    )
    for scan, remedy in (
        (point_by_point, "Use --method rma"),
        (scan_of(bracket(0.28), ARRAY[:5]), "Use --method rma"),
        (replace(steady, echoes=0 * steady.echoes), "all zero"),
    ):
        with pytest.raises(MmsarError, match=remedy):
            image_scan(scan, "ifnet", 0.28)


def test_another_networks_weights_are_refused(steady):
    with pytest.raises(MmsarError, match="not an IFNet model"):
        image_scan(steady, "ifnet", 0.28, weights=WEIGHTS / "sstu.onnx")


def test_focusing_does_not_import_torch(steady, tmp_path):
    steady.save(tmp_path / "scan.npz")
    program = """
import sys
from mmsar.models.imaging import image_scan
from mmsar.models.scan import Scan
image_scan(Scan.load(sys.argv[1]), "ifnet", 0.28)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "scan.npz"], check=True)
