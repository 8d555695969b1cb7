"""What is to be captured, and how it is going."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mmsar.configs.errors import MmsarError
from mmsar.configs.rig import Rig


@dataclass(frozen=True)
class Job:
    rig: Rig
    out: Path
    frames: int | None = None  # if given, the mover goes on until they are in
    source: str = "hardware"


@dataclass(frozen=True)
class Health:
    activity: str = "Starting"
    frames: int = 0
    lost_bytes: int = 0
    notices: tuple[str, ...] = ()  # what went wrong without ending the scan


@contextmanager
def finally_call(stop: Callable[[], None]) -> Iterator[None]:
    """A device that cannot be stopped is reported, unless an earlier error explains it."""
    try:
        yield
    except BaseException:
        with suppress(MmsarError, OSError):
            stop()
        raise
    stop()
