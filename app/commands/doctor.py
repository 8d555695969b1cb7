"""`mmsar doctor`"""

import argparse
import json
from contextlib import ExitStack
from dataclasses import asdict

from mmsar.app.capture.doctor import examine
from mmsar.configs.errors import MmsarError
from mmsar.configs.rig import load_rig


def run(options: argparse.Namespace) -> None:
    rig, results = load_rig(options.rig), []
    with ExitStack() as stack:
        if options.emulate:
            from mmsar.drivers.emulated_rig import EmulatedRig

            rig = stack.enter_context(EmulatedRig(rig)).rig
        for result in examine(rig, options.out):
            results.append(result)
            if not options.json:
                print(f"{'ok' if result.ok else 'FAILED':8}{result.check:18}{result.finding}")
                print(f"{'':26}{result.remedy}\n" * bool(result.remedy), end="", flush=True)
    if options.json:
        print(json.dumps([asdict(result) for result in results], indent=2))
    if failed := [result for result in results if not result.ok]:
        raise MmsarError(
            f"{len(failed)} of {len(results)} checks failed "
            f"({', '.join(result.check for result in failed)}). First: "
            f"{failed[0].finding} {failed[0].remedy}"
        )
