"""One axis of a GRBL 1.1 controller, in machine millimetres."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from mmsar.configs.errors import MmsarError
from mmsar.drivers.errors import RailError
from mmsar.drivers.grbl import protocol
from mmsar.drivers.serial_link import SerialLink

POLL_S = 0.1  # the most that GRBL's authors call possible
_BOOT_S = 2.5


@dataclass(frozen=True)
class Poll:
    """The carriage was here at some moment between the two perf_counter times."""

    sent_s: float
    received_s: float
    state: str
    position_mm: float


@dataclass(frozen=True)
class Axis:
    steps_per_mm: float
    top_speed_mm_s: float
    acceleration_mm_s2: float
    travel_mm: float


class Grbl:
    def __init__(self, link: SerialLink, axis: str, timeout_s: float = 2.0) -> None:
        self._link, self._letter, self._timeout_s = link, axis, timeout_s
        self._index = protocol.AXES.index(axis)
        self._settings: dict[int, float] = {}
        self._offset: float | None = None
        self._banner = ""
        self._connected = False
        self.low_end_mm: float | None = None  # of the travel; known once homed

    def connect(self) -> None:
        """Opening the port reboots an Arduino; other boards stay silent, and may be moving."""
        self._await_banner(_BOOT_S)
        self.halt()
        self._command("$$")
        if any(not self._settings.get(base + self._index, 0) > 0 for base in (100, 110, 120, 130)):
            raise RailError(
                f"The {self._link.name} lists no steps, rate, acceleration and travel for axis "
                f"{self._letter}. Set $100, $110, $120 and $130 (x) or their y and z fellows."
            )
        self._connected = True

    @property
    def axis(self) -> Axis:
        steps, rate, acceleration, travel = (
            self._settings[base + self._index] for base in (100, 110, 120, 130)
        )
        top = rate / 60
        if "Grbl 1.1" in self._banner:
            top = min(top, protocol.STEP_CEILING_HZ / steps)
        return Axis(steps, top, acceleration, travel)

    def home(self, cancelled: Callable[[], bool] = lambda: False) -> None:
        """GRBL answers nothing while it homes, and says ok even when it failed."""
        seek_mm_s = max(self._settings.get(25, 500), 1) / 60
        longest_mm = max(self._settings.get(number, 0) for number in (130, 131, 132))
        if not self._command("$H", 30 + 3 * longest_mm / seek_mm_s, cancelled):
            self._link.write(protocol.RESET)  # a feed hold does not act on homing
            return
        position_mm, travel_mm = self.poll().position_mm, self.axis.travel_mm
        # A build option puts zero at the switch, which makes the travel positive.
        homes_low = int(self._settings.get(23, 0)) >> self._index & 1
        self.low_end_mm = 0.0 if homes_low and position_mm > -travel_mm / 2 else -travel_mm

    def check_move(self, machine_mm: float, speed_mm_s: float) -> None:
        """Refuse what GRBL would silently slow down, or answer with an alarm."""
        axis = self.axis
        if speed_mm_s > axis.top_speed_mm_s:
            raise RailError(
                f"The rail cannot do {speed_mm_s:g} mm/s (its ${110 + self._index} and step rate). "
                f"Use speed_mm_s {int(axis.top_speed_mm_s * 10) / 10:g} or less."
            )
        if self.low_end_mm is not None and not 0 <= machine_mm - self.low_end_mm <= axis.travel_mm:
            raise RailError(
                f"{machine_mm - self.low_end_mm:g} mm is outside the rail's travel. "
                f"Keep start_mm plus length_mm, and any jog, within 0 to {axis.travel_mm:g}."
            )

    def move(self, machine_mm: float, speed_mm_s: float) -> None:
        """Queue a move; poll to see it end."""
        self.check_move(machine_mm, speed_mm_s)
        self._command(protocol.move(self._letter, machine_mm, speed_mm_s))

    def jog(self, distance_mm: float, speed_mm_s: float) -> None:
        self.check_move(self.poll().position_mm + distance_mm, speed_mm_s)
        self._command(protocol.jog(self._letter, distance_mm, speed_mm_s))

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
        with suppress(MmsarError):  # after some alarms it is deaf to all but a reset
            while (
                self.poll().state in ("Run", "Jog", "Hold:1") and time.perf_counter() < deadline_s
            ):
                time.sleep(0.02)
        self._link.write(protocol.RESET)
        if not self._await_banner(self._timeout_s):
            raise self._silence()
        self._connected = connected

    def _machine_position(self, report: protocol.Report) -> float | None:
        values = {
            name: v[self._index] for name, v in report.vectors.items() if len(v) > self._index
        }
        self._offset = values.get("WCO", self._offset)
        unit_mm = 25.4 if self._settings.get(13) else 1
        if "MPos" in values:
            return values["MPos"] * unit_mm
        if "WPos" in values and self._offset is not None:
            return (values["WPos"] + self._offset) * unit_mm
        return None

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
            if line == "ok":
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
                self._banner = line
                return True
        return False

    def _silence(self) -> RailError:
        return RailError(
            f"The {self._link.name} does not answer. Check its cable and power, and that it runs "
            "GRBL 1.1 at 115200 baud."
        )
