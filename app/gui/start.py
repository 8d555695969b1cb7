"""Open the window and run Qt's event loop."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from mmsar.app.commands.shared import on_interrupt
from mmsar.app.gui.system import check_system
from mmsar.configs.errors import MmsarError
from mmsar.configs.methods import Method

if TYPE_CHECKING:
    from mmsar.app.gui.window import Window


def show(
    begin: Callable[["Window"], None],
    method: Method | None = None,
    recordings: Path | None = None,
    screenshot: Path | None = None,
    close_at_end: bool = False,
) -> None:
    check_system()
    from PySide6.QtCore import qInstallMessageHandler
    from PySide6.QtWidgets import QApplication

    from mmsar.app.gui.window import Window

    qInstallMessageHandler(_relay)
    application = QApplication.instance() or QApplication(["mmsar"])
    window = Window(recordings or Path.home() / "mmsar-recordings", method, close_at_end)
    window.show()
    with on_interrupt(window.close_soon):
        begin(window)
        application.exec()
    if screenshot:
        screenshot.parent.mkdir(parents=True, exist_ok=True)
        if not window.grab().save(str(screenshot), "PNG"):
            raise MmsarError(f"Cannot write {screenshot}. Choose another --screenshot.")
    if close_at_end and window.error:
        raise MmsarError(window.error)
    print(window.summary())


def _relay(_kind: object, _context: object, message: str) -> None:
    if "propagateSizeHints" not in message:  # the offscreen platform says so at every layout
        print(message, file=sys.stderr)
