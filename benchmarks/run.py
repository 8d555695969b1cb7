"""Time every feature through the command line, the window and Python, beside a baseline.

    python benchmarks/run.py [FEATURE...] [--sizes small usual large]

It prints a Markdown table of seconds and peak memory. It needs Linux and 12 GB of disk in the
current folder. Each cell is a process of its own; features.py says what it does.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent
SIZES = ("small", "usual", "large")
WAYS = ("cli", "gui", "python", "baseline")


def cell(*arguments) -> str:
    command = [sys.executable, HERE / "features.py", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        said = process.stdout.read().splitlines()
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, arguments))} failed")
    return said[-1] if said else ""


def main() -> None:
    known = cell("list").split()
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("features", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    options = parser.parse_args()
    if unknown := set(options.features) - set(known):
        parser.error(f"there is no feature {unknown.pop()}")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    print("| Feature | Size | Command | Window | Python | Baseline |\n" + "|---" * 6 + "|")
    with TemporaryDirectory(dir=".") as folder:
        for feature in (name for name in known if name in options.features):
            for size in options.sizes:
                if label := cell("prepare", feature, size, folder):
                    cells = [cell(way, feature, size, folder) for way in WAYS]
                    print(f"| {feature} | {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
