"""Half-width arithmetic for the convolutions, while training on hardware that gains by it."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import nn

_CPU_HAS_BF16 = torch.cpu._is_avx512_bf16_supported()


def fast_layers(module: nn.Module) -> AbstractContextManager[object]:
    """Phases and propagation stay outside this: they need all 24 bits."""
    if module.training and _CPU_HAS_BF16:
        return torch.autocast("cpu", torch.bfloat16)
    return nullcontext()
