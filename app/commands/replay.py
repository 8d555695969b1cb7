"""`mmsar replay`"""

import argparse

from mmsar.app.live.replay import Replay
from mmsar.app.live.view import Choice
from mmsar.app.session.reader import Session
from mmsar.configs.errors import MmsarError


def run(options: argparse.Namespace) -> None:
    writes = bool(options.out or options.video)
    if options.headless != writes or (not writes and (options.every or options.at is not None)):
        raise MmsarError(
            "--headless goes together with --out DIR or --video FILE, and --every and --at need it."
        )
    choice = Choice.of(options)
    replay = Replay(Session(options.session, choice.calibration), options.speed or 1)
    choice.applied(replay.rig)
    # The window must not wait for Numba, and headless replay must work without Qt.
    if options.headless:
        from mmsar.app.live.headless import image_replay

        image_replay(replay, choice, options)
    else:
        from mmsar.app.gui.start import show

        show(lambda window: window.bench.replay(replay.folder, choice, options.speed))
