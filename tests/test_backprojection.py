"""Back-projection onto range and azimuth, against the plain sum in double precision."""

import numpy as np
import pytest

from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.dsp import hann
from mmsar.models.line.aperture import BLIND_M, LineAperture, points_at
from mmsar.models.line.backprojection import Backprojector
from mmsar.models.scan import Scan

RNG = np.random.default_rng(0)
ALONG = np.arange(200)[:, None, None] * np.array([0.95e-3, 0, 0])
SNAPSHOTS = np.arange(40)[:, None, None] * np.array([0.016, 0, 0])
TX = np.repeat([[10.7e-3, 0, 0], [14.5e-3, 1.9e-3, 0], [18.3e-3, 0, 0]], 4, axis=0)
RX = np.tile(np.arange(4)[:, None] * [1.9e-3, 0, 0], (3, 1))
TRACKS = {
    "straight": ALONG,
    "shuffled": RNG.permutation(ALONG),
    "jittered": ALONG + RNG.normal(0, 5e-4, ALONG.shape),
    "curved": ALONG + np.sin(ALONG[..., :1] * 25) * [0, 0.002, 0.03],
    "oblique": ALONG[..., [0, 1, 0]],
    "towards the scene": ALONG[..., [1, 2, 0]],
    "one place": ALONG[:1],
}
# Transmitters, receivers, carrier and bandwidth.
CASES = {name: (track, track, 79e9, 3.2e9) for name, track in TRACKS.items()} | {
    "long and sparse": (SNAPSHOTS + TX, SNAPSHOTS + RX, 79e9, 3.2e9),
    "bistatic": (ALONG + np.array([0.3, 0.05, 0]), ALONG, 79e9, 3.2e9),
    "600 m deep": (ALONG, ALONG, 79e9, 15e6),
    "an octave": (10 * ALONG, 10 * ALONG, 7e9, 5e9),
}


@pytest.mark.parametrize("case", CASES)
def test_any_geometry_gives_the_plain_sum(case):
    """Noise has every angle and range in it. The rows are uneven, and cross the track."""
    tx, rx, carrier_hz, band_hz = CASES[case]
    rng, frequency_hz = np.random.default_rng(1), carrier_hz + band_hz * np.arange(-32, 32) / 64
    echoes = rng.normal(size=(*tx.shape[:2], 64, 2)).view(complex)[..., 0]
    aperture = LineAperture.of(Scan(echoes, tx, rx, frequency_hz))
    grid, weights = aperture.grid(), rng.uniform(0.5, 1.5, len(aperture.echoes))
    range_m = np.sort(rng.choice(grid.range_m[4:], 70, replace=False)) + grid.range_cell_m / 3
    image = Backprojector(aperture, weights=weights)(range_m, grid.sin_azimuth)

    rows, columns = np.arange(140) % 70, np.r_[0, -1, rng.integers(grid.columns, size=138)]
    weighted = aperture.echoes * hann(64) * (weights / weights.sum())[:, None]
    expected = []
    for row, pixel in zip(rows, points_at(range_m[rows], grid.sin_azimuth[columns]), strict=True):
        path_m = sum(np.linalg.norm(side - pixel, axis=1) for side in (aperture.tx, aperture.rx))
        turns = (np.outer(path_m, frequency_hz) - 2 * range_m[row] * carrier_hz) / LIGHT_M_S
        expected.append(np.vdot(np.exp(2j * np.pi * turns), weighted))
    error = np.abs(image[rows, columns] - expected) / np.sqrt(np.mean(np.abs(expected) ** 2))
    assert np.sqrt(np.mean(error**2)) < 10 ** (-45 / 20)
    assert error.max() < 10 ** (-32 / 20)


def test_ranges_at_and_behind_an_antenna_are_finite():
    scan = Scan(np.ones((3, 1, 16), complex), ALONG[:3], ALONG[:3], np.linspace(77e9, 81e9, 16))
    project = Backprojector(LineAperture.of(scan))
    assert np.isfinite(project(np.array([-0.01, 0, 0.95e-3]), np.linspace(-1, 1, 32))).all()
    assert project(np.empty(0), np.linspace(-1, 1, 32)).shape == (0, 32)


def test_a_long_rail_gives_the_plain_sum_on_fine_rows_outside_the_blind_zone():
    """Far rows are interpolated from fewer, and near ones cross the rail."""
    rng, frequency_hz = np.random.default_rng(2), 79e9 + 3.2e9 * np.arange(-32, 32) / 64
    echoes = rng.normal(size=(80, 12, 64, 2)).view(complex)[..., 0]
    track = np.arange(80)[:, None, None] * np.array([0.016, 0, 0])
    aperture = LineAperture.of(Scan(echoes, track + TX, track + RX, frequency_hz))
    range_m, sines = np.arange(0.3, 2.9, 0.004), aperture.grid().sin_azimuth
    image = Backprojector(aperture, weights=np.ones(960))(range_m, sines)

    rows, columns = rng.integers(image.shape, size=(200, 2)).T
    pixels = points_at(range_m[rows], sines[columns])
    seen = pixels[:, 2] > BLIND_M
    path_m = aperture.paths_m(np.column_stack([range_m[rows], sines[columns]]))[seen]
    turns = (
        path_m[..., None] * frequency_hz - 2 * 79e9 * range_m[rows][seen, None, None]
    ) / LIGHT_M_S
    expected = np.einsum("pns,ns->p", np.exp(-2j * np.pi * turns), aperture.echoes * hann(64)) / 960
    error = np.abs(image[rows, columns][seen] - expected) / np.sqrt(np.mean(np.abs(expected) ** 2))
    assert np.sqrt(np.mean(error**2)) < 10 ** (-45 / 20)
    assert error.max() < 10 ** (-32 / 20)
