"""What Qt needs from a Linux system. Run as a module, it installs that where it may."""

import ctypes
import os
import shutil
import subprocess
import sys

from mmsar.configs.errors import MmsarError

# Shared libraries, with their Debian and Ubuntu packages.
_ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def missing_packages() -> list[str]:
    if sys.platform != "linux":
        return []
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    x11 = platform == "xcb" or (not platform and "DISPLAY" in os.environ)
    missing = []
    for library, package in (_ALWAYS | (_FOR_X11 if x11 else {})).items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    return missing


def check_system() -> None:
    """Qt aborts the process where these fail, with no word of the remedy."""
    if missing := missing_packages():
        raise MmsarError(_remedy(missing))
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise MmsarError(
            "There is no display for the window. Run this from a desktop or over `ssh -X`, or set "
            "QT_QPA_PLATFORM=offscreen. `mmsar capture` and `mmsar image` need none."
        )


def _remedy(missing: list[str]) -> str:
    return (
        "Qt needs system libraries that are missing. On Debian or Ubuntu, run: "
        f"sudo apt-get install {' '.join(missing)}"
    )


def _install() -> str | None:
    if (missing := missing_packages()) and shutil.which("apt-get"):
        as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
        if not as_root or shutil.which("sudo"):
            for step in (["update"], ["install", "--yes", "--no-install-recommends", *missing]):
                subprocess.run([*as_root, "apt-get", "-qq", *step], check=False)
    return _remedy(missing) if (missing := missing_packages()) else None


if __name__ == "__main__":
    raise SystemExit(_install())
