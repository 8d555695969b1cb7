"""The `mmsar` command. Each command's module is imported only when it runs."""

import argparse
import importlib
import math
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

from mmsar.configs.errors import describe
from mmsar.configs.methods import METHODS

_Number = TypeVar("_Number", int, float)
_RIG = "a YAML file, or the name of a shipped rig: rail, handheld"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def _positive(kind: Callable[[str], _Number]) -> Callable[[str], _Number]:
    def number(text: str) -> _Number:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not above zero")
        return value

    return number


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="mmsar", description="A live SAR camera for TI millimetre-wave radars.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    _add_live(command)
    _add_offline(command)
    _add_networks(command)
    return parser


def _add_live(command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    demo = command("demo", "watch an image form on emulated hardware")
    demo.add_argument("rig", nargs="?", default="rail", help=_RIG)
    gui = command("gui", "the window, on hardware or on a recording")
    gui.add_argument("source", nargs="?", default="rail", metavar="RIG|SESSION")
    capture = command("capture", "record a scan without a window")
    capture.add_argument("rig", help=_RIG)
    capture.add_argument("--emulate", action="store_true", help="use emulated devices")
    listen = command("listen", "record a DCA1000 stream that other software started")
    listen.add_argument("--profile", required=True, type=Path, help="a TI .cfg, or a rig's YAML")
    listen.add_argument(
        "--host", required=True, help="this computer's address on the card's network"
    )
    listen.add_argument("--port", required=True, type=int, help="the data port, usually 4098")
    listen.add_argument("--sender", help="the card's address (default: the first to send samples)")
    listen.add_argument("--step-mm", type=float, help="the radar's travel from frame to frame")
    listen.add_argument("--range-bias-mm", type=float, help="how much too far targets look")
    replay = command("replay", "send a recording through the live pipeline")
    replay.add_argument("session", type=Path)
    replay.add_argument("--speed", type=_positive(float), default=1.0, help="times real time")
    replay.add_argument("--headless", action="store_true", help="write the images to --out")
    replay.add_argument("--out", type=Path, metavar="DIR")
    replay.add_argument(
        "--every",
        type=_positive(int),
        metavar="N",
        help="headless: image every Nth frame, however long it takes",
    )
    for recorder in (capture, listen):
        recorder.add_argument(
            "--out", required=True, type=Path, metavar="SESSION", help="a new folder"
        )
    for live in (demo, capture, listen):
        live.add_argument("--frames", type=_positive(int), metavar="N", help="end after N frames")
    for emulated in (demo, capture):
        emulated.add_argument(
            "--play", type=Path, metavar="BIN", help="emulate with this raw capture"
        )
        emulated.add_argument(
            "--fault", action="append", default=[], metavar="NAME=VALUE", help="such as loss=0.01"
        )
    for watched in (demo, gui, capture, replay):
        watched.add_argument(
            "--method", type=str.lower, choices=METHODS, help="in place of the rig's"
        )
    for window in (demo, gui):
        window.add_argument(
            "--recordings", type=Path, metavar="DIR", help="default: ~/mmsar-recordings"
        )
    demo.add_argument("--screenshot", type=Path, metavar="PNG", help="save the window as it closes")
    capture.add_argument(
        "--images", type=Path, metavar="DIR", help="also image live, into this folder"
    )

    move = command("move", "home or jog the rail, and say where it is")
    move.add_argument("rig", help=_RIG)
    move.add_argument("--home", action="store_true")
    move.add_argument("--by-mm", type=float, default=0.0, help="jog this far, after any homing")
    move.add_argument("--emulate", action="store_true", help="use emulated devices")
    tracker = command("setup-t265", "install the separate Python that a T265 needs")
    tracker.add_argument("--python", default="3.10", help="a Python 3.10, if none is found")
    command("plan", "what a rig will give, before scanning").add_argument("rig", help=_RIG)


def _add_offline(command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    image = command("image", "image sessions and scan files")
    image.add_argument("inputs", nargs="+", type=Path, metavar="INPUT")
    image.add_argument("--out", required=True, type=Path, metavar="DIR")
    image.add_argument("--method", type=str.lower, choices=METHODS)
    place = image.add_mutually_exclusive_group()
    place.add_argument("--depth", type=_positive(float), metavar="METRES", help="image this plane")
    place.add_argument(
        "--volume",
        type=_positive(float),
        nargs=3,
        metavar=("NEAR", "FAR", "PLANES"),
        help="image these planes",
    )
    place.add_argument(
        "--max-range", type=_positive(float), metavar="METRES", help="of a range-azimuth image"
    )
    image.add_argument("--weights", type=Path, metavar="ONNX", help="a model from `mmsar train`")
    export = command("export", "write a session as .bin (raw words) or .npz (a scan file)")
    export.add_argument("session", type=Path)
    export.add_argument("--out", required=True, type=Path, metavar="FILE")
    for reader in (image, export):
        reader.add_argument(
            "--pass",
            dest="scan_pass",
            type=_positive(int),
            metavar="N",
            help="of a session (default: the first whole one)",
        )
    info = command("info", "describe a session")
    info.add_argument("session", type=Path)
    info.add_argument("--json", action="store_true")


def _add_networks(command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    train = command("train", "train a network and export it as ONNX (needs the `train` extra)")
    networks = train.add_subparsers(dest="network", required=True)
    for name, configurations in (("sstu", ("compact", "paper")), ("ifnet", ("rigid", "paper"))):
        network = networks.add_parser(name)
        network.add_argument("--configuration", choices=configurations, default=configurations[0])
        network.add_argument(
            "--out",
            type=Path,
            metavar="DIR",
            help="resumes from a checkpoint there (default: runs/NAME)",
        )
        length = network.add_mutually_exclusive_group()
        length.add_argument("--steps", type=_positive(int))
        length.add_argument("--minutes", type=_positive(float), help="of processor or GPU time")
        network.add_argument("--seed", type=int, default=0)
        network.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
        network.add_argument("--start-from", type=Path, metavar="CHECKPOINT")
        if name == "ifnet":
            network.add_argument(
                "--scans", type=Path, nargs="+", default=[], help="your own steady scans"
            )
            network.add_argument(
                "--depth", type=_positive(float), metavar="METRES", help="of those scans"
            )
    evaluate = command("evaluate", "remake the papers' tables and plots on simulated scenes")
    evaluate.add_argument("--out", required=True, type=Path, metavar="DIR")
    evaluate.add_argument("--only", choices=("rail", "hand"))
    evaluate.add_argument("--count", type=_positive(int), default=20, help="scenes for each entry")
    evaluate.add_argument("--seed", type=int, default=0)
    evaluate.add_argument(
        "--weights", type=Path, metavar="ONNX", help="another SSTU model to include"
    )


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        importlib.import_module(f"mmsar.app.commands.{options.command.replace('-', '_')}").run(
            options
        )
    except KeyboardInterrupt:
        print("mmsar: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `mmsar info scan | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        print(f"mmsar: {describe(error)}", file=sys.stderr)
        return 1
    return 0
