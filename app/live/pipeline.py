"""The live pipeline without a window: image the newest frames of a growing or replayed session.

Capture and replay both feed the imager through the session's files, so they cannot disagree.
"""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from mmsar.app.capture.job import Health
from mmsar.app.live.imagers import Imager, warm_up
from mmsar.app.live.view import Choice, View
from mmsar.app.session import format as layout
from mmsar.configs.errors import MmsarError, describe
from mmsar.configs.rig import Rig


class Source(Protocol):
    rig: Rig
    folder: Path
    error: str | None

    @property
    def health(self) -> Health: ...
    @property
    def released(self) -> int:
        """How many of the frames on disk may be shown by now."""

    def start(self) -> None: ...
    def stop(self) -> None: ...
    def wait(self, timeout_s: float) -> bool: ...


class Pipeline(threading.Thread):
    """Runs a source to its end. When imaging is slow it skips images; the source never waits."""

    def __init__(self, source: Source, choice: Choice, show: Callable[[View], None]) -> None:
        super().__init__(name="pipeline")
        self.source, self._choice, self._show = source, choice, show
        self.notice: str | None = None
        self._error: str | None = None

    @property
    def error(self) -> str | None:
        return self.source.error or self._error

    def run(self) -> None:
        try:
            warm_up(self._choice.applied(self.source.rig))
        except Exception as error:
            self._error = describe(error)
            return
        self.source.start()
        try:
            self._follow()
        except Exception as error:
            self._error = describe(error)
            self.source.stop()
        while not self.source.wait(0.1):
            pass

    def _follow(self) -> None:
        source, ended = self.source, False
        while not (source.released and (source.folder / layout.HEADER).exists()):
            if ended:
                return
            ended = source.wait(0.01)
        imager = Imager(source.folder, self._choice)
        session, done, ended, idle = imager.session, 0, False, False
        while not ended:
            ended = source.wait(0.003 if idle else 0)
            session.refresh()
            frames = min(session.frames, source.released)
            idle, done = frames == done, frames
            if frames and (ended or not idle):
                self._image(imager, frames - 1, ended)

    def _image(self, imager: Imager, frame: int, last: bool) -> None:
        try:
            view = imager.news(frame, last)
        except MmsarError as error:  # an aperture that cannot be imaged must not end the recording
            self.notice = f"Frame {frame} cannot be imaged. {error}"
            return
        if view:
            self._show(view)
            self.notice = None
