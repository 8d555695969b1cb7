"""`mmsar demo`"""

import argparse

from mmsar.app.commands.shared import emulation
from mmsar.app.gui.start import show
from mmsar.configs.limits import check_limits
from mmsar.configs.movers import Hand, Rail
from mmsar.configs.rig import load_rig

_PASSES = 1000
_HAND_S = 120  # the cascade writes 0.6 GB a minute


def run(options: argparse.Namespace) -> None:
    rig, emulated = load_rig(options.rig), emulation(options)
    check_limits(rig)
    if isinstance(rig.mover, Rail):
        rig = rig.model_copy(update={"mover": rig.mover.model_copy(update={"passes": _PASSES})})
    elif isinstance(rig.mover, Hand):
        rig = rig.model_copy(update={"mover": rig.mover.model_copy(update={"duration_s": _HAND_S})})
    rig.method(options.method)
    show(
        lambda window: window.use_rig(rig, emulated, options.frames, start=True),
        method=options.method,
        recordings=options.recordings,
        screenshot=options.screenshot,
        close_at_end=options.frames is not None,
    )
