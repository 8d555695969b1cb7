"""`mmsar move`"""

import argparse
import signal
import time
from contextlib import ExitStack

from mmsar.app.capture.rails import open_rail
from mmsar.app.commands.shared import on_interrupt
from mmsar.configs.errors import MmsarError
from mmsar.configs.movers import Rail
from mmsar.configs.rig import load_rig
from mmsar.drivers.controller import POLL_S, TRAVEL_MM_S, Controller


def run(options: argparse.Namespace) -> None:
    rig = load_rig(options.rig)
    if not isinstance(rail := rig.mover, Rail):
        raise MmsarError(f"{options.rig} has no rail to move. Set `model: grbl` under mover.")
    if options.row_by_mm and not rig.raster:
        raise MmsarError(f"{options.rig} has no row axis. Give it mover.rows and row_step_mm.")
    with (
        on_interrupt(lambda: signal.default_int_handler(signal.SIGINT, None)),
        ExitStack() as stack,
    ):
        if options.emulate:
            from mmsar.drivers.emulated_rig import EmulatedRig

            rail = rail.model_copy(update={"port": stack.enter_context(EmulatedRig(rig)).rail.url})
        controller = stack.enter_context(open_rail(rail))
        if options.home:
            controller.home()
        for axis, distance_mm in ((rail.axis, options.by_mm), (rail.row_axis, options.row_by_mm)):
            if distance_mm:
                _jog(controller, axis, distance_mm)
        poll, low_mm = controller.poll(), controller.low_end_mm
    places = ", ".join(f"{a} {mm - low_mm.get(a, 0):.3f} mm" for a, mm in poll.position_mm.items())
    print(f"{poll.state} at {places} {'from the low end' if low_mm else 'in machine coordinates'}")


def _jog(controller: Controller, axis: str, distance_mm: float) -> None:
    limits = controller.axes[axis]
    if not abs(distance_mm) <= limits.travel_mm:
        raise MmsarError(f"Axis {axis} travels {limits.travel_mm:g} mm. Jog by less than that.")
    if controller.poll().state == "Alarm":
        raise MmsarError("The rail is locked until it is homed. Add --home.")
    controller.jog(axis, distance_mm, min(TRAVEL_MM_S, limits.top_speed_mm_s))
    time.sleep(2 * POLL_S)  # a move may begin late
    while controller.poll().state in ("Jog", "Run"):
        time.sleep(POLL_S)
