"""Seeded recordings for the benchmarks, as other tools would have left them."""

from pathlib import Path

import numpy as np

from mmsar.configs.antennas import Antennas
from mmsar.configs.rig import SHIPPED, load_rig
from mmsar.configs.ti_cfg import read_cfg
from mmsar.drivers import emulated_room
from mmsar.drivers.samples import to_words
from mmsar.models.simulator import letter_m, simulate

PROFILE = """channelCfg 15 {mask} 0
adcCfg 2 1
profileCfg 0 77 7 6 63 0 0 63.35 1 {samples} {rate} 0 0 30
chirpCfg 0 0 0 0 0 0 0 1
chirpCfg 1 1 0 0 0 0 0 4
frameCfg 0 {last} 1 0 18 1 0
"""
DEPTH_M = 0.3
ROW_OFFSET_MM = 3.0


def _write(path: Path, chirp, points_m, counts, origins_m, rng) -> None:
    tx, rx = (side + origins_m[:, None] for side in Antennas().channels_m(chirp))
    echoes = simulate(points_m, np.ones(len(points_m)) * counts, tx, rx, chirp.frequency_hz).echoes
    words = to_words(echoes.astype(np.complex64).reshape(-1, 4, chirp.samples), chirp)
    (words.astype("<i2") + rng.integers(-40, 41, words.shape, np.int16)).tofile(path)


def rail(folder: Path, frames: int, scene=None, step_mm: float = 12) -> dict:
    """One sparse pass of two transmitters, by default past eight points.

    Gives the options that import it.
    """
    folder.mkdir()
    (profile := folder / "a.cfg").write_text(PROFILE.format(mask=5, last=1, samples=256, rate=4600))
    rng = np.random.default_rng(frames)
    chirp, points_m = read_cfg(profile).chirp(), rng.uniform([-1.5, 0, 2], [1.5, 0, 6], (8, 3))
    origins_m = (np.arange(frames)[:, None] - frames / 2) * [step_mm * 1e-3, 0, 0]
    _write(folder / "a.bin", chirp, *(scene(chirp) if scene else (points_m, 200)), origins_m, rng)
    return {"files": [folder / "a.bin"], "profile": profile, "step_mm": step_mm}


def room(folder: Path, frames: int) -> dict:
    """The same pass in the demo's room, with its walls and clutter."""
    return rail(folder, frames, emulated_room.room)


def reflector(folder: Path, frames: int) -> dict:
    """A radar at rest, 1 m before a reflector."""
    return rail(folder, frames, lambda _: (np.array([[0, 0, 1.0]]), 600), step_mm=0)


def gantry(folder: Path, rows: int, positions: int) -> dict:
    """A serpentine raster of a letter, a file a row, with 512 samples and a row offset."""
    folder.mkdir()
    (profile := folder / "a.cfg").write_text(PROFILE.format(mask=1, last=0, samples=512, rate=9121))
    rng, chirp = np.random.default_rng(rows), read_cfg(profile).chirp()
    flat_m = rng.permutation(letter_m("K", 2e-3))[:24]
    points_m = np.column_stack([flat_m, np.full(len(flat_m), DEPTH_M)])
    files = [folder / f"scan{row + 1}_Raw_0.bin" for row in range(rows)]
    for row, path in enumerate(files):
        way = 1 - 2 * (row % 2)
        x_mm = (np.arange(positions)[::way] - positions / 2) * 0.725 + way * ROW_OFFSET_MM / 2
        origins_m = np.column_stack([x_mm, 0 * x_mm + row - rows / 2, 0 * x_mm]) * 1e-3
        _write(path, chirp, points_m, 50, origins_m, rng)
    steps = {"step_mm": 0.725, "row_step_mm": 1, "serpentine": True}
    return {"files": files, "profile": profile, **steps}


def sweep(folder: Path, positions: int) -> dict:
    """The cascade's 192 channels, carried past a letter with a shake, as a cube."""
    folder.mkdir()
    rng, rig = np.random.default_rng(positions), load_rig("handheld")
    tx, rx = rig.antennas.channels_m(rig.chirp)
    flat_m = rng.permutation(letter_m("K", 2e-3))[:24]
    points_m = np.pad(flat_m, ((0, 0), (0, 1))) + (tx + rx).mean(axis=0) / 2 + [0, 0, DEPTH_M]
    x_m = (np.arange(positions) - positions / 2) * 0.9e-3
    origins_m = np.column_stack([x_m, 0 * x_m, 4e-4 * np.sin(90 * x_m)])[:, None]
    scan = simulate(points_m, np.ones(24), tx + origins_m, rx + origins_m, rig.chirp.frequency_hz)
    np.save(folder / "a.npy", scan.echoes.astype(np.complex64, copy=False))
    return {"files": [folder / "a.npy"], "profile": SHIPPED / "handheld.yaml", "step_mm": 0.9}
