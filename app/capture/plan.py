"""What a rig will give, before it scans."""

import math
from dataclasses import dataclass

import numpy as np

from mmsar.configs.figures import describe_figures
from mmsar.configs.limits import check_limits
from mmsar.configs.movers import Hand, Rail
from mmsar.configs.rig import Rig
from mmsar.drivers.controller import POLL_S, TRAVEL_MM_S


def describe_plan(rig: Rig) -> dict[str, str]:
    check_limits(rig)
    if not (rig.raster and isinstance(rig.mover, Rail)):
        return describe_figures(rig) | {"ghosts": _ghosts(rig)} | _extent(rig)
    along = describe_figures(rig)
    del along["azimuth resolution"], along["sparsity"]
    return along | _raster(rig, rig.mover) | _extent(rig)


def _raster(rig: Rig, rail: Rail) -> dict[str, str]:
    """A plane has no ghosts while its samples are closer than the finest detail it can see."""
    assert rail.row_step_mm and rig.imaging.depth_m
    lines_mm = np.unique(np.add(*rig.antennas.channels_m(rig.chirp))[:, 1] * 1e3 / 2)
    sides_mm = np.array([rail.length_mm, (rail.rows - 1) * rail.row_step_mm + np.ptp(lines_mm)])
    quarter_mm, depth_mm = rig.chirp.wavelength_m * 1e3 / 4, rig.imaging.depth_m * 1e3
    detail_mm = quarter_mm * np.hypot(sides_mm / 2, depth_mm) / (sides_mm / 2)
    within_mm = np.sort(lines_mm % rail.row_step_mm)
    gap_mm = np.diff(within_mm, append=within_mm[0] + rail.row_step_mm).max()
    # For a target at the aperture's edge, seen from the other edge.
    finest_mm = quarter_mm * np.hypot(sides_mm, depth_mm) / sides_mm
    coarse = [
        f"{gap:.2f} mm between {what}, where {most:.2f} would do"
        for what, gap, most in zip(
            ("frames", "lines"), (rig.step_m * 1e3, gap_mm), finest_mm, strict=True
        )
        if gap > most
    ]
    order = "serpentine" if rail.serpentine else "one-way"
    return {
        "raster": f"{rail.rows} {order} rows over {sides_mm[0]:.0f} x {sides_mm[1]:.0f} mm",
        "resolution": f"{detail_mm[0]:.1f} x {detail_mm[1]:.1f} mm at a depth of {depth_mm:.0f} mm",
        "ghosts": f"possible: {'; '.join(coarse)}" if coarse else "none within the scanned area",
    }


def _ghosts(rig: Rig) -> str:
    """Steps repeat a target every wavelength / 2 step in sine, dimmed by the array's own beam."""
    if not rig.step_m:
        return "none, with the radar at rest"
    wavelength_m = rig.chirp.wavelength_m
    spacing = wavelength_m / (2 * rig.step_m)
    tx, rx = rig.antennas.channels_m(rig.chirp)
    sines = np.arange(1, min(math.ceil(2 / spacing), 1000)) * spacing
    beam = np.abs(
        np.exp(2j * np.pi / wavelength_m * np.outer(sines, tx[:, 0] + rx[:, 0])).mean(axis=1)
    )
    strong = [
        (sine, level) for sine, level in zip(sines, beam, strict=True) if level > 0.1 and sine < 1
    ]
    if not strong:
        return "none above -20 dB for a target straight ahead"
    listed = ", ".join(
        f"{math.degrees(math.asin(sine)):.1f} degrees ({20 * math.log10(level):.1f} dB)"
        for sine, level in strong[:4]
    )
    return f"every {spacing:.3f} in sine; to each side of a target straight ahead at {listed}"


@dataclass(frozen=True)
class Extent:
    """Of one scan or, where the mover sets no end, of a minute."""

    duration_s: float
    size_bytes: float


def extent(rig: Rig) -> Extent:
    rail, chirp = rig.mover, rig.chirp
    if not isinstance(rail, Rail):
        duration_s = rail.duration_s if isinstance(rail, Hand) else 60
        return Extent(duration_s, duration_s * chirp.rate_bytes_s)
    pass_s = rail.length_mm / rail.speed_mm_s
    if rail.step_mm and not rail.pulsed:
        dwell_s = rail.settle_ms * 1e-3 + chirp.frame_period_s + 2 * POLL_S
        pass_s += (rail.length_mm // rail.step_mm + 1) * dwell_s
    total_s, one_way = rail.passes * rail.rows * pass_s, rail.rows > 1 and not rail.serpentine
    if rail.row_step_mm:
        between_mm = rail.row_step_mm + rail.length_mm * one_way
        between_mm_s = max(rail.speed_mm_s, 0 if rail.pulsed else TRAVEL_MM_S)
        total_s += (rail.rows - 1) * (between_mm / between_mm_s + 2 * POLL_S)
    frames = total_s / chirp.frame_period_s
    if rail.pulsed:  # pulses may come on the way back too
        frames = len(rail.pulses_mm) * rail.passes * rail.rows * (1 + one_way)
    return Extent(total_s, frames * chirp.frame_bytes)


def _extent(rig: Rig) -> dict[str, str]:
    mover, scan = rig.mover, extent(rig)
    size = f"{scan.size_bytes / 1e6:,.2f} MB"
    if isinstance(mover, Hand):
        return {
            "hand's speed": f"up to {rig.speed_m_s * 1e3:.0f} mm/s",
            "duration": f"{scan.duration_s:g} s, plus start-up",
            "disk space": size,
        }
    if not isinstance(mover, Rail):
        return {"duration": "until stopped", "disk space": f"{size} a minute"}
    pulses = {}
    if mover.pulsed:
        pulses["trigger"] = f"{len(mover.pulses_mm)} pulses a pass, from {mover.pulses_mm[0]:g} mm"
    return pulses | {
        "duration": f"{scan.duration_s:.1f} s, plus homing and ramps",
        "disk space": f"about {size}",
    }
