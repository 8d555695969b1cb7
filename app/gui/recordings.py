"""Where the window's scans go. Every scan is written, so Record can still save it afterwards."""

import itertools
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path


class Recordings:
    def __init__(self, folder: Path) -> None:
        self.folder, self._ours = folder, not folder.exists()
        self._latest: Path | None = None
        self._keep = False

    @property
    def kept(self) -> Path | None:
        """The latest scan, if it is to stay and has begun."""
        return self._latest if self._keep and self._latest and any(self._latest.glob("*")) else None

    def new(self) -> Path:
        """An empty folder that no other window can have."""
        self.discard_unless_kept()
        stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
        for number in itertools.count(1):
            path = self.folder / (stamp if number == 1 else f"{stamp}_{number}")
            if not path.is_dir():
                break
        path.mkdir(parents=True)
        self._latest, self._keep = path, False
        return path

    def keep(self) -> None:
        self._keep = True

    def discard_unless_kept(self) -> None:
        if self._latest and not self.kept:
            shutil.rmtree(self._latest, ignore_errors=True)
            self._latest = None
            if self._ours:
                with suppress(OSError):  # it holds recordings
                    self.folder.rmdir()
