"""The SSTU paper's simulation and its scores."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from skimage.metrics import structural_similarity

from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.arrays import Real
from mmsar.models.line import blobs
from mmsar.models.line.aperture import points_at
from mmsar.models.line.image import LineImage
from mmsar.models.scan import Scan
from mmsar.models.simulator import noise, simulate

_WAVELENGTH_M = 0.0039
_FLOOR_DB = -47.0  # what the labels themselves score


@dataclass(frozen=True)
class Scene:
    scan: Scan
    targets: Real  # [target, (range_m, sin_azimuth, amplitude)]


def paper_scene(rng: np.random.Generator, gap: int, snr_db: float, jitter: float = 0.0) -> Scene:
    """2 x 4 MIMO snapshots on a grid of 256 elements, with `gap` left out after each.

    Jitter is the rms error of each snapshot's position, in half wavelengths.
    """
    count = rng.integers(15, 31)
    range_m, amplitude = rng.uniform(20, 40, count), rng.uniform(0.6, 1.2, count)
    sine = np.sin(rng.uniform(-np.pi / 6, np.pi / 6, count))
    phases = np.exp(2j * np.pi * rng.random(count))
    half_m, along_x = _WAVELENGTH_M / 2, np.array([1.0, 0, 0])
    starts = np.arange(0, 249, 8 + gap)[:, None] / 2
    tx, rx = (half_m * (starts + places) for places in (np.arange(8) // 4 * 4, np.arange(8) % 4))
    tx, rx = ((x_m - np.mean(tx + rx) / 2)[..., None] * along_x for x_m in (tx, rx))
    frequency_hz = LIGHT_M_S / _WAVELENGTH_M + np.linspace(-127.5, 127.5, 256) * 63.73e12 / 37.5e6
    error_m = rng.normal(0, jitter * half_m, (len(tx), 1, 1)) * along_x
    points = points_at(range_m, sine)
    echoes = simulate(points, amplitude * phases, tx + error_m, rx + error_m, frequency_hz).echoes
    power = float(np.mean(np.abs(echoes) ** 2))
    echoes = echoes + noise(rng, echoes.shape, power / 10 ** (snr_db / 10))
    return Scene(Scan(echoes, tx, rx, frequency_hz), np.column_stack([range_m, sine, amplitude]))


def scores(targets: Real, result: LineImage) -> dict[str, float]:
    """A main lobe is three range cells and one azimuth cell to each side of a target."""
    grid, image = result.grid, result.image.astype(float)
    label = blobs.draw(grid, *targets.T)
    row, column = grid.to_cells(targets[:, 0], targets[:, 1])
    rows = np.abs(np.arange(grid.rows) - row[:, None]) < 3.5
    columns = np.abs(np.arange(grid.columns) - column[:, None]) < 1.5
    power = image**2
    stray = power * ~(rows.T @ columns)
    lobes = [power[band][:, across] for band, across in zip(rows, columns, strict=True)]
    seen = [(lobe, stray[band]) for lobe, band in zip(lobes, rows, strict=True) if lobe.any()]
    hits = matches(targets, result)
    return {
        "aasr_db": _db(stray.sum(), power.sum() - stray.sum()),
        "rmse": float(np.sqrt(np.mean((image - label) ** 2))),
        "ssim": float(structural_similarity(image, label.astype(float), data_range=label.max())),
        "pslr_db": float(np.mean([_db(side.max(), lobe.max()) for lobe, side in seen] or [0])),
        "islr_db": float(np.mean([_db(side.sum(), lobe.sum()) for lobe, side in seen] or [0])),
        "found": hits / len(targets),
        "false": len(result.targets) - hits,
    }


def matches(targets: Real, result: LineImage) -> int:
    """Pairs of a true and a reported target, one to one, within 1.5 cells by 1 cell."""
    reach = np.array([1.5 * result.grid.range_cell_m, result.grid.sine_cell])
    close = np.asarray((np.abs(targets[:, None, :2] - result.targets[:, :2]) < reach).all(axis=2))
    return int(close[linear_sum_assignment(close, maximize=True)].sum())


def _db(part: float, whole: float) -> float:
    return max(_FLOOR_DB, float(10 * np.log10((part + 1e-30) / (whole + 1e-30))))
