"""What people write down about a session. It is plain text in the session's folder."""

from datetime import datetime
from pathlib import Path

from mmsar.configs.errors import MmsarError

NOTES = "notes.txt"
MAX_BYTES = 2**18


def read_notes(folder: Path) -> str:
    """The end of them, if they are over MAX_BYTES."""
    if not (path := folder / NOTES).exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - MAX_BYTES))
        return file.read().decode("utf-8-sig", errors="replace")


def add_note(folder: Path, text: str) -> None:
    """Only ever appends, so two writers cannot lose each other's lines."""
    if not text.strip():
        raise MmsarError("The note is empty. Give its text.")
    unended = "\n" if read_notes(folder)[-1:] not in ("", "\n") else ""
    with (folder / NOTES).open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{unended}{datetime.now():%Y-%m-%d %H:%M}  {text.strip()}\n")
