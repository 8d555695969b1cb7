"""From a session or a scan to an image, with the method and depth that suit it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmsar.app.output.pictures import Result
from mmsar.app.session.format import HEADER
from mmsar.configs.errors import MmsarError
from mmsar.configs.methods import (
    DEFAULT_LINE_METHOD,
    LINE_METHODS,
    LINE_WIDTH,
    METHODS,
    Method,
)
from mmsar.models.arrays import Real
from mmsar.models.planar.methods import image_planar, image_volume
from mmsar.models.scan import Scan

if TYPE_CHECKING:  # sessions are slow to import, and a scan file needs none
    from mmsar.app.session.reader import Session
    from mmsar.app.session.scans import Progress

_GATED_SPAN_M = 0.3  # a volume this deep fits the flat top of one range gate


@dataclass(frozen=True)
class _Choice:
    scan: Scan
    method: Method | None
    depth_m: float | None
    max_range_m: float | None
    area: bool


def image_source(
    source: Path | Session | Scan,
    method: Method | None = None,
    depth_m: float | None = None,
    *,
    volume_m: Sequence[float] | Real | None = None,
    max_range_m: float | None = None,
    scan_pass: int | None = None,
    calibration: Path | None = None,
    weights: Path | None = None,
    progress: Progress = iter,
    chosen: Callable[[Method], object] = lambda method: None,
) -> Result:
    """Image a session, a scan, or the file or folder of either.

    An area aperture gives a plane, at depth_m or else at its strongest object; so does any scan
    that is given a depth. volume_m lists the depths of a stack of planes. Other scans give range
    and azimuth. `chosen` is told the method that is used.
    """
    if method is not None and method not in METHODS:
        raise MmsarError(f"There is no method {method}. Use one of {', '.join(METHODS)}.")
    if volume_m is not None and (method not in (None, "rma") or depth_m is not None):
        raise MmsarError("A volume uses the method rma. Leave out the method and the depth.")
    source = open_source(source, calibration)
    if volume_m is not None:
        if not isinstance(source, Scan):
            shallow = np.size(volume_m) and np.ptp(volume_m) <= _GATED_SPAN_M
            gate_m = float(np.mean(volume_m)) if shallow else None
            source = _scan(source, gate_m, scan_pass, progress)
        chosen("rma")
        return image_volume(source, volume_m)
    if not isinstance(source, Scan):
        choice = _from_rig(source, method, depth_m, max_range_m, scan_pass, progress)
    else:
        area = float(np.ptp(source.phase_centres_m[..., 1])) > LINE_WIDTH * source.wavelength_m
        choice = _Choice(source, method, depth_m, max_range_m, area)
    scan, method = choice.scan, choice.method
    if choice.area or choice.depth_m is not None or method not in (None, *LINE_METHODS):
        motorised = np.ptp(scan.phase_centres_m[..., 2]) < 1e-6  # no tracker reports so flat a path
        chosen(method := method or ("rma" if motorised else "ifnet"))
        return image_planar(scan, method, choice.depth_m, weights)
    from mmsar.models.line.methods import image_line  # slow to import, and a plane needs none

    chosen(method := method or DEFAULT_LINE_METHOD)
    return image_line(scan, method, choice.max_range_m, weights)


def open_source(source: Path | Session | Scan, calibration: Path | None = None) -> Session | Scan:
    """`calibration` is a file to use in place of a session's own."""
    if not isinstance(source, Path | Scan):
        return open_source(source.folder, calibration) if calibration else source
    if isinstance(source, Path) and (source.is_dir() or source.name == HEADER):
        from mmsar.app.session.reader import Session

        return Session(source, calibration)
    if calibration:
        raise MmsarError(
            "A calibration corrects a session's raw frames, and this is a scan file. "
            "Give the session, or leave the calibration out."
        )
    return Scan.load(source) if isinstance(source, Path) else source


def _scan(
    session: Session, gate_m: float | None, scan_pass: int | None, progress: Progress
) -> Scan:
    from mmsar.app.session.scans import Scans

    return Scans(session, gate_m).whole(scan_pass, progress)


def _from_rig(
    session: Session,
    method: Method | None,
    depth_m: float | None,
    max_range_m: float | None,
    scan_pass: int | None,
    progress: Progress,
) -> _Choice:
    """The rig says which kind of scan it makes, however its mover may have wandered."""
    rig, imaging = session.rig, session.rig.imaging
    gate_m = imaging.depth_m if depth_m is None else depth_m
    if (gate_m is None) == (imaging.depth_m is None) and (gate_m or not imaging.find_depth):
        method = method or rig.method()
    return _Choice(
        _scan(session, gate_m, scan_pass, progress),
        method,
        depth_m if imaging.find_depth else gate_m,
        min(max_range_m or rig.max_range_m, rig.chirp.usable_range_m),
        imaging.find_depth,
    )
