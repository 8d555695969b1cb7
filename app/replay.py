"""A recording that hands out its frames at the pace at which they came."""

import threading
import time
from pathlib import Path

import numpy as np

from mmsar.app.capture.job import Health
from mmsar.app.session.reader import Session
from mmsar.configs.errors import MmsarError


class Replay:
    def __init__(self, folder: Path, speed: float = 1.0) -> None:
        session = Session(folder)
        if not session.frames:
            raise MmsarError(f"{folder} holds no frames. Choose another recording.")
        self.rig, self.folder = session.rig, session.folder
        self.error: str | None = None
        self.frames, self._speed = session.frames, speed
        times_s = np.maximum.accumulate(session.index["time_s"])
        self._due_s = (times_s - times_s[0]) / speed
        self._lost_bytes = np.cumsum(np.r_[0, session.index["lost_bytes"]])
        self._notices = tuple(session.notices)
        self._started_s = self._stopped_s = np.inf
        self._stopping = threading.Event()

    def rewound(self) -> "Replay":
        return Replay(self.folder, self._speed)

    def start(self) -> None:
        self._started_s = time.perf_counter()

    def stop(self) -> None:
        self._stopped_s = min(self._stopped_s, time.perf_counter())
        self._stopping.set()

    def wait(self, timeout_s: float) -> bool:
        return self.released == self.frames or self._stopping.wait(timeout_s)

    @property
    def released(self) -> int:
        elapsed_s = min(time.perf_counter(), self._stopped_s) - self._started_s
        return int(np.searchsorted(self._due_s, elapsed_s, side="right"))

    @property
    def health(self) -> Health:
        frames = self.released
        return Health("Replaying", frames, int(self._lost_bytes[frames]), self._notices)
