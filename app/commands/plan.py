"""`mmsar plan`"""

import argparse

from mmsar.app.capture.plan import describe_plan
from mmsar.configs.rig import load_rig


def run(options: argparse.Namespace) -> None:
    for name, value in describe_plan(load_rig(options.rig)).items():
        print(f"{name:20}{value}")
