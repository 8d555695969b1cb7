"""Capture in a process of its own, because one busy Python thread beside it loses packets."""

import logging
import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from mmsar.app import debugging
from mmsar.app.capture.acquire import acquire, stop_everything
from mmsar.app.capture.job import Health, Job
from mmsar.app.console import outlast_console
from mmsar.app.session.header import check_unused
from mmsar.app.session.resuming import resume_state
from mmsar.calibration.apply import background
from mmsar.configs.errors import MmsarError, describe
from mmsar.configs.limits import check_limits
from mmsar.configs.rig import Rig
from mmsar.drivers.faults import Faults


@dataclass(frozen=True)
class Emulation:
    faults: Faults = field(default_factory=Faults)
    play: Path | None = None  # a raw capture, sent in place of the simulated room


class CaptureProcess:
    """Starts, watches and stops the capture process. No method but wait() blocks."""

    def __init__(self, job: Job, emulation: Emulation | None = None) -> None:
        check_limits(job.rig)
        background(job.rig)
        if emulation:
            job = replace(job, source="emulated")
        if job.resume:
            resume_state(job.out, job.rig, job.source)
        else:
            check_unused(job.out)
        if emulation and emulation.play:
            whole = emulation.play.stat().st_size // job.rig.chirp.frame_bytes
            if not whole:
                raise MmsarError(
                    f"{emulation.play} is shorter than one frame. Check the rig's chirp."
                )
            job = replace(job, frames=min(whole, job.frames or whole))
        self.job, self._emulation = job, emulation
        self.rig, self.folder = job.rig, job.out
        self.health = Health()
        self.error: str | None = None
        self._stopping, self._ended = threading.Event(), threading.Event()

    @property
    def released(self) -> int:
        """A frame may be shown as soon as it is on disk, once a resumed session is trimmed."""
        return 0 if self.job.resume and self.health.zero_s is None else sys.maxsize

    def start(self) -> None:
        threading.Thread(target=self._supervise, name="capture").start()

    def stop(self) -> None:
        self._stopping.set()

    def wait(self, timeout_s: float | None = None) -> bool:
        """True once the devices are stopped and the session is closed."""
        return self._ended.wait(timeout_s)

    def _supervise(self) -> None:
        try:
            with ExitStack() as stack:
                job = self.job
                if self._emulation:
                    answer = stack.enter_context(_child(_emulate, job.rig, self._emulation)).recv()
                    if not isinstance(answer, Rig):
                        raise MmsarError(answer)
                    job = replace(job, rig=answer)
                if not self._stopping.is_set():
                    self._follow(job, stack.enter_context(_child(_capture, job)))
        except Exception as error:
            self.error = describe(error)
        finally:
            self._ended.set()

    def _follow(self, job: Job, pipe: Connection) -> None:
        told = False
        while True:
            if self._stopping.is_set() and not told:
                told = True
                with suppress(OSError):
                    pipe.send("stop")
            try:
                if not pipe.poll(0.02):
                    continue
                message = pipe.recv()
            except (EOFError, OSError):
                stop_everything(job.rig)
                raise MmsarError(
                    f"The capture process was killed. What it recorded is in {job.out}; "
                    "check free memory, and scan again."
                ) from None
            if not isinstance(message, Health):
                self.error = message
                return
            self.health = message


@contextmanager
def _child(work: Callable[..., None], *arguments: object) -> Iterator[Connection]:
    """The child ends when the pipe closes, so it cannot outlive a killed parent."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run_child, args=(work, theirs, *arguments))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        ours.close()
        process.join()


def _run_child(work: Callable[..., None], pipe: Connection, *arguments: Any) -> None:
    """Ctrl-C reaches every process; the parent answers it, and stops the children in order."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    outcome = None
    debugging.start()
    try:
        with outlast_console():
            work(pipe, *arguments)
    except Exception as error:
        logging.getLogger(__name__).debug("Failed", exc_info=True)
        outcome = describe(error)
    with suppress(OSError):
        pipe.send(outcome)


def _capture(pipe: Connection, job: Job) -> None:
    def cancelled() -> bool:
        try:
            return pipe.poll()  # a word from the parent, or its death
        except OSError:
            return True

    def tell(health: Health) -> None:
        with suppress(OSError):
            pipe.send(health)

    acquire(job, cancelled, tell)


def _emulate(pipe: Connection, rig: Rig, emulation: Emulation) -> None:
    from mmsar.drivers.emulated_rig import EmulatedRig  # Numba stays out of the capture process

    with (
        EmulatedRig(rig, emulation.faults, emulation.play) as emulators,
        suppress(EOFError, OSError),
    ):
        pipe.send(emulators.rig)
        pipe.recv()
