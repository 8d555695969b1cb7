"""A tracked sweep, from its parts up to the commands on emulated hardware."""

import json

import numpy as np
import pytest
import yaml
from rig_checks import imaged, likeness
from scipy import ndimage, signal
from scipy.spatial.transform import Rotation

from mmsar.app.live.imager import LiveImager
from mmsar.app.session.format import INDEX_RECORD, POSE_RECORD
from mmsar.app.session.reader import Session
from mmsar.app.session.scans import Scans
from mmsar.app.session.sweeps import find_sweeps
from mmsar.configs.plan import Choice
from mmsar.configs.rig import SHIPPED, load_rig
from mmsar.drivers.emulated_room import REFLECTORS
from mmsar.models.evaluation.hand import scores
from mmsar.models.handheld.overlap import NoFitError, has_overlap, tracking_errors
from mmsar.models.imaging import image_scan
from mmsar.models.scan import Scan
from mmsar.models.simulator import letter_m, noise, simulate

RIG = load_rig("handheld")


def tracked(count, step_m, centre_m=(0, 0)):
    """A scan with a tracker's errors, and the same echoes with the true positions."""
    rng = np.random.default_rng(count)
    tx, rx = RIG.antennas.channels_m(RIG.chirp)
    true = np.outer((np.arange(count) - count / 2) * step_m, [1, 0, 0]) - (tx + rx).mean(axis=0) / 2
    drift = signal.detrend(
        ndimage.gaussian_filter1d(rng.normal(size=(count, 3)), 15, axis=0), axis=0
    )
    believed = (
        true + drift / drift.std(axis=0) * [4e-4, 4e-4, 1e-3] + rng.normal(0, 2.5e-4, (count, 3))
    )
    points = np.pad(letter_m("K", 1.5e-3) + centre_m, ((0, 0), (0, 1)), constant_values=0.3)
    twin = simulate(
        points,
        np.ones(len(points)),
        tx + true[:, None],
        rx + true[:, None],
        RIG.chirp.frequency_hz[::32],
    )
    twin.echoes[...] += noise(rng, twin.echoes.shape, 0.02 * np.mean(np.abs(twin.echoes) ** 2))
    return Scan(
        twin.echoes, tx + believed[:, None], rx + believed[:, None], twin.frequency_hz
    ), twin


@pytest.mark.parametrize(
    ("count", "step_m", "centre_m"),
    [(200, 1e-3, (0, 0)), (200, -1e-3, (0.04, -0.015)), (100, 1.7e-3, (0, 0)), (520, 4e-4, (0, 0))],
    ids=["usual", "backwards, off centre", "fast", "two windows"],
)
def test_the_raised_transmitters_recover_the_path(count, step_m, centre_m):
    scan, twin = tracked(count, step_m, centre_m)
    reference = image_scan(twin, "rma", 0.3).image

    def psnr_db(method):
        image = image_scan(scan, method, 0.3).image
        both = tuple(map(slice, np.minimum(image.shape, reference.shape)))
        return scores(image[both], reference[both])["psnr_db"]

    assert psnr_db("rma") < 24
    assert psnr_db("ifnet") > 35


def test_noise_and_a_steady_scan_get_no_corrections_and_a_plain_line_has_no_overlap():
    scan, steady = tracked(160, 1e-3)
    time_s = np.arange(160) / 50
    assert not tracking_errors(steady, time_s, 0.3).any()
    scan.echoes[...] = noise(np.random.default_rng(0), scan.echoes.shape, 1)
    with pytest.raises(NoFitError):
        tracking_errors(scan, time_s, 0.3)
    assert "overlap fit failed" in image_scan(scan, "ifnet", 0.3).notices[0]
    assert not has_overlap(
        Scan(scan.echoes[:, :144], scan.tx[:, :144], scan.rx[:, :144], scan.frequency_hz)
    )


def test_sweeps_are_found_among_pauses_reversals_and_a_leap():
    """The camera is turned, and its lever arm is far from the radar."""
    time_s = np.arange(0, 14, 0.005)
    x_m = np.interp(time_s, [0, 1, 3, 4, 6, 7, 13], [0, 0, 0.08, 0.08, 0.16, 0.16, -0.08])
    radar = Rotation.from_rotvec([0.3, 1.2, 0]) * Rotation.from_rotvec(
        np.outer(np.sin(time_s), [0.02, 0, 0])
    )
    camera = radar * Rotation.from_euler("y", 180, degrees=True)
    poses, index = np.zeros(len(time_s), POSE_RECORD), np.zeros(690, INDEX_RECORD)
    poses["time_s"], poses["confidence"] = time_s, 3
    poses["rotation"] = camera.as_quat() * np.random.default_rng(0).choice(
        [-1, 1], (len(time_s), 1)
    )
    poses["position_m"] = radar.apply(np.outer(x_m, [1, 0, 0])) - camera.apply([0.03, -0.14, 0])
    poses["position_m"][time_s > 10] += 0.3
    index["number"], index["time_s"] = np.arange(690), np.arange(690) * 0.02
    sweeps = find_sweeps(index, poses, RIG.chirp, RIG.mover)
    paths = [
        sweep.poses(np.arange(len(sweep)), np.zeros((len(sweep), 1)))[0][:, 0] for sweep in sweeps
    ]
    assert [path[-1, 0] for path in paths] == pytest.approx([0.16, -0.12, -0.12], abs=0.003)
    assert max(np.abs(path[:, 1:]).max() for path in paths) < 2e-5
    assert len(sweeps[0]) == pytest.approx(200, abs=8)  # the pause adds none
    assert not find_sweeps(index[:270], poses, RIG.chirp, RIG.mover)[-1].ended
    assert find_sweeps(index[:315], poses, RIG.chirp, RIG.mover)[-1].ended


def test_a_trackers_jitter_in_height_ends_no_stroke():
    time_s = np.arange(0, 4, 0.005)
    poses, index = np.zeros(len(time_s), POSE_RECORD), np.zeros(190, INDEX_RECORD)
    poses["time_s"], poses["confidence"], poses["rotation"] = time_s, 3, (0, 1, 0, 0)
    poses["position_m"][:, 0] = 0.03 * time_s
    poses["position_m"][:, 1] = np.interp(time_s, [3, 3.2], [0, 0.006])
    index["number"], index["time_s"] = np.arange(190), np.arange(190) * 0.02
    for count in range(140, 190):
        assert not find_sweeps(index[:count], poses, RIG.chirp, RIG.mover)[-1].ended


def test_capture_replay_and_image(mmsar, emulate, tmp_path):
    session = tmp_path / "scan"
    emulate("handheld", "--fault=scene=letter", "--frames", 330, "--images", tmp_path / "live")
    facts = json.loads(mmsar("info", session, "--json"))
    assert [facts[k] for k in ("frames", "lost_bytes", "notices", "channels")] == [330, 0, [], 192]
    unfocused = likeness(imaged(mmsar, session, tmp_path, "--method", "rma")[0])
    assert likeness(imaged(mmsar, session, tmp_path)[0]) > max(0.9, unfocused + 0.04)
    mmsar("replay", session, "--headless", "--speed", 3, "--out", tmp_path / "again")
    for folder in ("live", "again"):
        results = map(np.load, sorted((tmp_path / folder).glob("*.npz")))
        assert likeness([result for result in results if "range_error_m" in result][-1]) > 0.9
    # The window cuts both images at the same pixel.
    still = LiveImager(session, Choice()).still(329)
    assert still.result.conventional.shape == still.result.image.shape


def test_drops_a_leap_and_a_lost_board_leave_a_true_image_and_notices(mmsar, tmp_path):
    def damaged(name, *faults, fails=None):
        options = (
            "--emulate",
            *(f"--fault={fault}" for fault in (*faults, "scene=letter")),
            "--out",
            tmp_path / name,
        )
        mmsar("capture", "handheld", "--frames", 1000 if fails else 310, *options, fails=fails)
        result, said = imaged(mmsar, tmp_path / name, tmp_path)
        assert likeness(result) > 0.88
        return said

    said = damaged("scan", "drop_at=150", "leap_at=205")
    assert "dropped 5 frames" in said and "tracker leapt" in said and "Left out: stroke 2" in said
    assert Session(tmp_path / "scan").timed_index(310)["number"][149:151].tolist() == [149, 155]
    assert "index is missing" in damaged("cut", "disconnect_at=260", fails="cascade's frames")


def test_lasting_nan_poses_end_the_scan_and_ask_for_a_replug(emulate, tmp_path):
    emulate("handheld", "--fault=nan_at=10", "--fault=scene=empty", fails="replug")
    assert "lost its position" in Session(tmp_path / "scan").outcome


def test_a_dead_boot_is_named(emulate):
    emulate("handheld", "--fault", "dead_boot", fails="Power-cycle")


def test_the_shipped_rig_asks_for_firmware_before_it_connects(mmsar, tmp_path):
    rig = (SHIPPED / "handheld.yaml").read_text().replace("192.168.33.180", "127.0.0.1")
    (tmp_path / "rig.yaml").write_text(rig)
    mmsar("capture", tmp_path / "rig.yaml", "--out", tmp_path / "scan", fails="MMWAVE-DFP")


def test_the_cascade_works_on_the_rail(mmsar, emulate, tmp_path):
    values = yaml.safe_load((SHIPPED / "handheld.yaml").read_text())
    (tmp_path / "rig.yaml").write_text(
        yaml.safe_dump(values | {"mover": {"length_mm": 160, "speed_mm_s": 48}})
    )
    emulate(tmp_path / "rig.yaml")
    result, said = imaged(mmsar, tmp_path / "scan", tmp_path)
    assert "rma" in said
    assert likeness(result) > 0.9


def test_the_iwr1443_works_with_the_tracker(mmsar, rig_file, tmp_path):
    rig = rig_file(mover={"model": "t265", "duration_s": 3}, chirp={"frame_period_ms": 20})
    mmsar("capture", rig, "--emulate", "--out", tmp_path / "scan")
    scan = Scans(Session(tmp_path / "scan")).whole()
    assert np.ptp(scan.phase_centres_m[..., 0]) > 0.05
    assert 1 < np.ptp(scan.time_s) < 4 and (np.diff(scan.time_s) > 0).all()
    array_m = scan.rx[:, 3] - scan.rx[:, 0]
    assert np.abs(np.vecdot(scan.boresight, array_m)).max() < 1e-6 < np.ptp(scan.boresight[:, 0])
    assert scan.boresight[:, 2] == pytest.approx(1, abs=1e-3)
    result, _ = imaged(mmsar, tmp_path / "scan", tmp_path, "--method", "bp")
    middle_m = np.ptp(scan.phase_centres_m[..., 0]) / 2 - 0.1
    ranges_m = np.hypot(REFLECTORS[:, 0] - middle_m, REFLECTORS[:, 1])
    assert np.abs(result["targets"][:, :1] - ranges_m).min(axis=0).max() < 0.03
