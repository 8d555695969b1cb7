"""The live pipeline: image the newest frames of a session while it grows or replays.

Capture and replay both feed it through the session's files, so they cannot disagree.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from mmsar.app.capture.recorder import Health
from mmsar.app.session import format as layout
from mmsar.app.session.positions import Track
from mmsar.app.session.reader import Session
from mmsar.app.session.scans import Scans
from mmsar.configs.errors import describe
from mmsar.configs.methods import LineMethod
from mmsar.configs.rig import Rig
from mmsar.models.arrays import Real
from mmsar.models.line.backprojection import compress, hann
from mmsar.models.line.image import LineImage
from mmsar.models.line.methods import apply_method, device_of, spectrum_of
from mmsar.models.simulator import simulate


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


@dataclass(frozen=True)
class View:
    frame: int
    centre_m: float  # of the aperture, along the rail
    conventional: Real  # [range, azimuth] on the result's grid
    result: LineImage
    profile: Real  # [range] of the newest position


class Imager:
    def __init__(self, session: Session, method: LineMethod) -> None:
        self._scans, self._method = Scans(session), method
        self._shown: list[int] = []

    def news(self, frame: int) -> View | None:
        """The view, unless the frame adds nothing to the last one, as on a ramp."""
        frames = self._scans.live_track(frame).frames.tolist()
        if self._shown and frames in ([], self._shown):
            return None
        self._shown = frames
        return self.view(frame)

    def view(self, frame: int) -> View | None:
        """Depends on nothing but the session up to this frame. None if no chirp is intact."""
        track = self._scans.live_track(frame)
        if not len(track):  # until the rail is under way, the array alone
            track = Track(np.array([frame]), np.zeros(1), np.zeros(1))
        if (scan := self._scans.of(track)) is None:
            return None
        spectrum = spectrum_of(scan, self._scans.session.rig.max_range_m)
        profiles = compress(scan.echoes[-1], hann(len(scan.frequency_hz)), oversampling=2)
        return View(
            frame,
            float(scan.phase_centres_m[..., 0].mean()),
            np.abs(spectrum.values),
            apply_method(spectrum, self._method),
            np.sqrt(np.mean(np.abs(profiles[:, : spectrum.grid.rows]) ** 2, axis=0)),
        )


class Pipeline(threading.Thread):
    """Runs a source to its end. When imaging is slow it skips images; the source never waits."""

    def __init__(self, source: Source, method: LineMethod, show: Callable[[View], None]) -> None:
        super().__init__(name="pipeline")
        self.source, self._method, self._show = source, method, show
        self.images = 0
        self.device = ""  # known once the imager is ready
        self._error: str | None = None

    @property
    def error(self) -> str | None:
        return self.source.error or self._error

    def run(self) -> None:
        try:
            warm_up(self.source.rig, self._method)
        except Exception as error:
            self._error = describe(error)
            return
        self.device = f"{self._method} on {device_of(self._method)}"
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
        while not (source.folder / layout.HEADER).exists():
            if ended:
                return
            ended = source.wait(0.01)
        session, done, ended = Session(source.folder), 0, False
        imager, idle = Imager(session, self._method), False
        while not ended:
            ended = source.wait(0.003 if idle else 0)
            session.refresh()
            frames = min(session.frames, source.released)
            idle, done = frames == done, frames
            if not idle and (view := imager.news(frames - 1)):
                self._show(view)
                self.images += 1


def warm_up(rig: Rig, method: LineMethod) -> None:
    """Compile the kernels and load the network before the rail moves."""
    tx, rx = rig.antennas.channels_m(rig.chirp)
    point = np.array([[0, 0, rig.max_range_m / 2]])
    scan = simulate(point, np.ones(1), tx[None], rx[None], rig.chirp.frequency_hz)
    apply_method(spectrum_of(scan, rig.max_range_m), method)
