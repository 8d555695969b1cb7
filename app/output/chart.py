"""A map of values with axes and a colour bar.

Pillow draws it, since a Matplotlib figure takes ten times as long as imaging a scan does.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import matplotlib
import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageDraw, ImageFont

from mmsar.models.arrays import Real

WIDTH, HEIGHT = 880, 440  # pixels of the map, at most
_LEFT, _TOP, _RIGHT, _BOTTOM = 90, 45, 125, 60  # margins
_BAR_GAP, _BAR_WIDTH, _TICK, _RING = 22, 20, 5, 6
_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
_SHADES = _WHITE = 255  # the palette's last entry is white
_VIRIDIS = matplotlib.colormaps["viridis"](np.linspace(0, 1, _SHADES), bytes=True)[:, :3]
_PALETTE = _VIRIDIS.tobytes() + bytes([255, 255, 255])
_Value = TypeVar("_Value", float, Real)


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float

    def share(self, value: _Value) -> _Value:
        return (value - self.low) / (self.high - self.low)

    def ticks(self, most: int) -> Iterator[tuple[str, float]]:
        """Round values, each with its share of the axis."""
        locator = MaxNLocator(max(most, 2), steps=[1, 2, 5, 10], min_n_ticks=1)
        values = np.asarray(locator.tick_values(self.low, self.high))
        for value, share in zip(values, self.share(values), strict=True):
            if -1e-9 <= share <= 1 + 1e-9:
                yield f"{round(value, 9) + 0.0:.9g}", share


def chart(
    values: Real, x: Axis, y: Axis, colour: Axis, title: str, rings: Iterable[Sequence[float]] = ()
) -> Image.Image:
    """values[y, x] at their true aspect, blank where they are NaN. Each ring is at an (x, y)."""
    scale = min(WIDTH / (x.high - x.low), HEIGHT / (y.high - y.low))
    width, height = (max(1, round(scale * (axis.high - axis.low))) for axis in (x, y))
    left, top = _LEFT + (WIDTH - width) // 2, _TOP + (HEIGHT - height) // 2
    right, bottom, bar = left + width, top + height, left + width + _BAR_GAP
    page = Image.new("P", (_LEFT + WIDTH + _RIGHT, _TOP + HEIGHT + _BOTTOM), _WHITE)
    page.paste(_shaded(colour.share(values), width, height), (left, top))
    page.paste(_shaded(np.linspace(0, 1, HEIGHT)[:, None], _BAR_WIDTH, HEIGHT), (bar, _TOP))
    page.putpalette(_PALETTE)
    page = page.convert("RGB")
    pen = ImageDraw.Draw(page)
    for ring in rings:
        across, down = left + width * x.share(ring[0]), bottom - height * y.share(ring[1])
        pen.ellipse((across - _RING, down - _RING, across + _RING, down + _RING), outline="silver")
    pen.rectangle((left - 1, top - 1, right, bottom), outline="black")
    pen.rectangle((bar - 1, _TOP - 1, bar + _BAR_WIDTH, _TOP + HEIGHT), outline="black")

    def write(text: str, across: float, down: float, side: float = 0.5, turn: int = 0) -> None:
        """Centred on `down`, with this share of its width to the left of `across`."""
        mask = _lettering(text, turn)
        page.paste(
            "black", (round(across - side * mask.width), round(down - mask.height / 2)), mask
        )

    for text, share in x.ticks(width // 70):
        across = left + share * width
        pen.line((across, bottom, across, bottom + _TICK), "black")
        write(text, across, bottom + 17)
    for axis, edge, start, length, way in (
        (y, left - 1, bottom, height, -1),
        (colour, bar + _BAR_WIDTH, _TOP + HEIGHT, HEIGHT, 1),
    ):
        for text, share in axis.ticks(length // 50):
            down = start - share * length
            pen.line((edge, down, edge + way * _TICK, down), "black")
            write(text, edge + way * 9, down, side=(1 - way) / 2)
        write(axis.label, edge + way * 64, start - length / 2, turn=90)
    write(x.label, page.width / 2 + (_LEFT - _RIGHT) / 2, bottom + 41)
    write(title, page.width / 2 + (_LEFT - _RIGHT) / 2, _TOP / 2)
    return page


def _shaded(shares: Real, width: int, height: int) -> Image.Image:
    field = Image.fromarray(np.ascontiguousarray(shares[::-1], np.float32))
    shares = np.asarray(field.resize((width, height), Image.Resampling.BILINEAR))
    shades = np.nan_to_num(np.clip(shares, 0, 1) * (_SHADES - 1) + 0.5, nan=_WHITE)
    return Image.frombytes("P", (width, height), shades.astype(np.uint8).tobytes())


@lru_cache(maxsize=256)
def _lettering(text: str, turn: int) -> Image.Image:
    """One line as a mask. Each call has its own font, since threads may not share one."""
    font = ImageFont.truetype(_FONT, 15, layout_engine=ImageFont.Layout.BASIC)
    text = " ".join(text.splitlines())
    mask = Image.new("L", (round(font.getlength(text)) + 2, sum(font.getmetrics())))
    ImageDraw.Draw(mask).text((1, 0), text, 255, font)
    return mask.rotate(turn, expand=True)
