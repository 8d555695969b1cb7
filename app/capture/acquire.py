"""One capture, from opening the devices to closing the session. Any radar goes with any mover."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import Protocol

from mmsar.app.capture.hand_scan import TICK_S, HandScan
from mmsar.app.capture.job import Health, Job
from mmsar.app.capture.rail_scan import RailScan, open_rail
from mmsar.app.capture.recorder import Recorder
from mmsar.app.capture.single_chip import connect_single_chip, open_radar
from mmsar.configs.errors import MmsarError
from mmsar.configs.movers import Hand, Rail
from mmsar.configs.radars import Cascade
from mmsar.configs.rig import Rig
from mmsar.drivers.t265.driver import open_t265

Cancelled = Callable[[], bool]


class _Radar(Protocol):
    def record(self, job: Job) -> AbstractContextManager[Recorder]: ...


class _Mover(Protocol):
    """Its long jobs yield several times a second, so that the caller can stop them."""

    preparing: str

    def prepare(self, cancelled: Cancelled) -> Iterator[None]: ...
    def scan(self, recorder: Recorder, endless: bool) -> Generator[None, None, None]: ...


class _Elsewhere:
    """Something that mmsar neither drives nor reads."""

    preparing = "Starting"

    def prepare(self, cancelled: Cancelled) -> Iterator[None]:
        yield

    def scan(self, recorder: Recorder, endless: bool) -> Generator[None, None, None]:
        while True:
            time.sleep(TICK_S)
            yield


def acquire(job: Job, cancelled: Cancelled, tell: Callable[[Health], None]) -> None:
    tell(Health("Connecting"))
    with _connect_radar(job.rig, cancelled) as radar, ExitStack() as reports, ExitStack() as moving:
        if cancelled():
            return
        mover = moving.enter_context(_connect_mover(job.rig))
        tell(Health(mover.preparing))
        if any(cancelled() for _ in mover.prepare(cancelled)) or cancelled():
            return
        # Left in reverse: the mover stops first, then the radar, and then the session closes.
        with (
            radar.record(job) as recorder,
            moving,
            closing(mover.scan(recorder, job.frames is not None)) as steps,
        ):
            reports.callback(lambda: tell(recorder.health("Stopping")))
            for _ in steps:
                if cancelled() or not recorder.running():
                    break
                tell(recorder.health("Scanning"))
            tell(recorder.health("Stopping"))


def stop_everything(rig: Rig) -> None:
    """For when the process that held the devices has died."""
    if isinstance(rig.mover, Rail):
        with suppress(MmsarError), open_rail(rig.mover):
            pass  # connecting halts it
    with suppress(MmsarError):
        if isinstance(rig.radar, Cascade):
            from mmsar.app.capture.cascade import open_board

            with open_board(rig.radar) as cascade:
                cascade.abandon()
        else:
            with open_radar(rig.radar) as radar:
                radar.stop()


def _connect_radar(rig: Rig, cancelled: Cancelled) -> AbstractContextManager[_Radar]:
    if isinstance(rig.radar, Cascade):
        from mmsar.app.capture.cascade import connect_cascade  # ssh is slow to import

        return connect_cascade(rig.radar, rig.chirp, cancelled)
    return connect_single_chip(rig.radar, rig.chirp)


@contextmanager
def _connect_mover(rig: Rig) -> Iterator[_Mover]:
    if isinstance(rig.mover, Rail):
        with open_rail(rig.mover) as grbl:
            yield RailScan(grbl, rig.mover, rig.chirp)
    elif isinstance(rig.mover, Hand):
        with open_t265(rig.mover) as tracker:
            yield HandScan(tracker, rig.mover)
    else:
        yield _Elsewhere()
