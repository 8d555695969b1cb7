"""Short jobs that touch the disk, kept off the window's thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from mmsar.configs.errors import describe

_Outcome = TypeVar("_Outcome")


class Background(QObject):
    """Jobs run in order, and their outcomes are delivered on the window's thread."""

    _finished = Signal(object)

    def __init__(self, failed: Callable[[str], None]) -> None:
        super().__init__()
        self._failed, self._pool = failed, ThreadPoolExecutor(1, "background")
        self.pending, self._closed = 0, False
        self._finished.connect(self._deliver)

    def run(
        self,
        work: Callable[[], _Outcome],
        then: Callable[[_Outcome], object] = lambda _: None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        def job() -> None:
            try:
                self._finished.emit(partial(then, work()))
            except Exception as error:
                self._finished.emit(partial(failed or self._failed, describe(error)))

        if not self._closed:
            self.pending += 1
            self._pool.submit(job)

    def close(self) -> None:
        self._closed = True
        self._pool.shutdown()

    def _deliver(self, outcome: Callable[[], None]) -> None:
        self.pending -= 1
        outcome()
