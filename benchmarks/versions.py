"""Time rail images, `mmsar image`, exports and the cascade's `rma` beside another version of mmsar.

    python benchmarks/versions.py OTHER [line|first|image|export|cascade]...

OTHER is a folder that holds that version as `mmsar`, such as one made by `pip install --target`.
It needs Linux, and 4 GB of disk in the current folder.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
import numpy as np

from mmsar.app import api
from mmsar.models.simulator import letter_m

CASCADE = """
import sys, timeit, time
from mmsar.app.api import image, load
scan = load(sys.argv[1])
rma, bp = (image(scan, method, 0.3).image for method in ("rma", "bp"))
cpu_s = min(timeit.repeat(lambda: image(scan, "rma", 0.3), number=1, timer=time.process_time))
print(f"{100 * abs(rma - bp).max() / bp.max():.1f} % from bp, {1e3 * cpu_s:.0f} ms of CPU")
"""
LINE = """
import statistics, sys, timeit
from mmsar.app.api import image, load
for path in sys.argv[1:]:
    scan, said = load(path), []
    for method in ("bp", None):
        count = 9 if len(scan.echoes) < 50 else 1
        times_s = timeit.repeat(lambda: image(scan, method), number=1, repeat=count)
        said.append(f"{method or 'default'} {1e3 * statistics.median(times_s):.0f} ms")
    print(path.rsplit("/")[-1], *said, end="; ")
"""
# A child inherits its parent's peak memory, so a small process stands between them.
WATCH = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "mmsar.app", *sys.argv[1:]], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def python(version: dict[str, str], program: str, *arguments: object) -> str:
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.check_output(command, env=version, text=True).strip()


def command(version: dict[str, str], runs: int, *arguments: object) -> str:
    rows = []
    for _ in range(runs):
        start_s = time.perf_counter()
        used = python(version, WATCH, *arguments).split()
        rows.append([time.perf_counter() - start_s, *map(float, used)])
    return "{:.2f} s, {:.2f} s of CPU, {:.0f} MB".format(*np.min(rows, axis=0))


def main(other: str, *rows: str) -> None:
    versions = {"this": dict(os.environ), "other": os.environ | {"PYTHONPATH": other}}
    rows = rows or ("line", "first", "image", "export", "cascade")
    with TemporaryDirectory(dir=".") as name:
        folder = Path(name)
        scans = []
        for make, frames in ((inputs.rail, 20), (inputs.room, 20), (inputs.rail, 200)):
            raw = folder / f"{make.__name__}-{frames}"
            session = api.import_files(out=raw / "session", range_bias_mm=0, **make(raw, frames))
            api.load(session).save(path := raw.with_suffix(".npz"))
            scans.append(path)
        scan = scans[0]
        for key, version in versions.items() if "line" in rows else ():
            print("line", key, python(version, LINE, *scans))
        for key, version in versions.items() if "first" in rows else ():
            uncompiled = version | {"NUMBA_CACHE_DIR": str(folder.resolve() / f"{key}-kernels")}
            print("first", key, command(uncompiled, 1, "image", scan, "--out", folder / key))
        if "image" in rows:
            for key, version in versions.items():
                print("image", key, command(version, 5, "image", scan, "--out", folder / key))
        if "export" in rows:
            given = inputs.rail(folder / "noise", 1)
            words = np.random.default_rng(0).integers(-99, 99, 2**28, np.int16)
            words.tofile(raw := given["files"][0])
            options = "--profile", given["profile"], "--step-mm=0.02", "--trust-profile"
            print(f"{words.nbytes >> 20} MiB recorded")
            for key, version in versions.items():
                command(
                    version, 1, "import", raw, *options, "--out", session := folder / f"{key}-long"
                )
                for suffix in (".npz", ".mat", ".h5"):
                    out = folder / f"long{suffix}"
                    print(suffix, key, command(version, 1, "export", session, "--out", out))
                    out.unlink()
        if "cascade" in rows:
            rig, x_m = api.load_rig("handheld"), np.arange(-80, 80) * 0.9e-3
            track_m = np.column_stack([x_m, 0 * x_m, 1e-3 * np.sin(90 * x_m)])[:, None]
            tx, rx = (side + track_m for side in rig.antennas.channels_m(rig.chirp))
            points_m = np.pad(letter_m("K", 2e-3), ((0, 0), (0, 1)), constant_values=0.3)
            points_m += (tx + rx).mean(axis=(0, 1)) / 2
            api.simulate(points_m, 1, tx, rx, rig.chirp.frequency_hz).save(folder / "hand.npz")
            for key, version in versions.items():
                print("cascade", key, python(version, CASCADE, folder / "hand.npz"))


if __name__ == "__main__":
    main(*sys.argv[1:])
