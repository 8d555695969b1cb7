"""Random outlines for training scenes."""

import string
from collections.abc import Callable
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmsar.models.arrays import Real

_SIDE = 128
_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif-Bold", "STIXGeneralBol")  # matplotlib's
_DINGBATS = [chr(code) for code in (*range(0x2600, 0x269C), *range(0x2729, 0x274B))]
_Pen = ImageDraw.ImageDraw


def outline(rng: np.random.Generator, width: float, height: float) -> Real:
    """How much of each cell [x, y] a random object of about that many cells covers."""
    picture = Image.new("L", (_SIDE, _SIDE))
    pen = ImageDraw.Draw(picture)
    draw, perforated = _KINDS[rng.choice(len(_KINDS), p=_SHARES)]
    draw(rng, pen)
    if rng.random() < perforated:
        _perforate(rng, pen)
    if rng.random() < 0.3:
        picture = picture.transpose(Image.Transpose.TRANSPOSE)
    size = (max(2, round(2 * width)), max(2, round(2 * height)))
    turn_deg = rng.uniform(0, 360) if rng.random() < 0.45 else rng.normal(0, rng.choice([1, 10]))
    picture = picture.resize(size, Image.Resampling.BILINEAR)
    picture = picture.rotate(turn_deg, Image.Resampling.BILINEAR, expand=True)
    picture = picture.crop(picture.getbbox()).reduce(2)
    return np.asarray(picture, np.float32).T / np.float32(255)


def smooth_field(rng: np.random.Generator, shape: tuple[int, ...], cells: float) -> Real:
    """A random surface of about unit spread, with bumps that many cells apart."""
    knots = rng.standard_normal([int(side / cells) + 2 for side in shape], np.float32)
    return np.asarray(Image.fromarray(knots).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def _points(rng: np.random.Generator, count: int) -> list[float]:
    return list(rng.uniform(8, _SIDE - 8, 2 * count))


def _box(centre: Real, half: Real | float) -> list[float]:
    return [*(centre - half), *(centre + half)]


def _plate(rng: np.random.Generator, pen: _Pen) -> None:
    pen.rounded_rectangle([0, 0, _SIDE, _SIDE], int(rng.choice([0, 0, 0, 8, 25])), 255)


def _disc(rng: np.random.Generator, pen: _Pen) -> None:
    rim = _SIDE if rng.random() < 0.6 else int(rng.integers(4, 30))
    pen.ellipse([0, 0, _SIDE, _SIDE], outline=255, width=rim)


def _polygon(rng: np.random.Generator, pen: _Pen) -> None:
    corners = int(rng.integers(3, 11))
    angle = (np.arange(corners) + rng.uniform(0, 0.8, corners)) * 2 * np.pi / corners
    places = _SIDE / 2 * (1 + 1j + rng.uniform(0.3, 1, corners) * np.exp(1j * angle))
    pen.polygon([(place.real, place.imag) for place in places], 255)


def _strokes(rng: np.random.Generator, pen: _Pen) -> None:
    width = int(rng.integers(2, 26))
    for _ in range(rng.integers(1, 4)):
        if rng.random() < 0.7:
            pen.line(_points(rng, int(rng.integers(2, 5))), 255, width, "curve")
        else:
            box = _box(rng.uniform(44, 84, 2), rng.uniform(15, 44, 2))
            start = rng.uniform(0, 360)
            pen.arc(box, start, start + rng.uniform(120, 360), 255, width)


def _blocks(rng: np.random.Generator, pen: _Pen) -> None:
    for _ in range(rng.integers(2, 6)):
        pen.rectangle(_box(rng.uniform(20, 108, 2), rng.permutation([12, 60]) * rng.random(2)), 255)


def _tool(rng: np.random.Generator, pen: _Pen) -> None:
    """One long bar of changing width, or two that cross."""
    for lean in (0.0,) if rng.random() < 0.7 else np.array([1, -1]) * rng.uniform(0.1, 0.5):
        x = np.linspace(0, _SIDE, rng.integers(3, 9))
        axis = _SIDE / 2 + lean * (x - _SIDE / 2)
        upper, lower = rng.uniform(0.2, 1, (2, len(x))) * rng.uniform(6, 22)
        pen.polygon(
            [*zip(x, axis + upper, strict=True), *zip(x[::-1], (axis - lower)[::-1], strict=True)],
            255,
        )


def _dots(rng: np.random.Generator, pen: _Pen) -> None:
    for centre in rng.uniform(6, _SIDE - 6, (rng.integers(1, 14), 2)):
        pen.ellipse(_box(centre, rng.uniform(1.5, 7)), 255)


def _blob(rng: np.random.Generator, pen: _Pen) -> None:
    radius = np.hypot(*np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j])
    field = smooth_field(rng, radius.shape, rng.uniform(15, 50)) + 1.5 - 3 * radius**2
    pen.bitmap((0, 0), Image.fromarray(field > 0), 255)


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"{name}.ttf"), 128)


def _glyph(rng: np.random.Generator, pen: _Pen, fill: int = 255) -> None:
    name, signs = _FONTS[rng.integers(len(_FONTS))], list(string.ascii_letters + string.digits)
    if rng.random() < 0.25:
        name, signs = _FONTS[0], _DINGBATS
    sign, bolder = signs[rng.integers(len(signs))], int(rng.integers(0, 5))
    pen.text((_SIDE / 2, _SIDE / 2), sign, fill, _font(name), "mm", stroke_width=bolder)


def _perforate(rng: np.random.Generator, pen: _Pen) -> None:
    if rng.random() < 0.15:
        _glyph(rng, pen, 0)
        return
    largest = rng.uniform(4, 20)
    for centre in rng.uniform(10, _SIDE - 10, (rng.integers(1, 8), 2)):
        cut = pen.ellipse if rng.random() < 0.6 else pen.rectangle
        cut(_box(centre, rng.uniform(0.3, 1, 2) * largest), 0)


# How each kind is drawn, and how often it has holes.
_KINDS: list[tuple[Callable[[np.random.Generator, _Pen], None], float]] = [
    (_plate, 0.7),
    (_disc, 0.3),
    (_polygon, 0.4),
    (_strokes, 0.0),
    (_blocks, 0.2),
    (_tool, 0.3),
    (_dots, 0.0),
    (_blob, 0.2),
    (_glyph, 0.0),
]
_SHARES = [0.19, 0.06, 0.08, 0.1, 0.07, 0.19, 0.04, 0.05, 0.22]
