"""Open whichever controller a rail has."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from mmsar.app.capture.job import finally_call
from mmsar.configs.movers import Rail
from mmsar.drivers.amc4030.driver import Amc4030
from mmsar.drivers.amc4030.protocol import SCALE
from mmsar.drivers.controller import Axis, Controller
from mmsar.drivers.errors import RailError
from mmsar.drivers.grbl.driver import Grbl
from mmsar.drivers.serial_link import SerialLink, open_link


@contextmanager
def open_rail(settings: Rail) -> Iterator[Controller]:
    """Leaving, for whatever reason, stops the rail."""
    with open_link(settings.port, RailError, "mover.port") as link:
        controller = _controller(link, settings)
        controller.connect()
        with finally_call(controller.halt):
            yield controller


def check_scan(controller: Controller, rail: Rail) -> None:
    """Refuse, before anything moves, a scan that this rail cannot make."""
    remedies = ("length_mm", "(rows - 1) x row_step_mm")
    for (axis, (start_mm, length_mm)), key in zip(rail.spans_mm.items(), remedies, strict=False):
        travel_mm = controller.axes[axis].travel_mm
        if length_mm > (room_mm := travel_mm - start_mm * rail.home):
            raise RailError(
                f"The scan does not fit the {travel_mm:g} mm of travel on axis {axis}. "
                f"Use {key} {room_mm:g} or less."
            )
    poll, acceleration = controller.poll(), controller.axes[rail.axis].acceleration_mm_s2
    controller.check_move(rail.axis, poll.position_mm[rail.axis], rail.speed_mm_s)
    fastest = (acceleration * rail.length_mm / 2) ** 0.5
    if rail.mode == "sweep" and not rail.pulsed and rail.speed_mm_s > fastest:
        raise RailError(
            f"At {acceleration:g} mm/s2, ramps would take over half of the sweep. "
            f"Use speed_mm_s {int(fastest * 10) / 10:g} or less, or a longer sweep."
        )
    if poll.state == "Alarm" and not rail.home:
        raise RailError("The rail is locked until it is homed. Set `home: true` in the rig file.")


def _controller(link: SerialLink, rail: Rail) -> Controller:
    if rail.model == "grbl":
        return Grbl(link, list(rail.spans_mm))
    travels_mm = zip(rail.spans_mm, (rail.travel_mm, rail.row_travel_mm), strict=False)
    acceleration = rail.acceleration_mm_s2 or 0
    return Amc4030(link, {a: Axis(SCALE, math.inf, acceleration, mm or 0) for a, mm in travels_mm})
