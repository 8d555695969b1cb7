"""An MMWCAS cascade, recorded."""

import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mmsar.app.capture.job import Job, finally_call
from mmsar.app.capture.recorder import Recorder
from mmsar.configs.chirp import Chirp
from mmsar.configs.errors import MmsarError
from mmsar.configs.radars import Cascade
from mmsar.drivers.errors import RadarError
from mmsar.drivers.mmwcas.commands import firmware_chunks
from mmsar.drivers.mmwcas.driver import Mmwcas
from mmsar.drivers.mmwcas.follower import Follower
from mmsar.drivers.mmwcas.index import frame_numbers
from mmsar.drivers.mmwcas.link import POWER_CYCLE, Board
from mmsar.drivers.mmwcas.shell import Shell

_SILENCE_S = 4.0  # the board stalls for up to a second, and its reader waits up to two


@contextmanager
def open_board(settings: Cascade) -> Iterator[Mmwcas]:
    try:
        tcp = socket.create_connection((str(settings.address), settings.control_port), timeout=5)
    except OSError as error:
        raise RadarError(
            f"Cannot connect to the cascade at {settings.address} ({error}). Give this computer an "
            f"address in the same /24, and check the cable. {POWER_CYCLE}"
        ) from error
    with tcp:
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        radar = Mmwcas(Board(tcp), settings.settle_s)
        radar.connect()
        with finally_call(radar.disconnect):
            yield radar


@contextmanager
def connect_cascade(
    settings: Cascade, chirp: Chirp, cancelled: Callable[[], bool]
) -> Iterator["CascadeUnit"]:
    firmware = firmware_chunks(settings.firmware)
    with Shell(settings) as shell, open_board(settings) as radar:
        if (free_gib := shell.free_bytes() / 2**30) < settings.min_free_gib:
            raise RadarError(
                f"The cascade's SSD has {free_gib:.1f} GiB free, and a capture needs "
                f"{settings.min_free_gib:g}. Delete recordings that you no longer need from "
                f"{settings.directory} on the board."
            )
        radar.boot(firmware, cancelled)
        if not cancelled():
            radar.configure(chirp)
        yield CascadeUnit(radar, shell, settings)


class CascadeUnit:
    def __init__(self, radar: Mmwcas, shell: Shell, settings: Cascade) -> None:
        self._radar, self._shell = radar, shell
        # A name used twice would mix two captures.
        self._directory = (
            f"{settings.directory}/mmsar_{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(2)}"
        )

    @contextmanager
    def record(self, job: Job) -> Iterator[Recorder]:
        radar, chirp = self._radar, job.rig.chirp

        def watch() -> None:
            radar.watch()
            if time.perf_counter() - (follower.heard_s or started_s) < _SILENCE_S:
                return
            if follower.heard_s is None:
                raise RadarError(
                    "The cascade takes every command but records nothing, as it does after about "
                    "one boot in four. Power-cycle it; a software reboot hangs it."
                )
            raise RadarError(
                f"No frames have come from the cascade for {_SILENCE_S:g} s. {POWER_CYCLE}"
            )

        with self._shell.follow(self._directory, chirp.frame_bytes // 4) as tcp:
            follower = Follower(
                tcp, chirp.frame_bytes, lambda frame: recorder.writer.put(frame), job.frames
            )
            radar.arm(chirp, self._directory)
            recorder = Recorder(job, follower)
            recorder.details["board_directory"] = self._directory
            recorder.watch, recorder.conclude = (
                watch,
                lambda: self._read_index(recorder, follower, chirp),
            )
            with recorder, finally_call(radar.stop):
                radar.start()
                started_s = time.perf_counter()
                yield recorder

    def _read_index(self, recorder: Recorder, follower: Follower, chirp: Chirp) -> None:
        if not follower.frames:
            return
        with suppress(MmsarError):
            if not follower.error:
                stamps_us = self._shell.finish(self._directory, chirp.frame_bytes // 4)["time_us"]
                if len(stamps_us) >= follower.frames:
                    recorder.numbers = frame_numbers(stamps_us, chirp.frame_period_s)[
                        : follower.frames
                    ]
        if recorder.numbers is None:
            recorder.note(
                "The board's index is missing, so any frames that it dropped are inferred from "
                f"arrival times. Its own copy is in {self._directory}."
            )
        elif dropped := int(recorder.numbers[-1]) + 1 - follower.frames:
            recorder.note(
                f"The board dropped {dropped} frames; the others' times are corrected for that."
            )
