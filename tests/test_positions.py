import numpy as np
import pytest

from mmsar.app.session.format import INDEX_RECORD, RAIL_RECORD, RailEvent
from mmsar.app.session.positions import start_times_s, track_pass
from mmsar.configs.rig import load_rig
from mmsar.drivers.motion import Trapezoid

CHIRP = load_rig("rail").chirp
PROFILE = Trapezoid(0.6, 0.1, 0.2)


def sweep(way=1, held_at_s=np.inf):
    """Late packets, slow replies and a controller whose clock is 0.5 % fast."""
    rng = np.random.default_rng(0)

    def x_m(time_s):
        return way * PROFILE.distance_at((np.minimum(time_s, held_at_s) - 0.31) * 1.005)

    starts_s = np.arange(150) * 0.05
    index = np.zeros(150, INDEX_RECORD)
    index["number"], index["time_s"] = np.arange(150), starts_s + rng.exponential(0.004, 150)
    log = [(RailEvent.SWEEP, 0, 0.3, 0.31, 0, way * 0.6, 0.1, 0.2)]
    for sent_s in np.arange(0.35, 7.2, 0.1):
        there_s, back_s = rng.exponential(rng.choice([5e-4, 0.02], p=[0.85, 0.15]), 2)
        place_m = round(float(x_m(sent_s + there_s)) * 8e4) / 8e4
        event = RailEvent.IDLE if abs(place_m) == 0.6 else RailEvent.MOVING
        event = RailEvent.HELD if sent_s > held_at_s else event
        log.append((event, 0, sent_s, sent_s + there_s + back_s, place_m, 0, 0, 0))
    return track_pass(index, np.array(log, RAIL_RECORD), CHIRP, 0), x_m(starts_s), starts_s


@pytest.mark.parametrize("way", [1, -1])
def test_a_sweep_is_placed_to_a_fiftieth_of_a_wavelength_without_its_ramps(way):
    track, true_m, _ = sweep(way)
    assert np.abs(track.x_m - true_m[track.frames]).max() < CHIRP.wavelength_m / 50
    assert way * track.speed_m_s == pytest.approx(0.1, rel=0.1)
    assert np.ptp(track.x_m) == pytest.approx(0.6 - 0.1**2 / 0.2, abs=0.012)


def test_frames_after_an_unplanned_stop_are_left_out():
    track, _, starts_s = sweep(held_at_s=3.0)
    assert 2.8 < starts_s[track.frames[-1]] < 3.0


def test_each_run_has_its_own_clock():
    index = np.zeros(6, INDEX_RECORD)
    index["number"], index["run"] = [0, 1, 2, 0, 1, 2], [0, 0, 0, 1, 1, 1]
    index["time_s"] = [0.02, 0.05, 0.11, 5.0, 5.07, 5.1]
    assert start_times_s(index, CHIRP) == pytest.approx([0, 0.05, 0.1, 5, 5.05, 5.1], abs=1e-4)
