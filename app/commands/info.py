"""`mmsar info`"""

import argparse
import json
from dataclasses import asdict

import numpy as np

from mmsar.app.session.reader import Session
from mmsar.configs.figures import describe_figures, figures


def run(options: argparse.Namespace) -> None:
    session = Session(options.session)
    chirp, index, ending = session.rig.chirp, session.index, session.ending or {}
    duration_s = np.ptp(index["time_s"]) + chirp.frame_period_s if session.frames else 0
    facts = {
        "created": session.header.get("created"),
        "source": session.header.get("source"),
        "outcome": ending.get("outcome", "interrupted, or still recording"),
        "notices": ending.get("notices", []),
        "frames": session.frames,
        "frame_bytes": chirp.frame_bytes,
        "lost_bytes": session.lost_bytes,
        "damaged_frames": int(np.count_nonzero(index["lost_bytes"])),
        "duration_s": round(float(duration_s), 3),
        "channels": chirp.channels,
        "samples": chirp.samples,
        "datagrams": {name: int(count) for name, count in ending.get("datagrams", {}).items()},
    }
    if options.json:
        rig = session.rig.model_dump(mode="json")
        print(json.dumps(facts | asdict(figures(session.rig)) | {"rig": rig}, indent=2))
        return
    counts = ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in facts["datagrams"].items())
    shown = {"datagrams": counts or "not counted", "notices": " ".join(facts["notices"]) or "none"}
    for name, value in (facts | shown | describe_figures(session.rig)).items():
        print(f"{name:20}{value}")
