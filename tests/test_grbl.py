from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmsar.configs.errors import MmsarError
from mmsar.drivers.errors import RailError
from mmsar.drivers.grbl import protocol
from mmsar.drivers.grbl.driver import Grbl
from mmsar.drivers.grbl.emulator import GrblEmulator
from mmsar.drivers.motion import Trapezoid
from mmsar.drivers.serial_link import open_link


@contextmanager
def connected(settings=None, reboots=True):
    with (
        GrblEmulator(settings, reboots) as board,
        open_link(board.url, RailError, "mover.port") as link,
    ):
        grbl = Grbl(link, ["x"])
        grbl.connect()
        yield grbl, board


def test_reports_of_the_real_firmware_parse():
    report = protocol.parse_report(
        "<Idle|WPos:0.000,-3.000,-3.000|Bf:15,128|FS:0,0|WCO:-41.000,0.000,0.000>"
    )
    assert (report.state, report.vectors) == ("Idle", {"WPos": (0, -3, -3), "WCO": (-41, 0, 0)})
    assert protocol.parse_report("<Hold:0|MPos:-11.200,-3.000,-3.000|FS:0,0>").state == "Hold:0"
    assert protocol.is_banner("GrblHAL 1.1f ['$' or '$HELP' for help]")
    assert protocol.is_banner("Grbl 3.7 [FluidNC v3.7.8 (wifi) '$' for help]")


@given(st.integers(0, 60), st.text(max_size=3))
def test_a_garbled_report_gives_numbers_or_nothing(place, junk):
    line = "<Run|MPos:-4.350,-3.000,-3.000|FS:1200,0>"
    report = protocol.parse_report(line[:place] + junk + line[place + 1 :])
    assert report is None or np.isfinite(report.vectors["MPos"]).all()


@given(st.floats(0.01, 1000), st.floats(0.1, 500), st.floats(1, 5000))
def test_a_trapezoid_obeys_its_own_kinematics(length, speed, acceleration):
    profile = Trapezoid(length, speed, acceleration)
    times_s = np.linspace(0, profile.duration_s, 2001)
    distance = profile.distance_at(times_s)
    assert distance[-1] == pytest.approx(length)
    assert np.trapezoid(profile.speed_at(times_s), times_s) == pytest.approx(length, rel=2e-3)
    assert profile.time_at(distance) == pytest.approx(times_s, abs=1e-5 * profile.duration_s)


@pytest.mark.parametrize("settings", [{}, {10: 0, 13: 1}], ids=["machine mm", "work inches"])
def test_home_jog_and_move(settings, eventually):
    with connected(settings) as (grbl, board):
        board.work_offset = np.array([-41.0, 0, 0])
        with pytest.raises(MmsarError, match="locked by an alarm"):
            grbl.move("x", -10, 100)
        grbl.halt()  # the offset is reported again after a reset
        grbl.home()
        assert grbl.low_end_mm == {"x": -1000}
        grbl.jog("x", 7, 100)
        eventually(lambda: grbl.poll().state == "Idle")
        assert grbl.poll().position_mm["x"] == pytest.approx(-990, abs=0.01)
        grbl.move("x", -950, 300)
        eventually(lambda: grbl.poll().state == "Idle")
        assert grbl.poll().position_mm["x"] == pytest.approx(-950, abs=0.01)


def test_the_step_rate_limits_the_speed():
    with connected({110: 60_000}) as (grbl, _), pytest.raises(MmsarError, match="375 or less"):
        grbl.move("x", -500, 400)  # 30 kHz at 80 steps a mm


def test_a_board_that_does_not_reboot_is_revived_after_a_limit_switch():
    with connected(reboots=False) as (grbl, board):
        grbl.home()
        grbl.move("x", -10, 20)
        board.hit_limit_switch()
        with pytest.raises(MmsarError, match="limit switch"):
            for _ in range(100):
                grbl.poll()
        grbl.halt()
        assert grbl.poll().state == "Alarm"
