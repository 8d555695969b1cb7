"""A Cartesian image on any plane square to an axis, by back-projection along the true paths."""

from collections.abc import Sequence

import numpy as np

from mmsar.configs.chips import USABLE_BAND
from mmsar.configs.errors import MmsarError
from mmsar.configs.physics import LIGHT_M_S
from mmsar.configs.plan import Plan
from mmsar.models.arrays import Complex, Real
from mmsar.models.autofocus import autofocus, describe_change
from mmsar.models.dsp import unambiguous_m
from mmsar.models.facts import facts_of
from mmsar.models.planar.aperture import MAX_PIXELS
from mmsar.models.planar.image import SliceImage
from mmsar.models.pulses import backproject_points, bands
from mmsar.models.scan import Scan

MAX_TERMS = 1e12  # pairs x pixels; about an hour
_DEFAULT_SIDE = 2048  # pixels, at most
_PATCH_WAVELENGTHS = 5


def image_slice(scan: Scan, plan: Plan) -> SliceImage:
    axes, notices = slice_axes(scan, plan)
    field = _field(scan, axes, plan.window)
    wanted = facts_of(scan).tracked if plan.autofocus is None else plan.autofocus
    if wanted and (
        found := autofocus(scan, _places(axes), np.abs(field), _patch(scan, axes), True)
    ):
        scan, notices = found, (*notices, *describe_change(scan, found))
        field = _field(scan, axes, plan.window)
    if not field.any() and scan.echoes.any():
        raise MmsarError(
            "The region lies beyond the radar's range. Give --plane and --region in metres, "
            "in the scan's coordinates."
        )
    return SliceImage(np.abs(field), *axes, field=field, notices=notices)


def slice_axes(scan: Scan, plan: Plan) -> tuple[list[Real], tuple[str, ...]]:
    """x, y and z, of which the plane's own is a single number; and what to tell the user."""
    assert plan.plane
    centres_m, fixed = scan.phase_centres_m.reshape(-1, 3), "xyz".index(plan.plane[0])
    low_m, high_m = centres_m.min(axis=0), centres_m.max(axis=0)
    level_m = centres_m[:, fixed].mean() if plan.plane[1] is None else plan.plane[1]
    region_m = plan.region_m
    if not region_m:
        reach_m = plan.max_range_m or USABLE_BAND * unambiguous_m(scan.frequency_hz)
        # Out to the usable range, or as far to each side as a plane ahead is away.
        side_m = np.abs(level_m - centres_m[:, 2]).max() if fixed == 2 else reach_m / 2
        if not np.isfinite(side_m):
            raise MmsarError("This scan has no range of its own to cover. Give --region.")
        spans_m = [(low_m[n] - side_m, high_m[n] + side_m) for n in (0, 1)]
        spans_m.append((high_m[2], high_m[2] + reach_m))
        region_m = spans_m[fixed == 0], spans_m[2 - (fixed == 2)]
    finest_m, sides_m = LIGHT_M_S / scan.frequency_hz.max() / 4, np.diff(region_m)[:, 0]
    pixel_m = plan.pixel_m or max(finest_m, sides_m.max() / _DEFAULT_SIDE)
    counts = np.maximum(2, np.floor(sides_m / pixel_m + 1e-6) + 1)
    terms = counts.prod() * len(centres_m) * len(list(bands(scan)))
    if counts.prod() > MAX_PIXELS or terms > MAX_TERMS:
        raise MmsarError(
            f"{counts[0]:,.0f} x {counts[1]:,.0f} pixels pass the limit of {MAX_PIXELS:,} pixels "
            "or an hour's work. Give a smaller --region, in metres, or a larger --pixel-mm."
        )
    axes = [span[0] + np.arange(n) * pixel_m for span, n in zip(region_m, counts, strict=True)]
    axes.insert(fixed, np.array(float(level_m)))
    coarse = (
        f"The pixels are {pixel_m * 1e3:.3g} mm wide, and may miss sharp points near the radar. "
        "Give a smaller --region."
    )
    return axes, (coarse,) if not plan.pixel_m and pixel_m > 2 * finest_m else ()


def _field(scan: Scan, axes: Sequence[Real], window: str | None) -> Complex:
    return np.asarray(backproject_points(scan, _places(axes), window=window)[0])


def _patch(scan: Scan, axes: Sequence[Real]) -> tuple[int, int]:
    """The pixels to each side of a bright spot that hold its blur."""
    reach_m = _PATCH_WAVELENGTHS * scan.wavelength_m
    first, second = (round(reach_m / (axis[1] - axis[0])) + 1 for axis in axes if np.ndim(axis))
    return first, second


def _places(axes: Sequence[Real]) -> Real:
    """[..., xyz], without the axis that is a single number."""
    places_m = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return places_m.reshape(*(len(axis) for axis in axes if np.ndim(axis)), 3)
