"""`mmsar listen`"""

import argparse
import socket
from functools import partial
from pathlib import Path
from typing import Any

from mmsar.app.capture.job import Job
from mmsar.app.capture.single_chip import StreamIntake, record_socket
from mmsar.app.commands.shared import follow, on_interrupt, summary
from mmsar.calibration.apply import background
from mmsar.configs.errors import MmsarError
from mmsar.configs.limits import check_recordable
from mmsar.configs.movers import Steps
from mmsar.configs.radars import Cascade
from mmsar.configs.rig import Rig, load_rig
from mmsar.configs.section import validated
from mmsar.configs.ti_cfg import read_cfg
from mmsar.drivers.dca1000.sockets import bind_udp


def run(options: argparse.Namespace) -> None:
    values = _settings(options.profile)
    if options.step_mm is not None:
        values["mover"] = {"model": "steps", "step_mm": options.step_mm}
    if options.range_bias_mm is not None:
        values.setdefault("calibration", {})["range_bias_mm"] = options.range_bias_mm
    rig = validated(Rig, values, options.profile)
    check_recordable(rig)
    background(rig)
    sender = options.sender and _address(options.sender)
    with bind_udp(_address(options.host), options.port) as udp:
        job = Job(rig, options.out, options.frames, "listen")
        recorder = record_socket(udp, job, partial(StreamIntake, udp, job, sender))

        def ended(timeout_s: float) -> bool:
            recorder.intake.join(timeout_s)
            return not recorder.running()

        with on_interrupt(recorder.intake.finish), recorder:
            print(
                "listening on {}:{}; Ctrl-C ends the recording".format(*udp.getsockname()),
                flush=True,
            )
            follow(lambda: recorder.health("Listening"), ended, options.frames)
    print(summary(options.out, recorder.health("")))


def _address(text: str) -> str:
    try:
        return socket.inet_ntoa(socket.inet_aton("127.0.0.1" if text == "localhost" else text))
    except OSError:
        raise MmsarError(f"{text} is not an IPv4 address. Write it like 192.168.33.30.") from None


def _settings(profile: Path) -> dict[str, Any]:
    if profile.suffix.lower() in (".yaml", ".yml"):
        rig = load_rig(profile)
        if isinstance(rig.radar, Cascade):
            raise MmsarError(f"{profile} is a cascade, which sends no stream. Use `mmsar capture`.")
        mover = rig.mover if isinstance(rig.mover, Steps) else Steps()  # no rail is read here
        return rig.model_dump() | {"mover": mover.model_dump()}
    commands = read_cfg(profile)
    chirp = commands.chirp()
    if commands.headers:
        raise MmsarError(
            f"{profile} mixes headers or user data with the samples, so frames cannot be told "
            "apart. Start the radar with `setProfileCfg disable ADC disable`."
        )
    if chirp.lanes != 4:
        raise MmsarError(
            f"{profile} is for another chip than the IWR1443, whose antennas lie elsewhere. "
            "Give a rig file that names it as the chirp and lists antennas.tx_mm and rx_mm."
        )
    return {"chirp": chirp, "mover": {"model": "steps"}}
