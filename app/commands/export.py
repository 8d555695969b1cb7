"""`mmsar export`"""

import argparse

from mmsar.app.commands.shared import with_bar
from mmsar.app.output.exporting import export


def run(options: argparse.Namespace) -> None:
    export(options.source, options.out, options.scan_pass, options.calibration, with_bar)
    print(options.out)
