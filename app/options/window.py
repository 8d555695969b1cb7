"""Commands that show images as they form."""

from pathlib import Path

from mmsar.app.options.shared import (
    RIG,
    Command,
    add_calibration,
    add_emulation,
    add_frames,
    add_method,
    positive,
)


def add(command: Command) -> None:
    demo = command("demo", "watch an image form on emulated hardware")
    demo.add_argument("rig", nargs="?", default="rail", help=RIG)
    gui = command("gui", "the window, on hardware or on a recording")
    gui.add_argument("source", nargs="?", default="rail", metavar="RIG|SESSION")
    replay = command("replay", "send a recording through the live pipeline")
    replay.add_argument("session", type=Path)
    replay.add_argument("--speed", type=positive(float), default=1.0, help="times real time")
    replay.add_argument("--headless", action="store_true", help="write the images to --out")
    replay.add_argument("--out", type=Path, metavar="DIR")
    replay.add_argument(
        "--every",
        type=positive(int),
        metavar="N",
        help="headless: image every Nth frame, however long it takes",
    )
    for window in (demo, gui):
        window.add_argument(
            "--recordings", type=Path, metavar="DIR", help="default: ~/mmsar-recordings"
        )
    demo.add_argument("--screenshot", type=Path, metavar="PNG", help="save the window as it closes")
    add_frames(demo)
    add_emulation(demo)
    add_calibration(replay)
    for watched in (demo, gui, replay):
        add_method(watched)
