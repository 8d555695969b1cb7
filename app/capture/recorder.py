"""A thread of frames recorded to a session."""

from collections.abc import Callable
from types import TracebackType
from typing import Protocol, Self

import numpy as np

from mmsar.app.capture.job import Health, Job
from mmsar.app.session.writer import SessionWriter
from mmsar.configs.errors import describe

_MAX_NOTICES = 20


class Intake(Protocol):
    error: Exception | None

    def start(self) -> None: ...
    def finish(self) -> None: ...
    def join(self, timeout: float | None = None) -> None: ...
    def is_alive(self) -> bool: ...


class Recorder:
    """Leaving it waits for the frame under way, and closes the session with its outcome."""

    def __init__(self, job: Job, intake: Intake) -> None:
        self.writer = SessionWriter(job.out, job.rig, job.source)
        self.intake = intake
        # A radar fills these in: its own checks, and what it learns once the last frame is in.
        self.watch: Callable[[], None] = lambda: None
        self.conclude: Callable[[], None] = lambda: None
        self.details: dict[str, object] = {}
        self.numbers: np.ndarray | None = None
        self._notices: list[str] = []

    def __enter__(self) -> Self:
        self.intake.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.intake.finish()
        self.intake.join()
        try:
            self.conclude()
        finally:
            cause = error or self.intake.error
            outcome = {
                "outcome": describe(cause) if cause else "complete",
                "notices": self._notices,
            }
            self.writer.close(outcome | self.details, self.numbers)
        if not error:
            self._check()

    def note(self, notice: str) -> None:
        if len(self._notices) < _MAX_NOTICES:
            self._notices.append(notice)

    def running(self) -> bool:
        """False once the frames asked for are in. Raises what went wrong in the background."""
        alive = self.intake.is_alive()
        self._check()
        if alive:
            self.watch()
        return alive

    def health(self, activity: str) -> Health:
        return Health(activity, self.writer.frames, self.writer.lost_bytes, tuple(self._notices))

    def _check(self) -> None:
        if self.intake.error:
            raise self.intake.error
        self.writer.check()
