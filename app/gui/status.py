"""The status bar: what is happening, loss, and rates."""

import time
from collections import deque

from PySide6.QtWidgets import QLabel, QStatusBar

from mmsar.app.pipeline import Pipeline

ALARM_STYLE = "color: white; background: #b3261e"


class Status(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.counts, self.loss, self.rates, self.device = labels = [QLabel() for _ in range(4)]
        for label in labels:
            label.setContentsMargins(8, 0, 8, 0)
            self.addPermanentWidget(label)
        self._due_s = 0.0
        self._history: deque[tuple[float, int, int]] = deque(maxlen=10)

    def begin(self) -> None:
        self._history.clear()

    def follow(self, pipeline: Pipeline) -> None:
        if pipeline.is_alive() and time.perf_counter() < self._due_s:
            return
        self._due_s = time.perf_counter() + 0.2  # nobody reads faster, and imaging needs the time
        health, frame_bytes = pipeline.source.health, pipeline.source.rig.chirp.frame_bytes
        self.counts.setText(f"{health.frames} frames")
        share = health.lost_bytes / max(1, health.frames * frame_bytes)
        self.loss.setText(f"{health.lost_bytes:,} bytes lost ({share:.2%})")
        if self.loss.styleSheet() != (style := ALARM_STYLE if health.lost_bytes else ""):
            self.loss.setStyleSheet(style)  # slow, even when nothing changes
        self.device.setText(pipeline.device)
        if not health.frames or health.activity == "Stopping":
            return
        self._history.append((time.perf_counter(), health.frames, pipeline.images))
        span_s, frames, images = (
            b - a for a, b in zip(self._history[0], self._history[-1], strict=True)
        )
        if span_s > 0.3:
            self.rates.setText(
                f"{frames / span_s:.1f} frames/s, {frames * frame_bytes / span_s / 1e6:.2f} MB/s, "
                f"{images / span_s:.1f} images/s"
            )
