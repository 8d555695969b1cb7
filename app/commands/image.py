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
from mmsar.configs.methods import DEFAULT_LINE_METHOD, LINE_METHODS, LINE_WIDTH, LineMethod, Method
from mmsar.models.devices import device
from mmsar.models.line.methods import image_line
from mmsar.models.scan import Scan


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
    method, depth_m, max_range_m = options.method, options.depth, options.max_range
    area = False  # a session's rig says which kind it is, however its mover may have wandered
    if path.is_dir():
        session = Session(path, options.calibration)
        rig = session.rig
        gate_m = None if options.volume else depth_m or rig.imaging.depth_m
        scan = Scans(session, gate_m).whole(options.scan_pass, with_bar)
        for notice in session.notices:
            tqdm.write(f"{path}: {notice}")
        max_range_m = min(max_range_m or rig.max_range_m, rig.chirp.usable_range_m)
        depth_m = depth_m or rig.imaging.depth_m
        if not options.volume and bool(depth_m) == bool(rig.imaging.depth_m):
            method = method or rig.method()
        if rig.imaging.find_depth and not options.depth:
            depth_m, area = None, True
    else:
        scan = Scan.load(path)
        area = float(np.ptp(scan.phase_centres_m[..., 1])) > LINE_WIDTH * scan.wavelength_m
    if depth_m or options.volume or area or method not in (None, *LINE_METHODS):
        return _image_planes(scan, method, depth_m, options)
    method = cast(LineMethod, method or DEFAULT_LINE_METHOD)
    result = image_line(scan, method, max_range_m, options.weights)
    return (
        result,
        method,
        f" on {device(method, options.weights)}, {len(result.targets)} targets",
    )


def _image_planes(
    scan: Scan, method: str | None, depth_m: float | None, options: argparse.Namespace
) -> tuple[Result, str, str]:
    from mmsar.models.handheld.focus import image_plane  # rail scans need not load these
    from mmsar.models.planar.methods import image_volume

    if options.volume:
        near_m, far_m, planes = options.volume
        if method not in (None, "rma") or planes != int(planes) or planes > 10_000:
            raise MmsarError(
                "--volume takes two depths and a count of planes, and uses --method rma."
            )
        return image_volume(scan, np.linspace(near_m, far_m, int(planes))), "rma", ""
    motorised = np.ptp(scan.phase_centres_m[..., 2]) < 1e-6  # no tracker reports so flat a path
    method = method or ("rma" if motorised else "ifnet")
    result = image_plane(scan, method, depth_m, options.weights)
    where = device(cast(Method, method), options.weights)
    return result, method, f" on {where}, at a depth of {result.depth_m:.4g} m"
