"""`mmsar doctor`"""

import argparse
import io
import json
import logging
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from mmsar.app.capture.doctor import Finding, examine
from mmsar.app.capture.log import FORMAT, logging_to, state_file
from mmsar.app.capture.report import bug_report
from mmsar.app.session.header import write_whole
from mmsar.configs.errors import MmsarError, describe, name_taken
from mmsar.configs.rig import load_rig


def run(options: argparse.Namespace) -> None:
    if options.report and options.report.exists():
        raise name_taken(options.report)
    rig, results, exchanges = load_rig(options.rig), [], logging.StreamHandler(io.StringIO())
    exchanges.setFormatter(logging.Formatter(FORMAT))
    with ExitStack() as stack, logging_to(exchanges):
        if options.emulate:
            from mmsar.drivers.emulated_rig import EmulatedRig

            rig = stack.enter_context(EmulatedRig(rig)).rig
        for result in examine(rig, options.out):
            results.append(result)
            if not options.json:
                print(_lines(result), flush=True)
    report = bug_report(rig, "\n".join(map(_lines, results)), exchanges.stream.getvalue())
    saved = _save(options.report or state_file("doctor-report.txt"), report)
    print(json.dumps([asdict(result) for result in results], indent=2) if options.json else saved)
    if failed := [result for result in results if not result.ok]:
        raise MmsarError(
            f"{len(failed)} of {len(results)} checks failed "
            f"({', '.join(result.check for result in failed)}). First: "
            f"{failed[0].finding} {failed[0].remedy}" + f" {saved}" * options.json
        )


def _lines(result: Finding) -> str:
    finding = f"{'ok' if result.ok else 'FAILED':8}{result.check:18}{result.finding}"
    return finding + f"\n{'':26}{result.remedy}" * bool(result.remedy)


def _save(path: Path, report: str) -> str:
    """The checks count even where nothing can be written."""
    try:
        write_whole(path, report.encode(errors="replace"))
    except OSError as error:
        return f"No report was written. {describe(error)} --report names another file."
    return f"To report a bug, attach {path}"
