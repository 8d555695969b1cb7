"""`mmsar setup-t265`"""

import argparse

from mmsar.drivers.t265.environment import REQUIREMENT, set_up


def run(options: argparse.Namespace) -> None:
    print(f"{set_up(options.python)} has {REQUIREMENT}")
