"""Make the README's figures again: the rows of its table, and its pictures.

    python benchmarks/readme.py [ROW...] [--real SCAN.npz DEPTH_M]... [--out DIR]

Without a ROW it makes all that this computer can. `gpu` needs the `cuda` extra and a GPU. The
peers torchbp and xwr are timed where they are installed. The real scans are other people's, so
give them as scan files; docs/planar.md says where they are.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mmsar.app import api
from mmsar.models.evaluation import hand

HERE = Path(__file__).parent
SCRIPTS = ("backprojection", "capture", "gpu")
ROWS = ("simulated", "real", "pictures", *SCRIPTS)


def shaken(name: str, scans: list[api.Scan], depth_m: float) -> None:
    """Each scan is shaken by 1 mm rms, and compared with its own steady image."""
    found = {"ifnet": [], "rma": []}
    for n, steady in enumerate(scans):
        scan = hand.shake(np.random.default_rng([1, n]), steady, 1e-3)
        truth = api.image(steady, "rma", depth_m).image
        for method, scores in found.items():
            scores.append(hand.scores(api.image(scan, method, depth_m).image, truth)["psnr_db"])
    focused, plain = map(np.mean, found.values())
    print(f"{name}, {len(scans)} shakes, PSNR: {focused:.1f} dB; unfocused {plain:.1f} dB")


def pictures(out: Path) -> None:
    for rig, name, frames in (("rail", "demo", 40), ("handheld", "handheld", 300)):
        with TemporaryDirectory() as recordings:
            options = f"--frames={frames}", f"--recordings={recordings}"
            run("-m", "mmsar.app", "demo", rig, *options, f"--screenshot={out / name}.png")


def run(*arguments: object) -> None:
    if subprocess.run([sys.executable, *map(str, arguments)], check=False).returncode:
        print(f"{' '.join(map(str, arguments))} did not run on this computer.")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, help=", ".join(ROWS))
    parser.add_argument("--real", nargs=2, action="append", default=[])
    parser.add_argument("--out", type=Path, default=Path("figures"), help="for pictures and tables")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}")
    if "simulated" in options.rows:
        run("-m", "mmsar.app", "evaluate", "--out", options.out)
    for path, depth_m in options.real * ("real" in options.rows):
        shaken(path, [api.load(path)] * 10, float(depth_m))
    if "pictures" in options.rows:
        pictures(options.out)
    for name in (name for name in SCRIPTS if name in options.rows):
        run(HERE / f"{name}.py")


if __name__ == "__main__":
    main()
