"""Muon: momentum whose update of each weight matrix is made orthogonal.

torch's own takes neither convolution kernels nor vectors, which here follow Adam's rule.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.92
_DECAY = 0.02


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, {"lr": learning_rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        alike = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is None:
                continue
            state = self.state[weight]
            mean = state.setdefault("mean", torch.zeros_like(weight))
            mean.lerp_(weight.grad, 1 - _MOMENTUM)
            if weight.ndim > 1 and min(len(weight), weight[0].numel()) >= 16:
                update = weight.grad.lerp(mean, _MOMENTUM).flatten(1)
                alike[update.shape].append((weight, update))
            else:
                square = state.setdefault("square", weight.grad.square())
                square.lerp_(weight.grad.square(), 0.01)
                weight.addcdiv_(mean, square.sqrt() + 1e-8, value=-group["lr"] / 2)
        for shape, pairs in alike.items():
            updates = _orthogonal(torch.stack([update for _, update in pairs]))
            size = group["lr"] * 0.2 * max(shape) ** 0.5  # as large a step as Adam's
            for (weight, _), update in zip(pairs, updates, strict=True):
                weight.mul_(1 - group["lr"] * _DECAY).sub_(update.view(weight.shape), alpha=size)


def _orthogonal(matrices: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near one."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT.contiguous()
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x
