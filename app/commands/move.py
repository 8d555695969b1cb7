"""`mmsar move`"""

import argparse
import signal
import time
from contextlib import ExitStack

from mmsar.app.capture.rail_scan import open_rail
from mmsar.app.commands.shared import on_interrupt
from mmsar.configs.errors import MmsarError
from mmsar.configs.movers import Rail
from mmsar.configs.rig import load_rig
from mmsar.drivers.grbl.driver import POLL_S

_JOG_MM_S = 50.0


def run(options: argparse.Namespace) -> None:
    rig = load_rig(options.rig)
    with (
        on_interrupt(lambda: signal.default_int_handler(signal.SIGINT, None)),
        ExitStack() as stack,
    ):
        if options.emulate:
            from mmsar.drivers.emulated_rig import EmulatedRig

            rig = stack.enter_context(EmulatedRig(rig)).rig
        if not isinstance(rig.mover, Rail):
            raise MmsarError(f"{options.rig} has no rail to move. Set `model: grbl` under mover.")
        grbl = stack.enter_context(open_rail(rig.mover))
        if options.home:
            grbl.home()
        if options.by_mm:
            if grbl.poll().state == "Alarm":
                raise MmsarError("The rail is locked until it is homed. Add --home.")
            grbl.jog(options.by_mm, min(_JOG_MM_S, grbl.axis.top_speed_mm_s))
            time.sleep(POLL_S)
        while (poll := grbl.poll()).state == "Jog":
            time.sleep(POLL_S)
    if grbl.low_end_mm is None:
        print(f"{poll.state} at machine position {poll.position_mm:.3f} mm")
    else:
        print(f"{poll.state} at {poll.position_mm - grbl.low_end_mm:.3f} mm from the low end")
