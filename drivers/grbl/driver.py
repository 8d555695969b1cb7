"""A GRBL 1.1 controller."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from mmsar.drivers.controller import AXES, Axis, Controller, Poll
from mmsar.drivers.errors import RailError
from mmsar.drivers.grbl import protocol
from mmsar.drivers.serial_link import SerialLink

_BOOT_S = 2.5


class Grbl(Controller):
    def __init__(self, link: SerialLink, letters: Sequence[str], timeout_s: float = 2.0) -> None:
        super().__init__(link, letters, timeout_s)
        self._settings: dict[int, float] = {}
        self._offset: tuple[float, ...] = ()
        self._connected = False

    def connect(self) -> None:
        """Opening the port reboots an Arduino; other boards stay silent, and may be moving."""
        self._await_banner(_BOOT_S)
        self.halt()
        self._command("$$")
        self.axes = {letter: self._axis(letter) for letter in self._letters}
        self._connected = True

    def _axis(self, letter: str) -> Axis:
        numbers = [base + AXES.index(letter) for base in (100, 110, 120, 130)]
        steps, rate, acceleration, travel = values = [self._settings.get(n, 0) for n in numbers]
        if min(values) <= 0:
            raise RailError(
                f"The {self._link.name} lists no steps, rate, acceleration and travel for axis "
                f"{letter}. Set {', '.join(f'${n}' for n in numbers)}."
            )
        top = rate / 60
        if "Grbl 1.1" in self.firmware:
            top = min(top, protocol.STEP_CEILING_HZ / steps)
        return Axis(steps, top, acceleration, travel)

    def home(self, cancelled: Callable[[], bool] = lambda: False) -> None:
        """GRBL answers nothing while it homes, and says ok even when it failed."""
        seek_mm_s = max(self._settings.get(25, 500), 1) / 60
        longest_mm = max(self._settings.get(number, 0) for number in (130, 131, 132))
        self.low_end_mm = {}
        if not self._command("$H", 30 + 3 * longest_mm / seek_mm_s, cancelled):
            self._link.write(protocol.RESET)  # a feed hold does not act on homing
            return
        for letter, position_mm in self.poll().position_mm.items():
            # A build option puts zero at the switch, which makes the travel positive.
            homes_low = int(self._settings.get(23, 0)) >> AXES.index(letter) & 1
            travel_mm = self.axes[letter].travel_mm
            positive = homes_low and position_mm > -travel_mm / 2
            self.low_end_mm[letter] = 0.0 if positive else -travel_mm

    def move(self, axis: str, machine_mm: float, speed_mm_s: float) -> None:
        self.check_move(axis, machine_mm, speed_mm_s)
        self._command(protocol.move(axis, machine_mm, speed_mm_s))

    def jog(self, axis: str, distance_mm: float, speed_mm_s: float) -> None:
        """Beyond the soft limits, a jog is refused where a move would raise an alarm."""
        self.check_move(axis, self.poll().position_mm[axis] + distance_mm, speed_mm_s)
        self._command(protocol.jog(axis, distance_mm, speed_mm_s))

    def poll(self) -> Poll:
        sent_s = time.perf_counter()
        while time.perf_counter() < sent_s + self._timeout_s:
            self._link.write(protocol.STATUS)
            deadline_s = time.perf_counter() + self._timeout_s / 4
            while (line := self._line(deadline_s)) is not None:
                if report := protocol.parse_report(line):
                    if (position := self._machine_position(report)) is None:
                        break
                    return Poll(sent_s, time.perf_counter(), report.state, position)
        raise self._silence()

    def halt(self) -> None:
        """Ramp down, then drop whatever is queued. The position stays valid."""
        connected, self._connected = self._connected, False
        self._link.write(protocol.HOLD)
        deadline_s = time.perf_counter() + 10
        with suppress(RailError):  # after some alarms it is deaf to all but a reset
            while (
                self.poll().state in ("Run", "Jog", "Hold:1") and time.perf_counter() < deadline_s
            ):
                time.sleep(0.02)
        self._link.write(protocol.RESET)
        if not self._await_banner(self._timeout_s):
            raise self._silence()
        self._connected = connected

    def _machine_position(self, report: protocol.Report) -> dict[str, float] | None:
        vectors, unit_mm = report.vectors, 25.4 if self._settings.get(13) else 1
        self._offset = vectors.get("WCO", self._offset)
        values = vectors.get("MPos") or map(sum, zip(vectors["WPos"], self._offset, strict=False))
        known = dict(zip(AXES, values, strict=False))
        if not known.keys() >= set(self._letters):
            return None
        return {letter: known[letter] * unit_mm for letter in self._letters}

    def _command(
        self, text: str, timeout_s: float = 0, cancelled: Callable[[], bool] = lambda: False
    ) -> bool:
        """Send a line and wait for its ok. False if cancelled first."""
        self._link.write(f"{text}\n".encode())  # CR LF would earn two replies
        deadline_s = time.perf_counter() + (timeout_s or self._timeout_s)
        while time.perf_counter() < deadline_s:
            if cancelled():
                return False
            line = self._line(time.perf_counter() + 0.05) or ""
            if line.endswith("ok"):  # noise on the line may have come first
                return True
            if (code := protocol.parse_code(line, "error")) is not None:
                meaning = protocol.ERRORS.get(code, "see GRBL's list of error codes")
                raise RailError(f"The rail refused `{text}` with error {code}: {meaning}.")
            if setting := protocol.parse_setting(line):
                self._settings[setting[0]] = setting[1]
        raise self._silence()

    def _line(self, deadline_s: float) -> str | None:
        text = self._link.read_until(b"\n", deadline_s)
        if text is None or not self._connected:
            return text and text.strip()
        if (code := protocol.parse_code(text.strip(), "ALARM")) is not None:
            meaning = protocol.ALARMS.get(code, "see GRBL's list of alarms, and home again")
            raise RailError(f"The rail raised alarm {code}: {meaning}.")
        if protocol.is_banner(text):
            raise RailError("The rail's controller restarted. Check its power, and home again.")
        return text.strip()

    def _await_banner(self, timeout_s: float) -> bool:
        deadline_s = time.perf_counter() + timeout_s
        while (line := self._line(deadline_s)) is not None:
            if protocol.is_banner(line):
                self.firmware = line[line.index("Grbl") :].partition(" ['")[0]
                return True
        return False

    def _silence(self) -> RailError:
        return RailError(
            f"The {self._link.name} does not answer. Check its cable and power, and that it runs "
            "GRBL 1.1 at 115200 baud."
        )
