"""`mmsar plan`"""

import argparse
import math

import numpy as np

from mmsar.configs.figures import describe_figures
from mmsar.configs.limits import check_limits
from mmsar.configs.movers import Hand, Rail
from mmsar.configs.rig import Rig, load_rig
from mmsar.drivers.grbl.driver import POLL_S


def run(options: argparse.Namespace) -> None:
    rig = load_rig(options.rig)
    check_limits(rig)
    for name, value in (describe_figures(rig) | {"ghosts": _ghosts(rig)} | _extent(rig)).items():
        print(f"{name:20}{value}")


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


def _extent(rig: Rig) -> dict[str, str]:
    rail, chirp = rig.mover, rig.chirp
    if isinstance(rail, Hand):
        return {
            "hand's speed": f"up to {rig.speed_m_s * 1e3:.0f} mm/s",
            "duration": f"{rail.duration_s:g} s, plus start-up",
            "disk space": f"{rail.duration_s * chirp.rate_bytes_s / 1e6:,.0f} MB",
        }
    if not isinstance(rail, Rail):
        return {
            "duration": "until stopped",
            "disk space": f"{chirp.rate_bytes_s * 60 / 1e6:.3g} MB a minute",
        }
    pass_s = rail.length_mm / rail.speed_mm_s
    if rail.step_mm:
        dwell_s = rail.settle_ms * 1e-3 + chirp.frame_period_s + 2 * POLL_S
        pass_s += (rail.length_mm // rail.step_mm + 1) * dwell_s
    total_s = rail.passes * pass_s
    return {
        "duration": f"{total_s:.1f} s, plus homing and ramps",
        "disk space": f"about {total_s * chirp.rate_bytes_s / 1e6:,.2f} MB",
    }
