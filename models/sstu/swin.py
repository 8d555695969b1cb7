"""Swin Transformer stages on [batch, range, azimuth, channel] tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class WindowAttention(nn.Module):
    """Self-attention inside windows, with a learned bias for each relative position.

    Shifted windows come from padding, not from a cyclic roll, so any size works without masks.
    """

    bias_index: Tensor

    def __init__(self, width: int, heads: int, window: tuple[int, int], shifted: bool) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        self.shift = (window[0] // 2, window[1] // 2) if shifted else (0, 0)
        self.project_in = nn.Linear(width, 3 * width)
        self.project_out = nn.Linear(width, width)
        rows, columns = window
        self.bias = nn.Parameter(torch.zeros(heads, (2 * rows - 1) * (2 * columns - 1)))
        places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns))
        down, across = (places[:, None] - places).unbind(-1)
        index = (down + rows - 1) * (2 * columns - 1) + across + columns - 1
        self.register_buffer("bias_index", index, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        batch, height, length, width = tokens.shape
        (rows, columns), (top, left) = self.window, self.shift
        down = (height + top + rows - 1) // rows
        across = (length + left + columns - 1) // columns
        padding = (0, 0, left, across * columns - length - left, top, down * rows - height - top)
        windows = functional.pad(tokens, padding).reshape(-1, rows, across, columns, width)
        windows = windows.transpose(1, 2).reshape(-1, rows * columns, width)
        split = self.project_in(windows).unflatten(-1, (3, self.heads, -1))
        query, key, value = split.permute(2, 0, 3, 1, 4).unbind()
        scores = query @ key.mT * (width // self.heads) ** -0.5 + self.bias[:, self.bias_index]
        mixed = self.project_out((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        mixed = mixed.reshape(-1, across, rows, columns, width).transpose(1, 2)
        whole: Tensor = mixed.reshape(batch, down * rows, across * columns, width)
        return whole[:, top : top + height, left : left + length]


class SwinBlock(nn.Module):
    def __init__(self, width: int, heads: int, window: tuple[int, int], shifted: bool) -> None:
        super().__init__()
        self.attend = nn.Sequential(
            nn.LayerNorm(width), WindowAttention(width, heads, window, shifted)
        )
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attend(tokens)
        result: Tensor = tokens + self.feed(tokens)
        return result


class SwinStage(nn.Module):
    """Patch embedding or merging, then a plain and a shifted block, on [batch, channel, ...]."""

    def __init__(
        self, inputs: int, width: int, patch: int, head_width: int, window: tuple[int, int]
    ) -> None:
        super().__init__()
        self.embed = nn.Conv2d(inputs, width, patch, patch)
        self.blocks = nn.Sequential(
            *(SwinBlock(width, width // head_width, window, shifted) for shifted in (False, True))
        )

    def forward(self, features: Tensor) -> Tensor:
        tokens: Tensor = self.blocks(self.embed(features).permute(0, 2, 3, 1))
        return tokens.permute(0, 3, 1, 2)
