"""Drive the rail through a scan, and log where it is."""

import itertools
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager

from mmsar.app.capture.job import finally_call
from mmsar.app.capture.recorder import Recorder
from mmsar.app.session.format import RailEvent
from mmsar.app.session.writer import RailRecord
from mmsar.configs.chirp import Chirp
from mmsar.configs.movers import Rail
from mmsar.drivers.errors import RailError
from mmsar.drivers.grbl.driver import POLL_S, Grbl, Poll
from mmsar.drivers.serial_link import open_link

_EVENTS = {"Run": RailEvent.MOVING, "Jog": RailEvent.MOVING, "Idle": RailEvent.IDLE}
_TRAVEL_MM_S = 50.0  # to the start, unless the scan itself is faster


@contextmanager
def open_rail(settings: Rail) -> Iterator[Grbl]:
    """Leaving, for whatever reason, stops the rail."""
    with open_link(settings.port, RailError, "mover.port") as link:
        grbl = Grbl(link, settings.axis)
        grbl.connect()
        with finally_call(grbl.halt):
            yield grbl


class RailScan:
    preparing = "Moving to the start"

    def __init__(self, grbl: Grbl, rail: Rail, chirp: Chirp) -> None:
        self._grbl, self._rail, self._chirp = grbl, rail, chirp
        self._log: Callable[[RailRecord], None] = lambda _: None
        self._pass = 0
        self.progress: float | None = 0.0
        self._start_mm = 0.0
        self._last = grbl.poll()

    def _check(self) -> None:
        """Refuse, before anything moves, a scan that this rail cannot make."""
        rail, axis = self._rail, self._grbl.axis
        if rail.length_mm + rail.start_mm * rail.home > axis.travel_mm:
            raise RailError(
                f"The scan does not fit the rail's {axis.travel_mm:g} mm of travel. "
                f"Use length_mm {axis.travel_mm - rail.start_mm * rail.home:g} or less."
            )
        self._grbl.check_move(self._last.position_mm, rail.speed_mm_s)
        fastest = (axis.acceleration_mm_s2 * rail.length_mm / 2) ** 0.5
        if rail.mode == "sweep" and rail.speed_mm_s > fastest:
            raise RailError(
                f"At {axis.acceleration_mm_s2:g} mm/s2, ramps would take over half of the sweep. "
                f"Use speed_mm_s {int(fastest * 10) / 10:g} or less, or a longer sweep."
            )
        if self._last.state == "Alarm" and not rail.home:
            raise RailError(
                "The rail is locked until it is homed. Set `home: true` in the rig file."
            )

    def prepare(self, cancelled: Callable[[], bool]) -> Iterator[None]:
        self._check()
        rail, grbl = self._rail, self._grbl
        self._start_mm = self._last.position_mm
        if rail.home:
            grbl.home(cancelled)
            if grbl.low_end_mm is None:
                return
            self._start_mm = grbl.low_end_mm + rail.start_mm
            speed_mm_s = min(max(rail.speed_mm_s, _TRAVEL_MM_S), grbl.axis.top_speed_mm_s)
            grbl.move(self._start_mm, speed_mm_s)
            yield from self._arrive(self._start_mm)

    def scan(self, recorder: Recorder, endless: bool) -> Generator[None, None, None]:
        rail, self._log = self._rail, recorder.writer.put
        for self._pass in itertools.count() if endless else range(rail.passes):
            way = -1 if self._pass % 2 else 1
            if rail.step_mm is None:
                yield from self._sweep(self._start_mm + rail.length_mm * (way > 0))
                continue
            for stop in range(int(rail.length_mm / rail.step_mm + 1e-6) + 1)[::way]:
                self._grbl.move(target_mm := self._start_mm + stop * rail.step_mm, rail.speed_mm_s)
                yield from self._arrive(target_mm)
                yield from self._dwell()

    def _sweep(self, target_mm: float) -> Iterator[None]:
        sent_s, speed_mm_s = time.perf_counter(), self._rail.speed_mm_s
        self._grbl.move(target_mm, speed_mm_s)
        reached_mm = round(target_mm * self._grbl.axis.steps_per_mm) / self._grbl.axis.steps_per_mm
        acceleration = self._grbl.axis.acceleration_mm_s2
        sweep = (self._along_m(reached_mm), speed_mm_s * 1e-3, acceleration * 1e-3)
        from_m = self._along_m(self._last.position_mm)
        self._log(
            RailRecord(RailEvent.SWEEP, self._pass, sent_s, time.perf_counter(), from_m, sweep)
        )
        yield from self._arrive(target_mm)

    def _arrive(self, target_mm: float) -> Iterator[None]:
        """`ok` means queued, and the first poll may still say Idle, so wait for the place too."""
        tolerance_mm, idle_polls = 1 / self._grbl.axis.steps_per_mm + 0.005, 0
        while True:
            poll = self._poll()
            yield
            if poll.state == "Idle" and abs(poll.position_mm - target_mm) <= tolerance_mm:
                return
            idle_polls += poll.state == "Idle"
            if poll.state not in _EVENTS or idle_polls > 10:
                raise RailError(
                    f"The rail stopped short, in state {poll.state}. Release any hold or door "
                    "switch, and scan again."
                )

    def _dwell(self) -> Iterator[None]:
        """Stay until the carriage is calm and one whole frame has surely passed."""
        chirp = self._chirp
        calm_s = self._last.received_s + self._rail.settle_ms * 1e-3
        while max(time.perf_counter(), self._last.sent_s + POLL_S) < calm_s:
            self._poll()
            yield
        leave_s = self._poll(settled=True).received_s + chirp.frame_period_s
        while self._poll(settled=True).sent_s < leave_s + chirp.chirps * chirp.chirp_period_s:
            yield

    def _poll(self, settled: bool = False) -> Poll:
        time.sleep(max(0, self._last.sent_s + POLL_S - time.perf_counter()))
        poll = self._last = self._grbl.poll()
        event = _EVENTS.get(poll.state, RailEvent.HELD)
        if settled and event == RailEvent.IDLE:
            event = RailEvent.SETTLED
        place_m = self._along_m(poll.position_mm)
        self._log(RailRecord(event, self._pass, poll.sent_s, poll.received_s, place_m))
        share = min(1, max(0, place_m * 1e3 / self._rail.length_mm))
        self.progress = (self._pass + (1 - share if self._pass % 2 else share)) / self._rail.passes
        return poll

    def _along_m(self, machine_mm: float) -> float:
        return (machine_mm - self._start_mm) * 1e-3
