"""The plain NumPy scripts that mmsar replaces. Each takes the options that import its input."""

import shutil

import numpy as np

from mmsar.configs.antennas import Antennas
from mmsar.configs.physics import LIGHT_M_S
from mmsar.configs.ti_cfg import read_cfg


def _rows(files, profile, serpentine=False, **_):
    """Each as [position, channel, sample]."""
    chirp = read_cfg(profile).chirp()
    for n, path in enumerate(files):
        words = np.fromfile(path, "<i2").reshape(-1, chirp.samples, 2, 4)
        row = (words[:, :, 0] + 1j * words[:, :, 1]).astype(np.complex64).swapaxes(1, 2)
        yield row.reshape(-1, chirp.channels, chirp.samples)[:: -1 if serpentine and n % 2 else 1]


def decode(options, out):
    """Decode every row, and save the cube."""
    np.save(out, np.array(list(_rows(**options))))


def copy(options, out):
    with out.open("wb") as joined:
        for path in options["files"]:
            with path.open("rb") as part:
                shutil.copyfileobj(part, joined)


def matched_filter(options, depth_m):
    """One range bin of one receiver, focused in two dimensions."""
    chirp = read_cfg(options["profile"]).chirp()
    cell = round(depth_m / chirp.range_resolution_m)
    plane = np.array([np.fft.fft(row[:, 0])[:, cell] for row in _rows(**options)])
    shape, steps_mm = [2 * n for n in plane.shape], (options["row_step_mm"], options["step_mm"])
    ky, kx = (2e3 * np.pi * np.fft.fftfreq(*axis) for axis in zip(shape, steps_mm, strict=True))
    kz = np.sqrt(np.maximum((4 * np.pi / chirp.wavelength_m) ** 2 - ky[:, None] ** 2 - kx**2, 0))
    return np.abs(np.fft.ifft2(np.fft.fft2(plane, shape) * np.exp(-1j * kz * depth_m)))


def backproject(options, positions):
    """The first positions' share of a back-projection, on the grid that the pass needs."""
    chirp, (echoes,) = read_cfg(options["profile"]).chirp(), _rows(**options)
    x_m = (np.arange(len(echoes)) - len(echoes) / 2) * options["step_mm"] * 1e-3
    sines = np.linspace(-1, 1, max(256, round(4 * np.ptp(x_m) / chirp.wavelength_m)))
    range_m = np.arange(0, chirp.usable_range_m, chirp.range_resolution_m)[:, None]
    x, z = range_m * sines, range_m * np.sqrt(1 - sines**2)
    profiles = np.fft.fft(echoes[:positions] * np.hanning(chirp.samples), 8 * chirp.samples)
    bins_m = np.arange(8 * chirp.samples) * chirp.range_resolution_m / 8
    image = np.zeros(x.shape, complex)
    for place_m, channels in zip(x_m, profiles, strict=False):
        for profile, *pair in zip(channels, *Antennas().channels_m(chirp), strict=True):
            path_m = sum(np.hypot(x - place_m - antenna[0], z) for antenna in pair)
            turn = np.exp(-2j * np.pi * path_m * chirp.frequency_hz[0] / LIGHT_M_S)
            image += np.interp(path_m / 2, bins_m, profile) * turn
    return np.abs(image)
