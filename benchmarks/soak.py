"""Capture and image on emulated hardware for a long time, watching each process's memory.

python benchmarks/soak.py [MINUTES]

It fails if a process ends over 5 % and 5 MB above where it stood after the first fifth.
"""

import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from mmsar.app.session.reader import Session
from mmsar.configs.rig import load_rig

RIG = Path(__file__).with_name("soak.yaml")


def _role(process, main):
    if process == main:
        return "imaging"
    if any(file.path.endswith("frames.bin") for file in process.open_files()):
        return "capture"
    return "emulators" if process.net_connections() else None


def soak(minutes):
    """Each process's resident megabytes over time, and the session's frames and lost bytes."""
    frames = round(minutes * 60 / load_rig(RIG).chirp.frame_period_s)
    samples = defaultdict(list)
    with TemporaryDirectory() as folder:
        scan, images = Path(folder, "scan"), Path(folder, "images")
        command = [sys.executable, "-m", "mmsar.app", "capture", RIG, "--emulate"]
        options = ["--frames", str(frames), "--out", scan, "--images", images]
        with psutil.Popen([*command, *options], stdout=subprocess.DEVNULL) as main:
            while main.poll() is None:
                time.sleep(5)
                with suppress(psutil.Error):
                    for process in (main, *main.children()) if scan.exists() else ():
                        samples[_role(process, main)].append(process.memory_info().rss / 1e6)
                for image in sorted(images.glob("frame_*"))[:-4]:  # they would fill the disk
                    image.unlink()
        if main.returncode:
            raise SystemExit("The capture failed.")
        session = Session(scan)
    samples.pop(None, None)
    return samples, session.frames, session.lost_bytes


def main(minutes):
    samples, frames, lost_bytes = soak(minutes)
    print(f"{frames} frames, {lost_bytes} bytes lost. Median MB in each tenth of the time:")
    growing = []
    for role, values in samples.items():
        tenths = [np.median(part) for part in np.array_split(values, 10)]
        print(f"{role:10}", *(f"{value:6.1f}" for value in tenths))
        if tenths[-1] > max(1.05 * tenths[2], tenths[2] + 5):
            growing.append(role)
    if growing:
        raise SystemExit(f"Memory grows in: {', '.join(growing)}.")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 30)
