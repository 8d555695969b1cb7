"""Follow a hand with the T265, and log where it is."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator

import numpy as np

from mmsar.app.capture.recorder import Recorder
from mmsar.configs.movers import Hand
from mmsar.drivers.errors import TrackerError
from mmsar.drivers.t265.driver import T265
from mmsar.drivers.t265.pose import FAULTS, Pose, faults

TICK_S = 0.05
_PATIENCE_S = 20


class HandScan:
    preparing = "Warming up the tracker; move it gently"

    def __init__(self, tracker: T265, hand: Hand) -> None:
        self._tracker, self._hand = tracker, hand
        self.progress: float | None = 0.0

    def prepare(self, cancelled: Callable[[], bool]) -> Iterator[None]:
        """Tracks begun at once have come out a third too short."""
        tracker, ready_s = self._tracker, None
        while ready_s is None or time.perf_counter() < ready_s or not self._sure():
            tracker.watch()
            if ready_s is None and tracker.latest:
                ready_s = time.perf_counter() + self._hand.warm_up_s
            if ready_s and time.perf_counter() > ready_s + _PATIENCE_S:
                raise TrackerError(
                    "The T265's confidence stays low. Point it at a lit scene with texture."
                )
            time.sleep(TICK_S)
            yield

    def scan(self, recorder: Recorder, endless: bool) -> Generator[None, None, None]:
        recent: deque[Pose] = deque()

        def deliver(pose: Pose) -> None:
            recorder.writer.put(pose)
            recent.append(pose)

        self._tracker.deliver, started_s, last = deliver, time.perf_counter(), 0
        try:
            while (elapsed_s := time.perf_counter() - started_s) < self._hand.duration_s or endless:
                time.sleep(TICK_S)
                self._tracker.watch()
                self.progress = elapsed_s / self._hand.duration_s
                fault = _worst(recent)
                if fault and fault != last:
                    recorder.note(
                        f"The tracker {FAULTS[fault - 1]} at {elapsed_s:.1f} s. "
                        "No image spans that moment; sweep again."
                    )
                last = fault
                yield
        finally:
            self._tracker.deliver = lambda _: None

    def _sure(self) -> bool:
        return self._tracker.latest is not None and self._tracker.latest.confidence >= 2


def _worst(recent: deque[Pose]) -> int:
    """Takes all but the newest pose, which the next look starts from."""
    if len(recent) < 2:
        return 0
    poses = [*(recent.popleft() for _ in range(len(recent) - 1)), recent[0]]
    columns = zip(*((p.time_s, p.position_m, p.rotation, p.confidence) for p in poses), strict=True)
    return int(faults(*map(np.array, columns)).max())
