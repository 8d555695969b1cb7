"""A whole rig on loopback: the emulated radar looks out from the emulated rail."""

from contextlib import ExitStack
from ipaddress import IPv4Address
from pathlib import Path
from typing import Self

import numpy as np

from mmsar.configs.chirp import Chirp
from mmsar.configs.rig import Rail, Rig
from mmsar.drivers.dca1000.emulator import HOST, Dca1000Emulator
from mmsar.drivers.dca1000.protocol import Status
from mmsar.drivers.dca1000.sockets import bind_udp
from mmsar.drivers.emulated_scene import Room, recorded_frame
from mmsar.drivers.faults import Faults
from mmsar.drivers.grbl.emulator import GrblEmulator
from mmsar.drivers.grbl.protocol import AXES
from mmsar.drivers.iwr1443.emulator import Iwr1443Emulator


class EmulatedRig:
    """Once entered, `rig` has its ports and addresses pointed at the emulators."""

    def __init__(self, rig: Rig, faults: Faults | None = None, play: Path | None = None) -> None:
        self.rig, self._faults, self._play = rig, faults or Faults(), play
        self._room = Room(rig, self._faults.seed)
        self._room.frame(rig.chirp, np.zeros((1, len(rig.chirp.transmitters))))  # compile it now

    def __enter__(self) -> Self:
        with bind_udp(HOST, 0) as replies, bind_udp(HOST, 0) as samples, ExitStack() as stack:
            ports = {"reply_port": replies.getsockname()[1], "data_port": samples.getsockname()[1]}
            self.radar = Iwr1443Emulator(self._transmit, self._faults.stock_firmware)
            self.card = Dca1000Emulator(
                ports["reply_port"], ports["data_port"], self._faults, self.radar.reset
            )
            self.rail = GrblEmulator(self._rail_settings())
            stack.enter_context(self.card)
            stack.enter_context(self.rail)
            stack.enter_context(self.radar)
            self._stack = stack.pop_all()
        addresses = {"address": IPv4Address(HOST), "host": IPv4Address(HOST)}
        card = self.rig.radar.card.model_copy(
            update={**addresses, **ports, "command_port": self.card.command_port}
        )
        radar = self.rig.radar.model_copy(update={"port": self.radar.url, "card": card})
        mover = self.rig.mover
        if isinstance(mover, Rail):
            mover = mover.model_copy(update={"port": self.rail.url})
        self.rig = self.rig.model_copy(update={"radar": radar, "mover": mover})
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _rail_settings(self) -> dict[int, float]:
        """A rail that is long and fast enough, and that has switches only if the rig homes."""
        mover = self.rig.mover
        if not isinstance(mover, Rail):
            return {}
        axis, top_mm_s = AXES.index(mover.axis), max(375, mover.speed_mm_s)
        return {
            20: mover.home,
            22: mover.home,
            23: 1 << axis,
            100 + axis: min(80, 30_000 // top_mm_s),
            110 + axis: 60 * top_mm_s,
            120 + axis: max(1500, top_mm_s**2 / 100),
            130 + axis: max(1000, mover.start_mm + mover.length_mm + 10),
        }

    def _transmit(self, chirp: Chirp, number: int, start_s: float) -> None:
        faults = self._faults
        if number == faults.restart_at:
            self.card.restart_counters()
        if number == faults.overflow_at:
            self.card.report(Status.LVDS_BUFFER_FULL)
        if number == faults.limit_switch_at:
            self.rail.hit_limit_switch()
        self.card.silent |= number == faults.card_silent_at
        self.rail.silent |= number == faults.rail_silent_at
        if self._play:
            lvds = recorded_frame(self._play, chirp, number)
        else:
            times_s = start_s + (np.arange(chirp.chirps) + 0.5) * chirp.chirp_period_s
            lvds = self._room.frame(chirp, self._x_m(number, times_s).reshape(chirp.loops, -1))
        if lvds:
            self.card.capture(lvds)

    def _x_m(self, number: int, times_s: np.ndarray) -> np.ndarray:
        mover = self.rig.mover
        if not isinstance(mover, Rail):
            return np.full_like(times_s, number * mover.step_mm * 1e-3)
        axis = AXES.index(mover.axis)
        start_mm = mover.start_mm - self.rail.settings[130 + axis] if mover.home else 0
        machine_mm = self.rail.carriage.position_at(times_s)[:, axis]
        return (machine_mm - start_mm - mover.length_mm / 2) * 1e-3
