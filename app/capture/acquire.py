"""One capture, from opening the devices to closing the session. Any radar goes with any mover."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import Protocol

from mmsar.app.capture.hand_scan import TICK_S, HandScan
from mmsar.app.capture.job import DeviceState, Health, Job, device_names
from mmsar.app.capture.rail_scan import RailScan
from mmsar.app.capture.rails import open_rail
from mmsar.app.capture.recorder import Recorder
from mmsar.app.capture.single_chip import connect_single_chip, open_radar
from mmsar.app.session.resuming import Earlier, find_earlier
from mmsar.configs.errors import MmsarError
from mmsar.configs.movers import Hand, Rail
from mmsar.configs.radars import Cascade
from mmsar.configs.rig import Rig
from mmsar.drivers.errors import DeviceError
from mmsar.drivers.t265.driver import open_t265

Cancelled = Callable[[], bool]


class _Radar(Protocol):
    def record(self, job: Job, earlier: Earlier | None) -> AbstractContextManager[Recorder]: ...


class _Mover(Protocol):
    """Its long jobs yield several times a second, so that the caller can stop them."""

    preparing: str
    progress: float | None

    def prepare(self, cancelled: Cancelled) -> Iterator[None]: ...
    def scan(self, recorder: Recorder, endless: bool) -> Generator[None, None, None]: ...


class _Elsewhere:
    """Something that mmsar neither drives nor reads."""

    preparing = "Starting"
    progress: float | None = None

    def prepare(self, cancelled: Cancelled) -> Iterator[None]:
        yield

    def scan(self, recorder: Recorder, endless: bool) -> Generator[None, None, None]:
        while True:
            time.sleep(TICK_S)
            yield


class _Report:
    """Tells each change of health, with the state of every device."""

    def __init__(self, rig: Rig, tell: Callable[[Health], None]) -> None:
        self._tell, self._last = tell, Health("Connecting")
        self._devices: dict[str, DeviceState] = {}
        self.mark(device_names(rig), "connecting")

    def __call__(self, health: Health) -> None:
        self._last = replace(health, devices=self._devices)
        self._tell(self._last)

    def mark(self, devices: Iterable[str], state: DeviceState) -> None:
        self._devices = self._devices | dict.fromkeys(devices, state)
        self(self._last)


def acquire(job: Job, cancelled: Cancelled, tell: Callable[[Health], None]) -> None:
    report = _Report(job.rig, tell)
    try:
        _acquire(job, cancelled, report)
    except DeviceError as error:
        report.mark([error.device], "failed")
        raise


def _acquire(job: Job, cancelled: Cancelled, report: _Report) -> None:
    with _connect_radar(job.rig, cancelled) as radar, ExitStack() as reports, ExitStack() as moving:
        if cancelled():
            return
        report.mark({"radar", "card"} & {*device_names(job.rig)}, "ok")
        # Only now: while another program recorded to the session, it held the devices.
        earlier = find_earlier(job.out, job.rig, job.source) if job.resume else None
        mover = moving.enter_context(_connect_mover(job.rig, earlier or Earlier()))
        report.mark(device_names(job.rig), "ok")
        report(Health(mover.preparing))
        if any(cancelled() for _ in mover.prepare(cancelled)) or cancelled():
            return

        def tell(activity: str) -> None:
            health = recorder.health(activity)
            share = recorder.intake.begun / job.frames if job.frames else mover.progress
            report(replace(health, progress=share and min(share, 1.0)))

        # Left in reverse: the mover stops first, then the radar, and then the session closes.
        with (
            radar.record(job, earlier) as recorder,
            moving,
            closing(mover.scan(recorder, job.frames is not None)) as steps,
        ):
            reports.callback(tell, "Stopping")
            for _ in steps:
                if cancelled() or not recorder.running():
                    break
                tell("Scanning")
            tell("Stopping")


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
def _connect_mover(rig: Rig, earlier: Earlier) -> Iterator[_Mover]:
    if isinstance(rig.mover, Rail):
        with open_rail(rig.mover) as controller:
            yield RailScan(controller, rig.mover, rig.chirp, earlier)
    elif isinstance(rig.mover, Hand):
        with open_t265(rig.mover) as tracker:
            yield HandScan(tracker, rig.mover)
    else:
        yield _Elsewhere()
