"""Commands that make and read sessions and calibrations."""

from pathlib import Path

from mmsar.app.options.shared import Command, add_calibration, add_pass


def add(command: Command) -> None:
    export = command("export", "write a session as .bin (raw words) or .npz (a scan file)")
    export.add_argument("session", type=Path)
    export.add_argument("--out", required=True, type=Path, metavar="FILE")
    add_pass(export)
    add_calibration(export)
    info = command("info", "describe a session")
    info.add_argument("session", type=Path)
    info.add_argument("--json", action="store_true")
