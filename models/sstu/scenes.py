"""Training scenes: strips of range rows, from rails and rooms of many kinds.

Ghosts stay near their target's range, so a strip teaches as much as a whole frame.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.arrays import Complex, Real
from mmsar.models.line import blobs
from mmsar.models.line.aperture import BLIND_M, LineAperture, PolarGrid, points_at
from mmsar.models.scan import Scan
from mmsar.models.simulator import log_uniform, noise, simulate

ROWS = 48
_SAMPLES = 32  # their range ambiguity is 64 rows, which holds a strip and its margins


@dataclass(frozen=True)
class Strip:
    aperture: LineAperture
    grid: PolarGrid
    label: Real  # [range, azimuth]


def random_strip(rng: Generator, columns: int) -> Strip:
    wavelength_m = LIGHT_M_S / rng.choice([rng.uniform(76e9, 81e9), 62e9], p=[0.9, 0.1])
    kind = rng.choice(["far", "room", "close"], p=[0.35, 0.33, 0.32])
    resolution_m = log_uniform(rng, *((0.1, 0.6) if kind == "far" else (0.036, 0.07)))
    first_m = log_uniform(rng, *{"far": (3, 60), "room": (0.6, 9), "close": (0.05, 0.6)}[kind])
    if kind == "close" and rng.random() < 0.3:
        first_m = 0.0
    grid = PolarGrid(resolution_m / 2, ROWS, columns, first_m)
    band = (np.arange(_SAMPLES) - _SAMPLES // 2) / _SAMPLES * LIGHT_M_S / (2 * resolution_m)
    frequency_hz = LIGHT_M_S / wavelength_m + band
    length_m = columns * wavelength_m / 4 * rng.uniform(0.88 if columns > 32 else 0.3, 1.0)
    tx, rx = _antennas(rng, length_m, wavelength_m)
    beam = rng.uniform(0.3, 1.5) if kind != "far" and rng.random() < 0.4 else 0.0

    plates = (
        rng.integers(1, 3) if rng.random() < {"far": 0, "room": 0.15, "close": 0.65}[kind] else 0
    )
    objects = [_points(rng, grid, few=bool(plates))]
    objects += [_plate(rng, grid, length_m, wavelength_m) for _ in range(plates)]
    label = np.zeros((ROWS, columns), np.float32)
    for n, (points, amplitudes) in enumerate(objects):
        range_m = np.linalg.norm(points, axis=1)
        gain = (points[:, 2:] / np.linalg.norm(points[:, None] - tx[:, 0], axis=-1)) ** (2 * beam)
        # Points add as the paper's labels do; the facets of a plate interfere.
        facets = amplitudes * np.exp(4j * np.pi * range_m / wavelength_m) / 1.25
        seen = (facets if n else np.abs(amplitudes)) * gain.mean(axis=1)
        label += blobs.draw(grid, range_m, points[:, 0] / range_m, seen)

    points, amplitudes = (np.concatenate(parts) for parts in zip(*objects, strict=True))
    slip_m, gains = _faults(rng, *tx.shape[:2])
    echoes = simulate(points, amplitudes, tx + slip_m, rx + slip_m, frequency_hz, beam).echoes
    if first_m == 0:  # transmitters leak into receivers, alike at every position
        delay_s = 2 * rng.uniform(0, 0.09) / LIGHT_M_S
        leak = noise(rng, (len(gains), 1), log_uniform(rng, 0.1, 30))
        echoes = echoes + leak * np.exp(2j * np.pi * frequency_hz * delay_s)
    faint = rng.random() < (0.3 if plates else 0.7)
    snr_db = rng.uniform(13, 32) if faint else rng.uniform(32, 55)
    echoes = echoes * gains[:, None] + noise(rng, echoes.shape, echoes.size / 10 ** (snr_db / 10))
    return Strip(LineAperture.of(Scan(echoes, tx, rx, frequency_hz)), grid, label)


def _antennas(rng: Generator, length_m: float, wavelength_m: float) -> tuple[Real, Real]:
    """A MIMO line stepped along the rail, from overlapping to three-quarters empty."""
    layouts = [(2, 4), (1, 4), (3, 4), (4, 4), (1, 1)]
    transmitters, receivers = layouts[rng.choice(5, p=[0.58, 0.26, 0.05, 0.03, 0.08])]
    pitch_m = wavelength_m / 2 * rng.uniform(0.97, 1.03)
    block_m = transmitters * receivers * pitch_m / 2
    spans = [(0.6, 1.0), (1.0, 1.0), (1.0, 2.0), (2.0, 2.8), (2.8, 4.2)]
    stretch = rng.uniform(*spans[rng.choice(5, p=[0.08, 0.08, 0.27, 0.45, 0.12])])
    unevenness = rng.choice([0, 0.03, 0.12], p=[0.55, 0.35, 0.1]) * rng.uniform(0.3, 1.3)
    if receivers == 1 and stretch > 1:
        unevenness = 0.4  # one channel at even, wide steps is ambiguous beyond remedy
    count = max(1, int((length_m - block_m) / (block_m * stretch)) + 1)
    steps = np.clip(rng.normal(1, unevenness, count), 0.1, None)
    platform = np.cumsum(steps / steps.mean() * block_m * stretch)[:, None]
    offset_m = receivers * pitch_m + rng.uniform(0, 0.006) if rng.random() < 0.6 else 0
    tx = platform + offset_m + np.repeat(np.arange(transmitters) * receivers * pitch_m, receivers)
    rx = platform + np.tile(np.arange(receivers) * pitch_m, transmitters)
    along_x = np.array([1.0, 0.0, 0.0])
    centre = np.mean(tx + rx) / 2
    return (tx - centre)[..., None] * along_x, (rx - centre)[..., None] * along_x


def _points(rng: Generator, grid: PolarGrid, few: bool) -> tuple[Real, Complex]:
    most = (3 if few else rng.choice([5, 16], p=[0.3, 0.7])) * grid.columns / 256
    count = rng.integers(0, round(most) + 2)
    range_m = grid.first_range_m + rng.uniform(-2, ROWS + 1, count) * grid.range_cell_m
    sine = rng.uniform(-1, 1, count) * rng.choice([0.5, 0.9], p=[0.65, 0.35])
    spread_db = rng.choice([6, 15, 30], p=[0.5, 0.35, 0.15])
    amplitudes = 10 ** (-rng.uniform(0, spread_db, count) / 20) * np.exp(
        2j * np.pi * rng.random(count)
    )
    keep = range_m * np.sqrt(1 - sine**2) > BLIND_M
    return points_at(range_m[keep], sine[keep]), amplitudes[keep]


def _plate(
    rng: Generator, grid: PolarGrid, length_m: float, wavelength_m: float
) -> tuple[Real, Complex]:
    """A flat or bent strip, shiny or rough and perhaps holed, that shows about as a point does."""
    depth_m = max(0.18, grid.first_range_m + rng.uniform(3, 30) * grid.range_cell_m)
    spacing_m = wavelength_m / 4
    count = int(min(log_uniform(rng, 0.025, 0.3), depth_m) / spacing_m)
    along = (np.arange(count) - count / 2) * spacing_m
    rough_m = rng.choice([0, 0.03, 0.2], p=[0.5, 0.3, 0.2]) * wavelength_m
    bend = rng.normal(0, rng.choice([0.02, 0.5, 2], p=[0.55, 0.3, 0.15]))
    z = depth_m + rng.normal(0, 0.05) * along + bend * along**2 + rng.normal(0, 1, count) * rough_m
    x = along + rng.normal(0, 0.25 * length_m)
    solid = np.ones(count)
    for start in rng.integers(0, count, rng.integers(0, 4)):
        solid[start : start + rng.integers(3, 15)] = rng.uniform(0, 0.7)
    facets_a_cell = depth_m * grid.sine_cell / spacing_m
    strength = rng.uniform(0.4, 1.2) / facets_a_cell ** (0.5 if rough_m > 0.1 * wavelength_m else 1)
    return np.column_stack([x, 0 * x, z]), solid * strength * np.exp(2j * np.pi * rng.random())


def _faults(rng: Generator, positions: int, channels: int) -> tuple[Real, Complex]:
    """Position errors [position, 1, xyz] and channel gains: none, calibrated or uncalibrated."""
    severity = rng.choice([0, 1, 3], p=[0.4, 0.4, 0.2]) * rng.uniform(0.3, 1.3)
    slip_m = rng.normal(0, min(severity, 1.5), (positions, 1, 3)) * [1e-4, 0, 1e-5]
    gains = np.exp(severity * (rng.normal(0, 0.06, channels) + 1j * rng.normal(0, 0.09, channels)))
    return slip_m, (gains / np.abs(gains.mean())).astype(np.complex64)
