"""`mmsar image`"""

import argparse
from collections import Counter
from pathlib import Path
from typing import cast

import numpy as np
from tqdm import tqdm

from mmsar.app.commands.shared import with_bar
from mmsar.app.pictures import Result
from mmsar.app.results import check_replaceable, save_result
from mmsar.app.session.format import HEADER
from mmsar.app.session.reader import Session
from mmsar.app.session.scans import Scans
from mmsar.configs.errors import MmsarError, describe
from mmsar.configs.methods import DEFAULT_LINE_METHOD, LINE_METHODS, LineMethod
from mmsar.models.line.methods import device_of, image_line
from mmsar.models.scan import Scan

_LINE_WIDTH = 2.5  # wavelengths across the scan; a board's raised transmitter stays within it


def run(options: argparse.Namespace) -> None:
    """One bad input does not stop the rest."""
    inputs = [path.parent if path.name == HEADER else path for path in options.inputs]
    failures = []
    for path, name in with_bar(list(zip(inputs, _names(inputs), strict=True)), "scan"):
        out = options.out / f"{name}.npz"
        try:
            check_replaceable(out)
            result, method, remark = _image(path, options)
            save_result(result, out, f"{name}, {method}")
            tqdm.write(f"{out}: {method}{remark}")
        except (MmsarError, OSError, MemoryError) as error:
            cause = describe(error)
            failures.append(cause if str(path) in cause else f"{path}: {cause}")
    if failures:
        raise MmsarError("\n".join(failures))


def _names(inputs: list[Path]) -> list[str]:
    paths = [path.absolute() if path.stem not in ("", "..") else path.resolve() for path in inputs]
    stems = Counter(path.stem for path in paths)
    names = [path.stem if stems[path.stem] == 1 else path.name for path in paths]
    name, count = Counter(map(str.lower, names)).most_common(1)[0]
    if count > 1:
        raise MmsarError(
            f"{count} inputs are named {name}. Image them into different --out folders."
        )
    return names


def _image(path: Path, options: argparse.Namespace) -> tuple[Result, str, str]:
    method, max_range_m, default = options.method, options.max_range, DEFAULT_LINE_METHOD
    if path.is_dir():
        session = Session(path)
        scan = Scans(session).whole(options.scan_pass, with_bar)
        max_range_m = min(max_range_m or session.rig.max_range_m, session.rig.chirp.usable_range_m)
        default = session.rig.imaging.method
    else:
        scan = Scan.load(path)
    area = np.ptp(scan.phase_centres_m[..., 1]) > _LINE_WIDTH * scan.wavelength_m
    if options.depth or options.volume or area or method not in (None, *LINE_METHODS):
        return _image_planes(scan, options)
    method = cast(LineMethod, method or default)
    result = image_line(scan, method, max_range_m, options.weights)
    return (
        result,
        method,
        f" on {device_of(method, options.weights)}, {len(result.targets)} targets",
    )


def _image_planes(scan: Scan, options: argparse.Namespace) -> tuple[Result, str, str]:
    from mmsar.models.planar.methods import (
        image_planar,
        image_volume,
    )  # rail scans need not load it

    if options.volume:
        near_m, far_m, planes = options.volume
        if options.method not in (None, "rma") or planes != int(planes) or planes > 10_000:
            raise MmsarError(
                "--volume takes two depths and a count of planes, and uses --method rma."
            )
        return image_volume(scan, np.linspace(near_m, far_m, int(planes))), "rma", ""
    motorised = np.ptp(scan.phase_centres_m[..., 2]) < 1e-6  # no tracker reports so flat a path
    method = options.method or ("rma" if motorised else "ifnet")
    result = image_planar(scan, method, options.depth, options.weights)
    return result, method, f" at a depth of {result.depth_m:.4g} m"
