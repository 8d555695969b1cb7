"""A whole rig on loopback: the emulated radar looks out from where the emulated mover truly is."""

import math
import struct
import zlib
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from ipaddress import IPv4Address
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from mmsar.configs.chirp import Chirp
from mmsar.configs.movers import Hand, Rail
from mmsar.configs.radars import Cascade, SingleChip
from mmsar.configs.rig import Rig
from mmsar.drivers.dca1000.emulator import HOST, Dca1000Emulator
from mmsar.drivers.dca1000.protocol import Status
from mmsar.drivers.dca1000.sockets import bind_udp
from mmsar.drivers.emulated_rail import EmulatedRail
from mmsar.drivers.emulated_scene import Scene, Vectors, recorded_frame
from mmsar.drivers.faults import Faults
from mmsar.drivers.mmwcas.emulated_disk import SshServer
from mmsar.drivers.mmwcas.emulator import MmwcasEmulator
from mmsar.drivers.t265.emulator import Strokes, T265Emulator
from mmsar.drivers.xwr.emulator import RadarEmulator

_LOOPBACK = IPv4Address(HOST)
_DROPPED_FRAMES = 5
PAINTED_M = 0.25  # on each side
_AHEAD_S, _AHEAD_BYTES = 7.0, 2**26
_Pose = tuple[Vectors, Vectors | None]


class EmulatedRig:
    """Once entered, `rig` has its ports and addresses pointed at the emulators.

    Of radar, card, board, ssh, rail and tracker, it has those that the rig has.
    """

    def __init__(self, rig: Rig, faults: Faults | None = None, play: Path | None = None) -> None:
        self.rig, self._faults, self._play = rig, faults or Faults(), play
        self._ahead: dict[int, Future[bytes]] = {}
        self._scene, self._pulses = Scene(rig, self._faults), 0
        self._scene.frame(rig.chirp, np.zeros((1, len(rig.chirp.transmitters), 3)))  # compiles

    def __enter__(self) -> Self:
        radar, mover = self.rig.radar, self.rig.mover
        with ExitStack() as stack:
            # The scene's matrices are small, and BLAS's idle threads would spin on a whole core.
            stack.enter_context(threadpool_limits(1, "blas"))
            self._pose, self._pulse_source = self._step_pose, self._step_pulses_s
            if isinstance(mover, Rail):
                offset_mm = self._scene.errors.row_offset_at(mover.timed_speed_mm_s)
                self._gantry = EmulatedRail(mover, offset_mm)
                self.rail = self._gantry.controller
                self._pose, self._pulse_source = self._rail_pose, self._gantry.pulses_s
                stack.enter_context(self.rail)
                mover = mover.model_copy(update={"port": self.rail.url})
            elif isinstance(mover, Hand):
                faults = self._faults
                self.tracker = T265Emulator(
                    mover, faults.seed, self._strokes(), faults.exact_tracker
                )
                self.tracker.early_s = (
                    self.rig.hand.time_offset_ms + faults.clock_offset_ms
                ) * 1e-3
                stack.enter_context(self.tracker)
                self._pose, chirp = self._hand_pose, self.rig.chirp
                self._renderer = ThreadPoolExecutor(1)
                stack.callback(self._renderer.shutdown, cancel_futures=True)
                count = min(_AHEAD_S / chirp.frame_period_s, _AHEAD_BYTES / chirp.frame_bytes)
                for number in range(0 if self._play else int(count)):
                    self._render_ahead(number)
                mover = mover.model_copy(update={"port": self.tracker.port, "warm_up_s": 0.3})
            radar = (
                self._cascade(radar, stack)
                if isinstance(radar, Cascade)
                else self._chip(radar, stack)
            )
            self._stack = stack.pop_all()
        self.rig = self.rig.model_copy(update={"radar": radar, "mover": mover})
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _strokes(self) -> Strokes:
        """As many rows as cover the large letter; else one, over and over."""
        if not self._scene.painted:
            return Strokes()
        height_m = self.rig.array_height_m + self.rig.chirp.wavelength_m / 4
        rows = math.ceil((PAINTED_M - height_m) / (0.7 * height_m)) + 1
        return Strokes(PAINTED_M, rows, (PAINTED_M - height_m) / max(1, rows - 1))

    def _chip(self, settings: SingleChip, stack: ExitStack) -> SingleChip:
        with bind_udp(HOST, 0) as replies, bind_udp(HOST, 0) as samples:
            reply_port, data_port = replies.getsockname()[1], samples.getsockname()[1]
            self.radar = RadarEmulator(self._to_card, self._faults.stock_firmware, settings.model)
            self.radar.sync_in = self._pulses_s
            self.card = Dca1000Emulator(reply_port, data_port, self._faults, self.radar.reset)
            stack.enter_context(self.card)
            stack.enter_context(self.radar)
        ports = {
            "reply_port": reply_port,
            "data_port": data_port,
            "command_port": self.card.command_port,
        }
        card = settings.card.model_copy(update={"address": _LOOPBACK, "host": _LOOPBACK, **ports})
        return settings.model_copy(update={"port": self.radar.url, "card": card})

    def _cascade(self, settings: Cascade, stack: ExitStack) -> Cascade:
        root = Path(stack.enter_context(TemporaryDirectory(prefix="mmsar-"))).resolve()
        image = (
            b"MSTR".ljust(20, b"\0") + struct.pack("<I", 7936) + bytes(7912)
        )  # a real one's shape
        (firmware := root / "firmware.bin").write_bytes(
            image + struct.pack("<I", zlib.crc32(image))
        )
        self.ssh = stack.enter_context(SshServer(root))
        self.board = stack.enter_context(MmwcasEmulator(self._to_board, root, self._faults))
        places = {
            "control_port": self.board.port,
            "ssh_port": self.ssh.port,
            "directory": root.as_posix(),
        }
        haste = {"settle_s": 0.01, "min_free_gib": 0.2}
        return settings.model_copy(
            update={"address": _LOOPBACK, "firmware": firmware, **places, **haste}
        )

    def _step_pulses_s(self, since_s: float, until_s: float) -> Vectors:
        """From a scanner that takes two frame periods a step."""
        step_s = 2 * self.rig.chirp.frame_period_s
        return np.arange(since_s // step_s + 1, until_s // step_s + 1) * step_s

    def _pulses_s(self, since_s: float, until_s: float) -> Iterator[float]:
        for time_s in self._pulse_source(since_s, until_s):
            if self._pulses != self._faults.missed_pulse_at:
                yield time_s
            self._pulses += 1

    def _to_card(self, chirp: Chirp, number: int, start_s: float) -> None:
        if number == self._faults.restart_at:
            self.card.restart_counters()
        if number == self._faults.overflow_at:
            self.card.report(Status.LVDS_BUFFER_FULL)
        self.card.silent |= number == self._faults.card_silent_at
        if lvds := self._frame(chirp, number, start_s):
            self.card.capture(lvds)

    def _to_board(self, chirp: Chirp, number: int, start_s: float) -> None:
        if number == self._faults.disconnect_at:
            self.board.silent = True
            self.ssh.cut()
        first = self._faults.drop_at
        frame = self._frame(chirp, number, start_s)
        dropped = first is not None and first <= number < first + _DROPPED_FRAMES
        if rate := self._faults.drops_a_minute:
            every = round(60 / rate / chirp.frame_period_s)
            dropped |= (number + every // 2) % every < 10
        if frame and not dropped:
            self.board.capture(frame, start_s)

    def _frame(self, chirp: Chirp, number: int, start_s: float) -> bytes:
        faults = self._faults
        if number >= (math.inf if faults.samples_stop_at is None else faults.samples_stop_at):
            return b""
        pose = self._pose(number, start_s + _chirp_times_s(chirp) - faults.frame_delay_ms * 1e-3)
        if self._play:
            return recorded_frame(self._play, chirp, number)
        if number in self._ahead and _sends_alike(chirp, self.rig.chirp):
            with suppress(RuntimeError, CancelledError):  # the rig is closing
                self._render_ahead(number + len(self._ahead))
                return self._ahead.pop(number).result()
        return self._scene.frame(chirp, *pose)

    def _render_ahead(self, number: int) -> None:
        """A hand's path is known beforehand, so a busy computer need not make its frames late."""
        chirp = self.rig.chirp
        since_s = number * chirp.frame_period_s + _chirp_times_s(chirp)
        self._ahead[number] = self._renderer.submit(
            lambda: self._scene.frame(chirp, *self._hand_after(since_s))
        )

    def _hand_after(self, since_s: Vectors) -> _Pose:
        origin_m, turn = self.tracker.pose_after(since_s.ravel())
        return origin_m.reshape(*since_s.shape, 3), turn.as_matrix().reshape(*since_s.shape, 3, 3)

    def _hand_pose(self, number: int, times_s: Vectors) -> _Pose:
        if number == 0:
            self.tracker.begin_s = float(times_s[0, 0]) - self.rig.chirp.chirp_period_s / 2
        self.tracker.leap_m += 0.1 * (number == self._faults.leap_at)
        self.tracker.leap_m += np.nan if number == self._faults.nan_at else 0
        self.tracker.silent |= number == self._faults.tracker_silent_at
        return self._hand_after(times_s - self.tracker.begin_s)

    def _rail_pose(self, number: int, times_s: Vectors) -> _Pose:
        if number == self._faults.limit_switch_at:
            self.rail.hit_limit_switch()
        self.rail.silent |= number == self._faults.rail_silent_at
        return self._gantry.origin_m(times_s), None

    def _step_pose(self, number: int, times_s: Vectors) -> _Pose:
        x_mm = np.full_like(times_s, number * getattr(self.rig.mover, "step_mm", 0))
        return x_mm[..., None] * np.array([1e-3, 0, 0]), None


def _chirp_times_s(chirp: Chirp) -> Vectors:
    """[loop, transmitter], into the frame."""
    return (np.arange(chirp.chirps).reshape(chirp.loops, -1) + 0.5) * chirp.chirp_period_s


def _sends_alike(programmed: Chirp, planned: Chirp) -> bool:
    """Whether the driver has told the radar what the rig says."""
    keys = ("transmitters", "frame_bytes", "frame_period_s", "chirp_period_s", "frequency_hz")
    pairs = [(getattr(programmed, key), getattr(planned, key)) for key in keys]
    return all(np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=1e-6) for a, b in pairs)
