"""Home and jog through one `mmsar move --follow`, since opening the port again loses the homing."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from mmsar.app.capture.job import DeviceState
from mmsar.app.gui.state.messages import Messages
from mmsar.app.gui.state.runner import Outcome, Runner
from mmsar.app.gui.state.scanner import Scanner

_REFUSED = "Refused: "


class Jogger(QObject):
    changed = Signal()

    def __init__(self, scanner: Scanner, messages: Messages) -> None:
        super().__init__()
        self._scanner, self._messages, self.runner = scanner, messages, Runner()
        self.activity: str | None = None
        self.place = ""  # in the command's words
        self._line, self._afterwards = "", list[Callable[[], object]]()
        self.runner.heard.connect(self._hear)
        scanner.rig_changed.connect(self.release)

    def home(self) -> None:
        self._order("Homing", "home")

    def jog(self, by_mm: float, rows: bool) -> None:
        self._order("Moving", f"{'row-by' if rows else 'by'} {by_mm:g}")

    def stop(self) -> None:
        self._afterwards.clear()
        if self.activity:
            self.runner.stop()

    def release(self, then: Callable[[], object] = lambda: None) -> None:
        """Frees the port, for a scan or for the doctor."""
        if not self.runner.activity:
            then()
            return
        self._afterwards.append(then)
        self.runner.end_input()
        self._set("Freeing the rail's port")

    def _order(self, activity: str, order: str) -> None:
        self._messages.clear()
        if not self.runner.activity:
            self._line = ""
            self._mark("connecting")
            self.runner.run("Moving", ["move", *self._scanner.arguments, "--follow"], self._ended)
        self.runner.write(f"{order}\n")
        self._set(activity)

    def _hear(self, text: str) -> None:
        *lines, self._line = (self._line + text).split("\n")
        for line in map(str.strip, lines):
            if line.startswith(_REFUSED):
                self._messages.fail(line.removeprefix(_REFUSED))
            else:
                self.place = line
            self._mark("ok")
            self._set(None)

    def _ended(self, outcome: Outcome) -> None:
        if outcome.error:
            self._messages.fail(outcome.error)
            self._mark("failed")
        elif self._scanner.devices.get("rail") == "connecting":
            self._mark(None)
        self.place, afterwards, self._afterwards = "", self._afterwards, []
        self._set(None)
        for work in afterwards:
            work()

    def _mark(self, state: DeviceState | None) -> None:
        others = {name: known for name, known in self._scanner.devices.items() if name != "rail"}
        self._scanner.set_devices(others | ({"rail": state} if state else {}))

    def _set(self, activity: str | None) -> None:
        self.activity = activity
        self.changed.emit()
