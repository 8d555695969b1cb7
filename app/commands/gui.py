"""`mmsar gui`"""

import argparse
from pathlib import Path

from mmsar.app.gui.start import show
from mmsar.app.replay import Replay
from mmsar.app.session.format import HEADER
from mmsar.configs.rig import load_rig


def run(options: argparse.Namespace) -> None:
    path = Path(options.source)
    if (path / HEADER).exists() or path.name == HEADER:
        replay = Replay(path)
        show(lambda window: window.play(replay), options.method, options.recordings)
    else:
        rig = load_rig(options.source)
        show(lambda window: window.use_rig(rig), options.method, options.recordings)
