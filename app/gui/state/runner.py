"""Runs `mmsar` commands for the window, one at a time, so that it repeats none of their logic."""

import codecs
import os
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QObject, QProcess, Signal


@dataclass(frozen=True)
class Outcome:
    output: str
    error: str | None  # the command's message, if it failed
    stopped: bool  # by the user

    @property
    def ok(self) -> bool:
        return not self.error and not self.stopped


class Runner(QObject):
    changed = Signal()
    heard = Signal(str)  # the command's output
    said = Signal(str)  # for a log

    def __init__(self) -> None:
        super().__init__()
        self.activity: str | None = None
        self._process = QProcess(self)
        self._process.readyReadStandardOutput.connect(self._read)
        self._process.started.connect(self._interrupt)
        self._process.finished.connect(self._finish)
        self._process.errorOccurred.connect(self._fail)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._then: Callable[[Outcome], object] = lambda _: None
        self._output, self._stopped, self._echo = "", False, True

    def run(
        self,
        activity: str,
        arguments: Sequence[str],
        then: Callable[[Outcome], object],
        echo: bool = True,
    ) -> None:
        """No shell sees the arguments. Give options as --name=value, and paths in full."""
        if self.activity:
            then(Outcome("", f"{self.activity} is still under way. Wait, or press Stop.", False))
            return
        self.activity, self._then, self._echo = activity, then, echo
        self._output, self._stopped = "", False
        self.said.emit(f"$ {shlex.join(['mmsar', *arguments])}\n")
        self._process.start(sys.executable, ["-P", "-u", "-Xutf8", "-m", "mmsar.app", *arguments])
        self.changed.emit()

    def write(self, text: str) -> None:
        self.said.emit(f"> {text}")
        self._process.write(text.encode())

    def end_input(self) -> None:
        self._process.closeWriteChannel()

    def stop(self) -> None:
        if self.activity and not self._stopped:  # a second Ctrl-C would break off the tidying up
            self._stopped = True
            self._interrupt()

    def _interrupt(self) -> None:
        if self._stopped and self._process.state() == QProcess.ProcessState.Running:
            os.kill(self._process.processId(), signal.SIGINT)

    def _read(self) -> None:
        text = self._decoder.decode(self._process.readAllStandardOutput().data())
        self._output += text
        self.heard.emit(text)
        if self._echo:
            self.said.emit(text)

    def _fail(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._finish(1, QProcess.ExitStatus.CrashExit)

    def _finish(self, code: int, status: QProcess.ExitStatus) -> None:
        complaint = bytes(self._process.readAllStandardError().data()).decode(errors="replace")
        error = None
        if self._stopped:
            complaint = "Stopped.\n"
        elif code or status != QProcess.ExitStatus.NormalExit:
            error = complaint.rpartition("mmsar: ")[2].strip() or (
                f"{self.activity} was broken off. Check free memory, and try again."
            )
        self.activity = None
        self.said.emit(complaint)
        self._then(Outcome(self._output, error, self._stopped))
        self.changed.emit()
