"""One contract for every rail controller, each against its emulator."""

import random
import time
from contextlib import contextmanager

import numpy as np
import pytest
from rig_checks import AMC4030

from mmsar.app.capture.rails import check_scan, open_rail
from mmsar.configs.movers import Rail
from mmsar.drivers.emulated_rail import EmulatedRail
from mmsar.drivers.errors import RailError

AREA = {"length_mm": 100, "speed_mm_s": 100, "row_axis": "z", "rows": 3, "row_step_mm": 10}


@pytest.fixture(params=[{"model": "grbl"}, AMC4030], ids=lambda keys: keys["model"])
def rail(request):
    return Rail(**AREA, **request.param)


@contextmanager
def homed(rail):
    with (
        EmulatedRail(rail, 0).controller as board,
        open_rail(rail.model_copy(update={"port": board.url})) as controller,
    ):
        controller.home()
        yield controller, board


def place_mm(controller):
    return [mm - controller.low_end_mm[a] for a, mm in controller.poll().position_mm.items()]


def test_each_axis_goes_where_it_is_sent_through_noise_on_the_line(rail, eventually):
    noise = random.Random(0)
    with homed(rail) as (controller, board):
        for axis, along_mm in (("x", 40), ("z", 25), ("x", 12.5)):
            board.send(noise.randbytes(200).decode("latin-1"))
            controller.move(axis, controller.low_end_mm[axis] + along_mm, 200)
            eventually(lambda: abs(place_mm(controller)["xz".index(axis)] - along_mm) < 0.01)  # noqa: B023
            eventually(lambda: controller.poll().state == "Idle")
        controller.jog("z", -5, 50)
        eventually(lambda: place_mm(controller) == pytest.approx([12.5, 20], abs=0.01))
        truly_mm = board.carriage.position_at(time.perf_counter())[[0, 2]]
        assert truly_mm - list(controller.low_end_mm.values()) == pytest.approx(
            [12.5, 20], abs=0.02
        )


def test_a_halt_keeps_the_position_and_leaving_halts(rail, eventually):
    with homed(rail) as (controller, board):
        for _ in range(2):
            controller.halt()
            assert controller.poll().state == "Idle"
            before_mm = place_mm(controller)[0]
            controller.move("x", controller.low_end_mm["x"] + 900, 5)
            eventually(lambda: 1 < place_mm(controller)[0] - before_mm < 800)  # noqa: B023
            assert controller.poll().state == "Run"
    assert not board.carriage.moving(time.perf_counter())


def test_what_does_not_fit_is_refused_before_anything_moves(rail):
    with homed(rail) as (controller, board):
        before = board.carriage.position_at(time.perf_counter())
        for along_mm in (-1, 1001):
            with pytest.raises(RailError, match="outside the rail's travel"):
                controller.move("x", controller.low_end_mm["x"] + along_mm, 100)
        with pytest.raises(RailError, match="travel on axis z"):
            check_scan(controller, rail.model_copy(update={"rows": 200}))
        assert np.array_equal(board.carriage.position_at(time.perf_counter()), before)


def test_failed_homing_is_not_taken_for_success(rail):
    with homed(rail) as (controller, board):
        board.switch_works = False
        with pytest.raises(RailError, match="found no switch"):
            controller.home()
        assert not controller.low_end_mm


def test_cancelled_homing_gives_no_position(rail):
    with homed(rail) as (controller, _):
        controller.home(lambda: True)
        assert not controller.low_end_mm


def test_a_limit_switch_locks_the_rail_until_it_is_homed(rail, eventually):
    with homed(rail) as (controller, board):
        controller.move("x", target_mm := controller.low_end_mm["x"] + 900, 5)
        board.hit_limit_switch()
        with pytest.raises(RailError, match="limit switch"):
            eventually(lambda: not controller.poll())
        controller.halt()
        with pytest.raises(RailError, match="locked by an alarm"):
            controller.move("x", target_mm, 5)
        controller.home()
        assert controller.poll().state == "Idle"
