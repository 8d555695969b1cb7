"""What the rail's picture must show. Each threshold stands by a scene that fails without it."""

from dataclasses import replace
from functools import cache
from pkgutil import resolve_name

import numpy as np
import pytest
from line_scenes import (
    DENSE_M,
    SPARSE_M,
    arc_scan,
    as_scatterers,
    furnished_room,
    height_at,
    lone_points,
    near_scan,
    scan_of,
    supported,
    tracked,
    wide_clutter,
    with_gains,
)

from mmsar.models.autofocus import autofocus
from mmsar.models.evaluation.rail import matches, paper_scene
from mmsar.models.imaging import image_scan
from mmsar.models.line.aperture import LineAperture, points_at
from mmsar.models.line.selfcalibration import self_calibrated
from mmsar.models.line.spectrum import Spectrum
from mmsar.models.simulator import noise, simulate

NOTHING = np.empty((0, 3)), []
THRESHOLDS = []


def needs(**thresholds):
    """Names each threshold as module__NAME, with the value that turns it off."""

    def register(test):
        THRESHOLDS.extend((name, value, test) for name, value in thresholds.items())
        return test

    return register


@cache
def room(x_m, method=None, seed=0):
    return image_scan(
        near_scan(*furnished_room(seed), {"sparse": SPARSE_M, "dense": DENSE_M}[x_m]), method
    )


def only(targets, result):
    return matches(targets, result) == len(result.targets) == len(targets)


@pytest.mark.parametrize(("method", "kept"), [("sstu-refined", 0.95), ("sstu", 0.9)])
def test_a_sparse_scan_shows_the_room_that_a_dense_one_does(method, kept):
    dense, sparse = room("dense", "bp"), room("sparse", method)
    assert supported(room("sparse", "bp"), dense) < 0.6
    assert supported(dense, sparse, floor=0.06) > kept
    assert supported(sparse, dense) > 0.93


@needs(line__aperture___FULL=1.1, line__pursuit___OUTSIDE=np.inf)
def test_without_gaps_clutter_is_its_back_projection():
    scan = near_scan(*wide_clutter(), DENSE_M)
    assert np.array_equal(image_scan(scan).field, image_scan(scan, "bp").field)


def test_without_gaps_nothing_of_a_room_is_lost():
    assert supported(room("dense", "bp"), room("dense"), floor=0.06) > 0.98


@needs(line__pursuit___DOMINANCE=0, line__detection___CLUTTER_RATIO=0)
def test_clutter_gives_few_targets_and_all_are_real():
    sparse, dense = (
        image_scan(near_scan(*wide_clutter(), x_m, 0.01, channels=slice(4)), method)
        for x_m, method in ((np.arange(26) * 0.0095, None), (np.arange(64) * 0.0038, "bp"))
    )
    assert len(sparse.targets) < 12
    assert np.all(height_at(dense, *sparse.targets.T[:2]) > sparse.targets[:, 2] / 2)


@needs(line__restoration___CLUTTERED=1)
def test_nothing_of_a_cluttered_picture_is_gated():
    assert image_scan(near_scan(*furnished_room(0))).image.all()


@needs(line__restoration___AREA=(1, 2))
def test_a_wall_as_faint_as_the_noise_is_shown():
    sine = np.linspace(-0.3, 0.3, 160)
    wall = points_at(np.repeat([1.5, 1.55, 1.6], 160), np.tile(sine, 3))
    scan = near_scan(wall, noise(np.random.default_rng(0), (480,), 6e-5), power=0.3)
    assert np.mean(height_at(image_scan(scan), np.array(1.55), sine) > 0) > 0.9


@pytest.mark.parametrize("x_m", [SPARSE_M, DENSE_M], ids=["sparse", "dense"])
def test_an_echo_30_db_under_another_at_its_range_is_reported(x_m):
    targets = np.array([[1.5, -0.2, 1], [1.5, 0.27, 0.03]])
    result = image_scan(near_scan(*as_scatterers(targets), x_m, 0.003))
    assert only(targets, result)
    assert result.targets[1, 2] == pytest.approx(0.03, rel=0.25)


def test_a_point_reads_its_complex_amplitude():
    grid = image_scan(near_scan(*NOTHING), "bp").grid
    point = points_at(grid.range_m[[60]], grid.sin_azimuth[[170]])
    for method in ("bp", "sstu-refined"):
        assert image_scan(near_scan(point, [3j]), method).field[60, 170] == pytest.approx(
            3j, abs=0.1
        )


@needs(line__detection___SIDELOBE=0)
def test_sidelobes_are_no_targets():
    targets = lone_points(0, 3)
    scan = tracked(near_scan(*as_scatterers(targets), DENSE_M, 1e-4), 1e-4)
    assert only(targets, image_scan(scan, "bp"))


@needs(line__detection___LOBE_SHARE=0)
def test_small_channel_errors_leave_no_targets():
    targets, rng = lone_points(1, 2), np.random.default_rng(1)
    gains = np.exp(0.1 * noise(rng, (8,), 1))
    assert only(
        targets, image_scan(with_gains(near_scan(*as_scatterers(targets), power=0.01), gains))
    )


@needs(line__pursuit___MODEL_ERROR=0)
def test_a_rails_slips_leave_no_targets():
    for seed in range(3):
        targets, rng = lone_points(seed, decibels=0), np.random.default_rng(seed)
        scan = near_scan(*as_scatterers(targets), power=1)
        slips = rng.normal(0, 1.5e-4, (len(SPARSE_M), 1, 1)) * [1, 0, 0]
        assert only(targets, image_scan(replace(scan, tx=scan.tx + slips, rx=scan.rx + slips)))


@needs(line__ambiguity___LOADING=0)
def test_channel_errors_do_not_cost_a_plate_its_height():
    plate = np.linspace([-0.04, 0, 0.5], [0.06, 0, 0.5], 125)
    scan = near_scan(plate, np.full(125, 0.3), np.arange(26) * 0.0095, 1e-4, channels=slice(4))
    clean, faulty = image_scan(scan), image_scan(with_gains(scan, [1.1, 0.9, 1.1, 0.9]))
    stray = np.abs(faulty.image - clean.image).max()
    assert stray < 0.07 * clean.image.max()


@needs(line__detection__BLIND_M=-1)
def test_what_lies_on_the_rail_is_no_target():
    scan = near_scan(np.array([[0, 0, 0.1], [0, 0, 1]]), [1, 1], np.arange(8) * 0.00759)
    assert image_scan(scan).targets[:, 0] == pytest.approx([1], abs=0.01)


@needs(line__detection__detection_ratio=lambda grid: 2.5)
def test_noise_has_no_targets():
    assert not len(image_scan(near_scan(*NOTHING), "bp").targets)


@needs(sstu__imager__detection_ratio=lambda grid: 1)
def test_the_network_draws_nothing_in_noise():
    scans = (paper_scene(np.random.default_rng(n), 12, -14) for n in range(3))
    results = [(scene.targets, image_scan(scene.scan, "sstu")) for scene in scans]
    assert sum(len(found.targets) - matches(true, found) for true, found in results) <= 4


def test_the_network_draws_nothing_beside_strong_points():
    targets = lone_points(3)
    assert only(targets, image_scan(near_scan(*as_scatterers(targets), power=1e-4), "sstu"))


@needs(line__pursuit___DISCOVERIES=0)
def test_among_faint_points_fainter_ones_are_found():
    scenes = [paper_scene(np.random.default_rng([1, n]), 0, -19) for n in range(4)]
    found = sum(matches(scene.targets, image_scan(scene.scan)) for scene in scenes)
    assert found > 0.9 * sum(len(scene.targets) for scene in scenes)


@needs(line__pursuit___LOBE_ODDS=1)
def test_lobes_that_nothing_tells_apart_are_all_shown():
    x_m = np.arange(-8, 8)[:, None, None] * [0.0078, 0, 0]
    scan = simulate(
        points_at(np.array([60.0]), 0.03), np.ones(1), x_m, x_m, 77e9 + np.arange(64) * 1e6
    )
    scan.echoes[...] += noise(np.random.default_rng(0), scan.echoes.shape, 10)
    assert np.all(
        height_at(image_scan(scan), np.array(60.0), 0.03 + np.arange(-2, 3) * 0.2496) > 0.5
    )


def reversed_array(scan):
    middle = scan.phase_centres_m.mean(axis=1, keepdims=True)
    return replace(scan, tx=2 * middle - scan.tx, rx=2 * middle - scan.rx)


@pytest.mark.parametrize("x_m", [SPARSE_M, DENSE_M], ids=["sparse", "dense"])
def test_a_reversed_array_is_found_and_said(x_m):
    targets = lone_points(4)
    result = image_scan(reversed_array(near_scan(*as_scatterers(targets), x_m)))
    assert only(targets, result)
    assert "antennas.reversed" in result.notices[0]


@pytest.mark.parametrize("x_m", [SPARSE_M, DENSE_M], ids=["sparse", "dense"])
def test_uncalibrated_channels_are_found_and_said(x_m):
    targets, phases = lone_points(5), np.exp(2j * np.pi * np.random.default_rng(5).random(8))
    result = image_scan(with_gains(near_scan(*as_scatterers(targets), x_m), phases))
    assert only(targets, result)
    assert "Calibrate" in result.notices[0]


@needs(line__selfcalibration___CLEAR=0)
def test_sound_channels_are_left_alone_where_lobes_are_as_sharp_as_the_scene():
    for seed in range(4):
        far = lone_points(seed, 4) * [20, 1, 1]
        scan = scan_of(
            *as_scatterers(far), SPARSE_M, frequency_hz=np.linspace(77e9, 77.15e9, 64), power=1e-3
        )
        assert np.array_equal(image_scan(scan).conventional, image_scan(scan, "bp").image)


@cache
def long_rail_spectrum():
    points = np.random.default_rng(1).uniform([-1.5, 0, 2], [1.5, 0, 6], (8, 3))
    aperture = LineAperture.of(scan_of(points, np.ones(8), np.arange(200) * 0.012))
    return Spectrum.of(aperture, aperture.grid(7))


@needs(line__selfcalibration___FOCUSED=0)
def test_a_long_rails_blurred_lobes_do_not_vote_for_channel_errors():
    assert self_calibrated(long_rail_spectrum())[0] is long_rail_spectrum().aperture


def test_noise_does_not_outvote_three_points():
    targets = lone_points(6, 3, decibels=0) * [1, 1, 0.1]
    phases = np.exp(2j * np.pi * np.random.default_rng(6).random(8))
    result = image_scan(with_gains(near_scan(*as_scatterers(targets), power=0.1), phases))
    assert only(targets, result)


def test_an_arc_has_no_grating_lobes_and_reads_amplitudes():
    targets = np.array([[1.2, -0.5, 1], [2.0, 0.3, 1]])
    scan = arc_scan(points_at(*targets[:, :2].T), 0.0017)
    result = image_scan(scan)
    assert only(targets, result)
    assert result.targets[:, 2] == pytest.approx(0.9, abs=0.1)
    apart = np.abs(result.grid.sin_azimuth - targets[:, 1:2]).min(axis=0) > 0.1
    assert (
        result.image[:, apart].max()
        < 0.05
        < image_scan(replace(scan, boresight=None), "bp").image[:, apart].max()
    )


@needs(line__aperture___BEAM_RAD=(0, np.pi / 2))
def test_an_arc_of_wide_steps_keeps_its_resolution():
    result = image_scan(arc_scan(np.array([[0, 0, 1.5]]), 0.008))
    cut = result.image[np.abs(result.grid.range_m - 1.5).argmin()]
    assert (
        np.count_nonzero(cut[np.abs(result.grid.sin_azimuth) < 0.1] > 0.5) * result.grid.sine_cell
        < 0.06
    )


@needs(line__backprojection___LEAST_GAIN=np.float32(0))
def test_where_an_arc_hardly_looks_there_is_no_more_noise():
    image = image_scan(arc_scan(np.array([[0, 0, 1.5]]), 0.0017, turn_deg=40, power=10), "bp").image
    assert image[20:50].max() < 0.4


@needs(line__aperture___TURN_RAD=0)
def test_a_wobbling_boresight_changes_nothing():
    scan = near_scan(*as_scatterers(lone_points(7)))
    wobble = points_at(np.ones(14), 0.08 * np.sin(np.arange(14)))
    assert np.array_equal(image_scan(replace(scan, boresight=wobble)).image, image_scan(scan).image)


@pytest.mark.parametrize("method", ["bp", "sstu-refined"])
def test_an_aperture_longer_than_the_range_loses_no_point_between_rows(method):
    x_m = np.arange(-0.375, 0.375, 0.003)[:, None, None] * [1, 0, 0]
    targets = np.array([[0.33, -0.2, 1], [0.37, 0.3, 0.7], [0.41, 0.05, 0.8]])
    scan = simulate(*as_scatterers(targets), x_m, x_m, np.linspace(24e9, 25e9, 32))
    result = image_scan(scan, method)
    assert np.all(height_at(result, *targets.T[:2]) > 0.6 * targets[:, 2])
    assert result.targets[:3, 2] == pytest.approx([1, 0.8, 0.7], rel=0.2)


@needs(line__resolution___ECHO_SHARE=0, line__resolution___ECHO_RATIO=0)
def test_rows_are_not_split_for_what_the_picture_would_not_show():
    faint = np.array([[0.17, 0.1, 0.005], [2, 0, 1]])
    for scan in (near_scan(*as_scatterers(faint), power=1e-6), near_scan(*NOTHING)):
        assert image_scan(scan, "bp").grid.split == 1


def one_channel(scatterers, power=0.3):
    return near_scan(*scatterers, np.arange(256) * 0.00095, power, channels=slice(1))


def test_autofocus_needs_only_a_few_points():
    targets = lone_points(8, 4, decibels=3)
    scan = tracked(one_channel(as_scatterers(targets), 0.01), 7e-4)
    result = image_scan(scan)
    assert height_at(image_scan(scan, autofocus=False), *targets.T[:2]).max() < 0.7
    assert np.all(height_at(result, *targets.T[:2]) > 0.65 * targets[:, 2])
    assert "Autofocus" in result.notices[0]


@needs(autofocus___EDGE=2)
def test_autofocus_finds_a_room_behind_a_mirroring_wall():
    places, amplitudes = furnished_room(1, 120)
    wall = np.linspace([-0.25, 0, 0.4], [0.25, 0, 0.4], 500)
    steady = one_channel((np.r_[places, wall], np.r_[amplitudes, np.full(500, 0.3)]))
    shaken = image_scan(tracked(steady, 6e-4, 1), "bp", autofocus=True)
    wanted, found = (result.image[40:].ravel() for result in (image_scan(steady, "bp"), shaken))
    assert np.corrcoef(wanted, found)[0, 1] > 0.95


@needs(autofocus___JUDGED_GAIN=-np.inf)
def test_autofocus_leaves_a_steady_pass_alone():
    scan = tracked(one_channel(furnished_room(2, 120)), 0)
    assert np.array_equal(
        image_scan(scan, autofocus=True).conventional, image_scan(scan, "bp").image
    )


def test_autofocus_sharpens_a_floor_under_a_drone():
    along = np.linspace(-2.5, 2.5, 240)
    track = np.column_stack([along, 1.5 + 0.4 * np.sin(along * 1.3), 0.5 * np.cos(along)])[:, None]
    points = np.array([[-2, 0, 4.0], [1.8, 0, 2.6], [0.2, 0, 3.4], [-0.9, 0, 2.4]])
    steady = simulate(points, np.ones(4), track, track, np.linspace(3.2e9, 5.2e9, 96))
    scan = replace(tracked(steady, 0.006, axes=(1, 1, 1)), time_s=None)
    floor = {"plane": "y=0", "region_m": ((-3, 3), (1.5, 5)), "pixel_m": 0.02}
    plain, focused = (image_scan(scan, autofocus=flag, **floor) for flag in (False, None))
    cells = np.rint((points[:, ::2] - [-3, 1.5]) / 0.02).astype(int)
    for x, z in cells:
        before, after = (r.image[x - 3 : x + 4, z - 3 : z + 4].max() for r in (plain, focused))
        assert after > max(0.85, 1.1 * before)


@needs(autofocus___STIFFNESS=0)
def test_autofocus_hardly_moves_a_part_of_the_track_that_sees_nothing():
    scan = tracked(one_channel(as_scatterers(lone_points(8, decibels=3)), 0), 5e-4)
    scan.echoes[:100] = 0
    scan.echoes[...] += noise(np.random.default_rng(0), scan.echoes.shape, 0.1)
    plain = image_scan(scan, "bp")
    places_m = points_at(plain.grid.range_m[:, None], plain.grid.sin_azimuth[None])
    moved = autofocus(scan, places_m, plain.image, (0, 24), True)
    assert np.abs(moved.tx - scan.tx).max() < 1e-3


@pytest.mark.parametrize(("name", "value", "test"), THRESHOLDS, ids=[row[0] for row in THRESHOLDS])
def test_each_threshold_is_needed(monkeypatch, name, value, test):
    *modules, attribute = name.split("__")
    monkeypatch.setattr(resolve_name(f"mmsar.models.{'.'.join(modules)}"), attribute, value)
    with pytest.raises(AssertionError):
        test()
