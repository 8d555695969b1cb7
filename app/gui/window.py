"""The main window. Its thread never waits on a device or an imager: a timer pulls the newest."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QCloseEvent
from PySide6.QtWidgets import QFileDialog, QLabel, QMainWindow, QStyle, QVBoxLayout, QWidget

from mmsar.app.capture.job import Job
from mmsar.app.capture.process import Capture, Emulation
from mmsar.app.gui.picture import Picture
from mmsar.app.gui.recordings import Recordings
from mmsar.app.gui.status import ALARM_STYLE, Status
from mmsar.app.gui.views import Views
from mmsar.app.imagers import View
from mmsar.app.pipeline import Pipeline, Source
from mmsar.app.replay import Replay
from mmsar.app.results import save_targets
from mmsar.configs.errors import MmsarError, describe
from mmsar.configs.methods import Method
from mmsar.configs.rig import Rig, load_rig
from mmsar.models.line.image import LineImage

_Icon = QStyle.StandardPixmap
_REFRESH_MS = 20


class Window(QMainWindow):
    def __init__(
        self, recordings: Path, method: Method | None = None, close_at_end: bool = False
    ) -> None:
        super().__init__()
        self._recordings, self._method, self._close_at_end = (
            Recordings(recordings),
            method,
            close_at_end,
        )
        self._next_source: Callable[[], Source] | None = None
        self.pipeline: Pipeline | None = None
        self.error: str | None = None
        self.shown: Picture | None = None
        self._newest: Picture | None = None
        self._running = self._closing = False

        self.views, self.status, self.banner = Views(), Status(), QLabel(wordWrap=True)
        self.banner.setTextFormat(Qt.TextFormat.PlainText)
        self.banner.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.banner.setStyleSheet(f"{ALARM_STYLE}; padding: 8px")
        self.banner.hide()
        self.setCentralWidget(centre := QWidget())
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.banner)
        layout.addWidget(self.views, stretch=1)
        self.setStatusBar(self.status)
        self.resize(1280, 700)

        self.toolbar = self.addToolBar("Scan")
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.setMovable(False)
        self.toolbar.toggleViewAction().setVisible(False)  # Stop must stay in sight
        self.start_action = self._action("Start", _Icon.SP_MediaPlay, "F5", self._start)
        self.stop_action = self._action("Stop", _Icon.SP_MediaStop, "Esc", self._stop)
        self.record_action = self._action(
            "Record", _Icon.SP_DialogSaveButton, "Ctrl+R", self._record
        )
        self.record_action.setCheckable(True)
        self.record_action.setToolTip(f"Keep this scan, from its first frame, in {recordings}")
        self.toolbar.addSeparator()
        self.open_action = self._action(
            "Open recording…", _Icon.SP_DirOpenIcon, "Ctrl+O", self._open_recording
        )
        self.rig_action = self._action(
            "Open rig…", _Icon.SP_FileIcon, "Ctrl+Shift+O", self._open_rig
        )
        self.targets_action = self._action(
            "Save targets…", _Icon.SP_FileDialogDetailedView, "Ctrl+T", self._save_targets
        )
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._refresh)
        self._timer.start()
        self._enable()

    def use_rig(
        self,
        rig: Rig,
        emulation: Emulation | None = None,
        frames: int | None = None,
        start: bool = False,
    ) -> None:
        self._next_source = lambda: Capture(Job(rig, self._recordings.new(), frames), emulation)
        self.record_action.setChecked(emulation is None)  # real scans are kept unless one says not
        self.setWindowTitle("mmsar: emulated hardware" if emulation else "mmsar")
        self.status.showMessage("Ready. Start connects the rig and scans.")
        self._enable()
        if start:
            self.start_action.trigger()

    def play(self, replay: Replay) -> None:
        """Start plays it again."""
        self._next_source = replay.rewound
        self.setWindowTitle(f"mmsar: {replay.folder.resolve().name}")
        self._enable()
        self.start_action.trigger()

    def close_soon(self) -> None:
        """Safe to call from a signal handler."""
        self._closing = True

    def summary(self) -> str:
        if not self.pipeline:
            return "Nothing was scanned."
        health, kept = self.pipeline.source.health, self._recordings.kept
        return (
            f"{health.frames} frames, {health.lost_bytes} bytes lost, "
            f"{self.pipeline.images} images, {self.pipeline.device}"
            + (f"; saved in {kept}" if kept else "")
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        """The window stays until the rail and the radar have stopped and the session is closed."""
        self._closing = True
        if self._running:
            self._stop()
            event.ignore()
        else:
            self._timer.stop()
            self._recordings.discard_unless_kept()

    def _action(self, text: str, icon: _Icon, keys: str, work: Callable[[], None]) -> QAction:
        def guarded() -> None:
            try:
                work()
            except (MmsarError, OSError) as error:
                self._report(describe(error))
                self._closing |= self._close_at_end
            self._enable()

        action = self.toolbar.addAction(self.style().standardIcon(icon), text)
        action.setShortcut(keys)
        action.setToolTip(f"{text} ({keys})")
        action.triggered.connect(guarded)
        return action

    def _enable(self) -> None:
        self.start_action.setEnabled(self._next_source is not None and not self._running)
        self.stop_action.setEnabled(self._running)
        self.open_action.setEnabled(not self._running)
        self.rig_action.setEnabled(not self._running)
        self.targets_action.setEnabled(bool(self.shown and self.shown.table))

    def _report(self, error: str | None) -> None:
        self.error = error
        self.banner.setText(error or "")
        self.banner.setVisible(bool(error))

    def _start(self) -> None:
        assert self._next_source
        self._report(None)
        source = self._next_source()
        self._record()
        method = source.rig.method(self._method)
        self.shown = self._newest = None
        self.views.clear(method, planar=bool(source.rig.imaging.depth_m))
        self.status.begin()
        self.pipeline, self._running = Pipeline(source, method, self._prepare), True
        self.pipeline.start()

    def _prepare(self, view: View) -> None:
        """Runs on the pipeline's thread."""
        self._newest = Picture.of(view, self._newest)

    def _stop(self) -> None:
        if self.pipeline:
            self.pipeline.source.stop()

    def _record(self) -> None:
        if self.record_action.isChecked():
            self._recordings.keep()
            if not self._running and self._recordings.kept:
                self.status.showMessage(f"Saved in {self._recordings.kept}")

    def _open_recording(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self, "Open a recording", str(self._recordings.folder)
        ):
            self.play(Replay(Path(folder)))

    def _open_rig(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a rig", filter="Rigs (*.yaml *.yml)")[0]:
            self.use_rig(load_rig(name))
            self._report(None)

    def _save_targets(self) -> None:
        shown = self.shown
        name = QFileDialog.getSaveFileName(self, "Save targets", "targets.csv", "CSV (*.csv)")[0]
        if shown and name and isinstance(shown.view.result, LineImage):
            save_targets(shown.view.result, Path(name))

    def _refresh(self) -> None:
        if self._running and (pipeline := self.pipeline):
            self._running = pipeline.is_alive()
            if (newest := self._newest) and newest is not self.shown:
                self.shown = newest
                self.views.display(newest)
            self.status.follow(pipeline)
            self._announce(pipeline)
            self._enable()
            self._closing |= self._close_at_end and not self._running
        if self._closing:
            self.close()

    def _announce(self, pipeline: Pipeline) -> None:
        health = pipeline.source.health
        kept = self._recordings.kept if pipeline.source.folder == self._recordings.kept else None
        if not self._running:
            self._report(pipeline.error)
            self.status.showMessage(f"Saved in {kept}" if kept else "Stopped")
        elif not pipeline.device:
            self.status.showMessage("Preparing the imager; the first start takes longest")
        else:
            message = health.activity + (f", recording to {kept}" if kept else "")
            if message != self.status.currentMessage():
                self.status.showMessage(message)
        if not self.error:
            notice = pipeline.notice or "".join(health.notices[-1:])
            self.banner.setText(notice)
            self.banner.setVisible(bool(notice))
