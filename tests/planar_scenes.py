"""Apertures, objects and real scans for the tests of planar imaging and IFNet."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import fft, ndimage, signal

from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.scan import Scan
from mmsar.models.simulator import simulate

REAL_SCANS = Path(__file__).parents[2] / "shared" / "data" / "scans"
BAND_HZ = np.linspace(77e9, 81e9, 12)


def raster(counts, steps_m):
    """Antenna positions [x, y, 3], centred on the origin."""
    x, y = ((np.arange(n) - (n - 1) / 2) * step for n, step in zip(counts, steps_m, strict=True))
    return np.stack(np.broadcast_arrays(x[:, None], y, 0.0), axis=-1)


def bracket(depth_m, cell_m=1.5e-3):
    """The points of a flat, lopsided piece of metal with a hole, 40 x 34 cells."""
    solid = np.ones((40, 34), bool)
    solid[14:, 14:] = False
    solid[24:31, 4:10] = False
    x, y = (np.argwhere(solid) - [20, 17]).T * cell_m
    return np.column_stack([x, y, depth_m + 0.01 * x])


def scan_of(points_m, antennas, frequency_hz=BAND_HZ, rx=None):
    rx = antennas if rx is None else rx
    return simulate(np.asarray(points_m), np.ones(len(points_m)), antennas, rx, frequency_hz)


def real_scan(name):
    """A public measurement and its stated depth."""
    path = REAL_SCANS / f"{name}.npz"
    if not path.exists():
        pytest.skip(f"the real scan {path.name} is not part of the repository")
    with np.load(path) as stored:
        antennas = raster(stored["echoes"].shape[:2], stored["step_m"])
        scan = Scan(stored["echoes"], antennas, antennas, stored["frequency_hz"])
        return scan, float(stored["depth_m"])


def hand_error_m(count, seed, rms_m=1e-3):
    rng = np.random.default_rng(seed)
    sway = signal.detrend(ndimage.gaussian_filter1d(rng.normal(size=count), count / 14))
    return signal.detrend(sway / sway.std() + rng.normal(0, 0.1, count)) * rms_m


def shaken(scan, error_m):
    turns = 2 * error_m[:, None, None] * scan.frequency_hz / LIGHT_M_S
    return replace(scan, echoes=(scan.echoes * np.exp(2j * np.pi * turns)).astype(np.complex64))


def psnr_db(image, reference):
    """Each scaled to peak 1, after the best shift along x of up to eight pixels."""
    spectrum, reference = fft.fft(image / image.max(), axis=0), reference / reference.max()
    ramp = 2j * np.pi * fft.fftfreq(len(image))[:, None]
    errors = [
        np.mean((fft.ifft(spectrum * np.exp(ramp * shift), axis=0).real - reference) ** 2)
        for shift in np.arange(-8, 8.1, 0.25)
    ]
    return -10 * np.log10(min(errors) + 1e-12)
