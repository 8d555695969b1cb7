"""Sessions, scans and results as files for other programs."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from mmsar.app.atomic import atomic_write
from mmsar.app.output.containers import Arrays, Blocks, Spool, write_arrays
from mmsar.app.output.files import stored_notices
from mmsar.app.output.panels import Style
from mmsar.app.output.pictures import figure_of, save_figure
from mmsar.app.output.reading import is_result, read_result
from mmsar.app.output.tables import write_cuts, write_profiles
from mmsar.app.output.volumes import write_ply, write_tiff
from mmsar.app.session.loss import loss_notices
from mmsar.app.session.placing import whole_track
from mmsar.app.session.reader import Session
from mmsar.app.session.scans import Progress, Scans
from mmsar.app.session.streaming import ScanStream
from mmsar.configs.errors import MmsarError, name_taken
from mmsar.configs.plan import RIG_FACTS, Facts
from mmsar.models.arrays import Real
from mmsar.models.dsp import range_resolution_m
from mmsar.models.response import measure
from mmsar.models.result import Result
from mmsar.models.scan import Scan

SUFFIXES = (".bin", ".npz", ".mat", ".h5", ".csv")  # of a session
_FIGURES = (".png", ".pdf", ".svg")
RESULT_SUFFIXES = (".npz", ".mat", ".h5", ".tif", ".tiff", ".ply", ".csv", *_FIGURES)
_CHUNK_BYTES = 2**24


def export(
    source: Path | Session | Scan | Result,
    out: Path,
    scan_pass: int | None = None,
    calibration: Path | None = None,
    progress: Progress = iter,
    style: Style | None = None,
    near: tuple[float, ...] | None = None,
) -> list[str]:
    """A path is that of a session, or the .npz of a scan or a result. Returns its notices."""
    kind, notices = out.suffix.lower(), []
    if isinstance(source, Path):
        if is_result(source):
            source = read_result(source)
        elif source.is_file() and source.suffix.lower() == ".npz":
            if kind == ".npz":
                raise MmsarError(f"{source} is no session. It exports as it is, to .mat or .h5.")
            notices, source = stored_notices(source), Scan.load(source)
        else:
            source = Session(source, calibration)
    elif isinstance(source, Session) and calibration:
        source = Session(source.folder, calibration)
    _check_kind(source, out)
    if (scan_pass or calibration) and (kind == ".bin" or not isinstance(source, Session)):
        raise MmsarError(
            "A .bin holds the whole raw recording, and a scan or a result is no session. "
            "Leave out --pass and --calibration."
        )
    if isinstance(source, Result) and kind in _FIGURES:
        save_figure(figure_of(source, style=style or Style()), out)
        return [*source.notices]
    if out.exists():
        raise name_taken(out)
    with atomic_write(out) as draft:
        if isinstance(source, Session):
            return _write_session(source, draft, scan_pass, progress)
        if isinstance(source, Result):
            return _write_result(source, draft, style or Style(), near)
        _write_scan(source, draft, notices)
    return notices


def _check_kind(source: Session | Scan | Result, out: Path) -> None:
    kinds: tuple[str, ...]
    if isinstance(source, Result):
        kinds, remark = RESULT_SUFFIXES, "a result is no session"
    elif isinstance(source, Scan):
        kinds, remark = SUFFIXES[1:], "a scan is no session, and `mmsar image` makes pictures"
    else:
        kinds, remark = SUFFIXES, "`mmsar image` makes pictures and volumes"
    if out.suffix.lower() not in kinds:
        raise MmsarError(f"Cannot export to {out.name}. End it with {', '.join(kinds)}; {remark}.")


def _write_result(
    result: Result, path: Path, style: Style, near: tuple[float, ...] | None
) -> list[str]:
    kind = path.suffix.lower()
    if kind == ".csv":
        write_cuts(measure(result, near), path)
    elif kind == ".ply":
        write_ply(result, path, style.range_db)
    elif kind in (".tif", ".tiff"):
        write_tiff(result, path)
    else:
        write_arrays(path, {**result.arrays()}, {})
    return [*result.notices]


def _write_scan(scan: Scan, path: Path, notices: list[str]) -> None:
    if path.suffix.lower() == ".csv":
        return write_profiles(scan, path)
    arrays = scan.arrays() | ({"notices": np.array(notices)} if notices else {})
    if path.suffix.lower() != ".npz":
        arrays["position_m"] = scan.phase_centres_m.mean(axis=1)
        arrays["range_m"] = _range_m(scan.frequency_hz)
    write_arrays(path, arrays, {})


def _write_session(
    session: Session, path: Path, scan_pass: int | None, progress: Progress
) -> list[str]:
    kind, rig = path.suffix.lower(), session.rig
    if kind == ".bin":
        _write_words(session, path, progress)
        return loss_notices(session)
    track = whole_track(session, scan_pass)
    notices = loss_notices(session, track.frames)
    if kind == ".csv":
        write_profiles(Scans(session).sample(track, _CHUNK_BYTES), path)
        return notices
    spools: dict[str, Spool] = {}
    with ExitStack() as files:

        def keep(name: str, values: np.ndarray) -> None:
            if name not in spools:  # beside the output, since the usual folder may lie in memory
                spools[name] = Spool(files.enter_context(TemporaryFile(dir=path.parent)), values)
            spools[name].append(values)

        (stream := ScanStream(session, track)).pour(keep)
        shape = *spools["tx"].shape[:2], rig.chirp.samples
        echoes = Blocks(shape, np.dtype(np.complex64), partial(stream.echoes, progress))
        arrays: Arrays = {"echoes": echoes, **spools, "frequency_hz": rig.chirp.frequency_hz}
        arrays |= {"notices": np.array(notices)} if notices else {}
        if kind == ".npz":
            del arrays["position_m"]
            facts = vars(Facts.of_rig(rig))
            arrays |= {f"rig_{name}": np.array(facts[name]) for name in RIG_FACTS if facts[name]}
        else:
            arrays["range_m"] = _range_m(rig.chirp.frequency_hz)
        write_arrays(path, arrays, rig.model_dump(mode="json", exclude_none=True))
    return notices


def _range_m(frequency_hz: Real) -> Real:
    """Of a plain FFT along the samples."""
    count = len(frequency_hz)
    cell_m = range_resolution_m(frequency_hz) * (count - 1) / count
    return np.arange(count) * cell_m


def _write_words(session: Session, path: Path, progress: Progress) -> None:
    count = max(1, _CHUNK_BYTES // session.rig.chirp.frame_bytes)
    with path.open("wb") as file:
        for frames in progress(
            np.split(np.arange(session.frames), range(count, session.frames, count))
        ):
            file.write(session.raw(int(frames[:1].sum()), len(frames)))
