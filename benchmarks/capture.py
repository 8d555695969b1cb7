"""Record at the card's top rate while the window images: python benchmarks/capture.py [SECONDS]"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mmsar.app.capture.process import Emulation
from mmsar.app.gui.start import show
from mmsar.app.session.reader import Session
from mmsar.configs.limits import PACKET_BYTES
from mmsar.configs.rig import load_rig


def main(seconds):
    rig = load_rig(Path(__file__).with_name("top-rate.yaml"))
    frames = round(seconds / rig.chirp.frame_period_s)

    def begin(window):
        window.use_rig(rig, Emulation(), frames, start=True)
        window.record_action.trigger()

    with TemporaryDirectory(dir=".") as folder:
        show(begin, recordings=Path(folder), close_at_end=True)
        session = Session(next(Path(folder).iterdir()))
        span_s = np.ptp(session.index["time_s"])
        rate = (session.frames - 1) * rig.chirp.frame_bytes / PACKET_BYTES / span_s
        print(f"{span_s:.1f} s at {rate:,.0f} packets a second: {session.lost_bytes} bytes lost")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 60)
