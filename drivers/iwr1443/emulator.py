"""An IWR1443 with the LVDS Stream firmware and its quirks."""

import threading
import time
from collections.abc import Callable, Iterable

from mmsar.configs.chirp import Chirp
from mmsar.configs.errors import MmsarError
from mmsar.configs.limits import chip_problems
from mmsar.configs.ti_cfg import ARGUMENT_COUNTS, Commands
from mmsar.drivers.iwr1443 import protocol
from mmsar.drivers.stream_emulator import StreamEmulator, transmit_frames

_LATCHED = ("channelCfg", "adcCfg", "lowPower")  # reach the radio only at the first start
_KNOWN = {*ARGUMENT_COUNTS, "flushCfg", "setProfileCfg", "sensorStart", "sensorStop", "version"}
_KNOWN -= {"adcbufCfg", "lvdsStreamCfg"}
_BOOT_S = 0.1


class Iwr1443Emulator(StreamEmulator):
    """Calls transmit(chirp, frame number, start time) for each frame while it runs.

    sync_in(since, until) gives the times of the pulses on its trigger pin.
    """

    def __init__(
        self, transmit: Callable[[Chirp, int, float], None], stock_firmware: bool = False
    ) -> None:
        super().__init__()
        self._transmit, self._stock = transmit, stock_firmware
        self.sync_in: Callable[[float, float], Iterable[float]] = lambda *_: ()
        self._idle = threading.Event()
        self.lines: list[str] = []
        self.reset()
        self._awake_s = 0.0

    @property
    def running(self) -> bool:
        return not self._idle.is_set()

    def reset(self) -> None:
        self._idle.set()
        self._commands = Commands("emulator")
        self._latched: dict[str, list[float]] = {}
        self._buffer_samples = 0.0
        self._line = ""
        self._awake_s = time.perf_counter() + _BOOT_S

    def __exit__(self, *details: object) -> None:
        self._idle.set()
        super().__exit__(*details)

    def receive(self, byte: int) -> None:
        if time.perf_counter() < self._awake_s:
            return
        self.send(chr(byte))
        if byte not in b"\r\n":
            self._line = (self._line + chr(byte))[:255]
            return
        line, self._line = self._line, ""
        self.lines.append(line)
        replies = self._answer(*line.split()) if line.strip() else []
        if time.perf_counter() >= self._awake_s:
            prompt = protocol.DEMO_PROMPT if self._stock else protocol.STREAM_PROMPT
            self.send("".join(f"{reply}\n\r" for reply in replies) + prompt)

    def _answer(self, name: str, *words: str) -> list[str]:
        if name.startswith("%"):
            return ["Skipped"]
        if name not in _KNOWN or (self._stock and name in ("testFmkCfg", "setProfileCfg")):
            return [f"'{name}' is not recognized as a CLI command"]
        if name == "version":
            return [
                "Platform                : xWR14xx",
                "mmWave SDK Version      : 02.01.00.04",
                "Done",
            ]
        if name in ("sensorStart", "sensorStop"):
            worked = self._start() if name == "sensorStart" else self._stop()
            return ["Done" if worked else "Error -1"]
        if name == "flushCfg":
            self._commands.flush()
        elif name in ARGUMENT_COUNTS:
            try:
                self._commands.add(name, list(words))
            except ValueError:
                return ["Error: Invalid usage of the CLI command", "Error -1"]
        if name == "testFmkCfg":
            profiles = list(self._commands.profiles.values())
            self._buffer_samples = profiles[0][9] if profiles else 0
            if len(profiles) > 1:
                self._awake_s = float("inf")  # an assertion halts the firmware
        return ["Done"]

    def _start(self) -> bool:
        self._commands.last.update(self._latched)
        try:
            chirp = self._commands.chirp()
        except MmsarError:
            return False
        if self.running or any(chip_problems(chirp)) or chirp.samples != self._buffer_samples:
            return False
        self._latched = {
            key: value for key, value in self._commands.last.items() if key in _LATCHED
        }
        frames = int(self._commands.last["frameCfg"][3])
        if chirp.hardware_trigger:
            self._idle = threading.Event()
            threading.Thread(target=self._triggered, args=(chirp, self._idle), daemon=True).start()
        else:
            self._idle = transmit_frames(self._transmit, chirp, frames)
        return True

    def _triggered(self, chirp: Chirp, idle: threading.Event) -> None:
        """A pulse within a period of the last frame is ignored."""
        number, ready_s, since_s = 0, 0.0, time.perf_counter()
        while not idle.wait(0.004):
            until_s = time.perf_counter() - 0.002
            for pulse_s in self.sync_in(since_s, until_s):
                if pulse_s >= ready_s:
                    self._transmit(chirp, number, pulse_s)
                    number, ready_s = number + 1, pulse_s + chirp.frame_period_s
            since_s = until_s

    def _stop(self) -> bool:
        was_running = self.running
        self._idle.set()
        return was_running
