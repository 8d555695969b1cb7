"""`mmsar train`"""

import argparse
from importlib.util import find_spec
from pathlib import Path

from mmsar.configs.errors import MmsarError


def run(options: argparse.Namespace) -> None:
    if missing := [name for name in ("torch", "onnx", "onnxscript") if not find_spec(name)]:
        raise MmsarError(
            f"Training needs {', '.join(missing)}. "
            'In the folder of the project, run: pip install ".[train]"'
        )
    if not 0 <= options.seed < 2**31:
        raise MmsarError(f"--seed is {options.seed}. Use 0 to {2**31 - 1}.")
    import torch

    from mmsar.models.ifnet.task import IfnetTask
    from mmsar.models.sstu.task import SstuTask
    from mmsar.models.training.loop import Plan, train

    torch.manual_seed(options.seed)
    task: SstuTask | IfnetTask
    if options.network == "sstu":
        task = SstuTask(options.configuration)
    else:
        task = IfnetTask(options.configuration, options.scans, options.depth)
    out, steps = options.out or Path("runs", task.name), options.steps or task.default_steps
    plan = Plan(
        out,
        steps,
        options.minutes,
        options.seed,
        options.device,
        options.start_from,
        options.batch_scale,
    )
    train(task, plan)
