"""Back-projection of a rail scan beside torchbp's CPU routes, where torchbp is installed.

    python benchmarks/backprojection.py [PULSES]

Each route goes from the echoes to a square image, range compression included. Its error is the
power of its difference from an exact sum in double precision, over the power of that sum.
"""

import importlib.util
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.dsp import hann
from mmsar.models.kernels import thread_count
from mmsar.models.line.aperture import LineAperture, PolarGrid, points_at
from mmsar.models.line.backprojection import Backprojector
from mmsar.models.scan import Scan
from mmsar.models.simulator import simulate

# The band, and the rms by which the track leaves its even, straight line on each axis.
CASES = {"paper": (435e6, 0.0), "room": (3.2e9, 0.0), "crooked": (3.2e9, 2e-4)}
_OVERSAMPLING = 4  # of the peer's profiles; with 2, its linear interpolation misses -35 dB
Route = tuple[Callable[[], np.ndarray], np.ndarray]  # makes the image; its pixels [..., xyz]


def median_s(work: Callable[[], object], budget_s: float = 0.5) -> float:
    """After one call that is not counted."""
    work()
    times_s: list[float] = []
    while len(times_s) < 3 or sum(times_s) < budget_s:
        start_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start_s)
    return float(np.median(times_s))


def rail_scan(pulses: int, case: str) -> tuple[LineAperture, PolarGrid]:
    """Pulses a quarter wavelength apart, with as many samples, rows and columns."""
    rng, (band_hz, crooked_m) = np.random.default_rng(0), CASES[case]
    frequency_hz = 79e9 + band_hz * (np.arange(pulses) / pulses - 0.5)
    grid = PolarGrid(LIGHT_M_S / (4 * band_hz), pulses, pulses)
    track = np.arange(pulses)[:, None, None] * [LIGHT_M_S / 79e9 / 4, 0, 0]
    track += rng.normal(0, crooked_m, track.shape)
    track -= track.mean(axis=0)
    points = points_at(rng.uniform(0.1, 0.9, 30) * grid.range_m[-1], rng.uniform(-0.9, 0.9, 30))
    scan: Scan = simulate(points, np.ones(30), track, track, frequency_hz)
    return LineAperture.of(scan), grid


def routes(aperture: LineAperture, grid: PolarGrid) -> dict[str, Route]:
    polar = points_at(*np.meshgrid(grid.range_m, grid.sin_azimuth, indexing="ij"))
    ours = partial(Backprojector, aperture, weights=np.ones(len(aperture.echoes)))  # as the peer's
    found = {"mmsar": (lambda: ours()(grid.range_m, grid.sin_azimuth), polar)}
    if importlib.util.find_spec("torchbp"):
        found |= _torchbp_routes(aperture, grid, polar)
    return found


def _torchbp_routes(aperture: LineAperture, grid: PolarGrid, polar: np.ndarray) -> dict[str, Route]:
    import torch
    from torchbp import ops

    torch.set_num_threads(thread_count())
    samples, size, reach_m = aperture.samples, grid.rows, grid.rows * grid.range_cell_m
    echoes, window = torch.from_numpy(aperture.echoes.conj()), torch.from_numpy(hann(samples))
    # Its boresight is x, its track runs along y, and its echoes are our conjugates.
    track = torch.from_numpy(aperture.tx[:, [2, 0, 1]].astype(np.float32, order="C"))
    bin_m = aperture.range_resolution_m / _OVERSAMPLING

    def route(image: Callable[..., torch.Tensor], cells: dict[str, object]) -> np.ndarray:
        padded = torch.zeros(len(echoes), _OVERSAMPLING * samples, dtype=torch.complex64)
        padded[:, : samples // 2] = echoes[:, samples // 2 :] * window[samples // 2 :]
        padded[:, -samples // 2 :] = echoes[:, : samples // 2] * window[: samples // 2]
        profiles = torch.fft.ifft(padded, norm="forward")
        with warnings.catch_warnings(action="ignore"):
            made = image(profiles, cells, aperture.carrier_hz, bin_m, track)
        return made.numpy().reshape(size, size)

    fan = {"r": (0, reach_m), "theta": (-1, 1), "nr": size, "ntheta": size}
    square = {"x": (0, reach_m), "y": (-reach_m / 2, reach_m / 2), "nx": size, "ny": size}
    z_m, x_m = np.meshgrid(grid.range_m, grid.range_m - reach_m / 2, indexing="ij")
    flat = np.stack([x_m, 0 * x_m, z_m], axis=-1)
    on_fan = {"polar": ops.backprojection_polar_2d}
    on_fan |= {
        f"ffbp, {n} stages": partial(ops.ffbp, stages=n, grid_oversample=2) for n in (1, 2, 4)
    }
    on_fan |= {f"afbp, {n} parts": partial(ops.afbp, nsub=n) for n in (4, 16)}
    on_square = {"Cartesian": ops.backprojection_cart_2d}
    on_square |= {f"cfbp, {n} stages": partial(ops.cfbp, stages=n) for n in (2, 4)}
    return {
        f"torchbp {name}": (partial(route, image, cells), pixels)
        for images, cells, pixels in ((on_fan, fan, polar), (on_square, square, flat))
        for name, image in images.items()
    }


def error_db(aperture: LineAperture, route: Route, ours: bool) -> float:
    """On the brightest pixels and as many others, outside the aperture's own length."""
    image, pixels = route[0]().ravel(), route[1].reshape(-1, 3)
    range_m, count = np.linalg.norm(pixels, axis=1), len(aperture.echoes)
    # Each pixel is drawn with a chance that follows its power, and weighted back.
    chance = np.abs(image).astype(float) ** 2
    chance = (chance + chance.mean()) * (range_m > np.ptp(aperture.x_m))
    picked = np.random.default_rng(0).choice(len(image), 2**25 // count**2, p=chance / chance.sum())
    frequency_hz = aperture.first_hz + aperture.step_hz * np.arange(aperture.samples)
    echoes, exact = aperture.echoes * hann(aperture.samples), np.empty(len(picked), complex)
    for n, pixel in enumerate(pixels[picked]):
        turns = 2 * np.outer(np.linalg.norm(aperture.tx - pixel, axis=1), frequency_hz) / LIGHT_M_S
        exact[n] = np.vdot(np.exp(2j * np.pi * turns), echoes) / count
    # Ours leaves each row's two-way phase in.
    own = np.exp(-4j * np.pi * range_m[picked] / aperture.wavelength_m)
    found = image[picked] * own if ours else image[picked].conj() / count
    wrong, power = (np.sum(np.abs(a) ** 2 / chance[picked]) for a in (found - exact, exact))
    return float(10 * np.log10(wrong / power))


def main() -> None:
    pulses = int(sys.argv[1]) if len(sys.argv) > 1 else 256
    print(f"{pulses} pulses to {pulses} x {pulses} pixels, on {thread_count()} threads")
    for case in CASES:
        aperture, grid = rail_scan(pulses, case)
        found = routes(aperture, grid)
        times_s = {name: median_s(route[0]) for name, route in found.items()}
        for name, route in found.items():
            error = error_db(aperture, route, name == "mmsar")
            print(f"{case:8} {name:25} {times_s[name] * 1e3:7.2f} ms  error {error:6.1f} dB")
        ours_s = times_s.pop("mmsar")
        if times_s:
            print(f"{case:8} {min(times_s.values()) / ours_s:.1f} times torchbp's fastest")
    if not times_s:
        print("torchbp is not installed, so it was skipped.")


if __name__ == "__main__":
    main()
