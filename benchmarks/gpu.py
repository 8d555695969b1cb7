"""Time both networks on CUDA, and compare their results with the CPU's. Needs the `cuda` extra."""

import statistics
import sys
import timeit
from functools import partial

import numpy as np

from mmsar.models.evaluation.hand import DEPTH_M, shake, steady_letter
from mmsar.models.evaluation.rail import paper_scene
from mmsar.models.ifnet.extract import extract_line
from mmsar.models.ifnet.gridding import GriddedSweep, propagators
from mmsar.models.imaging import image_scan
from mmsar.models.kernels import thread_count
from mmsar.models.line.aperture import LineAperture
from mmsar.models.line.spectrum import Spectrum
from mmsar.models.runtime import WEIGHTS, Network
from mmsar.models.sstu.frontend import FILTER_CHANNELS, PAPER_CHANNELS, features


def median_ms(call, repeats=200):
    timeit.timeit(call, number=5)
    return 1e3 * statistics.median(timeit.repeat(call, number=1, repeat=repeats))


def pair(name):
    cuda, cpu = (Network(WEIGHTS / f"{name}.onnx", cuda=flag) for flag in (True, False))
    if cuda.device != "CUDA":
        sys.exit('ONNX Runtime finds no CUDA device. Install the driver and ".[cuda]".')
    return cuda, cpu


def report(name, cuda, cpu):
    """The difference is the largest, as a share of the largest value."""
    worst = max(abs(a - b).max() / abs(b).max() for a, b in zip(cuda(), cpu(), strict=True))
    print(f"{name:32} {median_ms(cuda):8.2f} {median_ms(cpu, 20):8.2f} {worst:11.1e}", flush=True)


def main():
    rng = np.random.default_rng(0)
    scan = paper_scene(rng, 12, -5).scan
    spectrum = Spectrum.of(aperture := LineAperture.of(scan), aperture.grid())
    print(f"median ms, from host memory to host memory; {thread_count()} CPU threads")
    print(f"{'':32} {'CUDA':>8} {'CPU':>8} {'difference':>11}")
    for name, channels in (("sstu", FILTER_CHANNELS), ("sstu-paper", PAPER_CHANNELS)):
        frame = features(spectrum, np.arange(256), channels)[None]
        report(f"{name} 256 x 256", *(partial(network, features=frame) for network in pair(name)))

    shaken = shake(rng, steady_letter(rng), 1e-3)
    sweep = GriddedSweep.of(extract_line(shaken, DEPTH_M).line)
    inputs = {name: value[None] for name, value in sweep.inputs().items()}
    inputs |= propagators(sweep) | {"freedom": np.ones(1, np.float32)}
    report("ifnet 200 x 86, one view", *(partial(network, **inputs) for network in pair("ifnet")))

    for method in ("sstu", "sstu-refined"):
        print(f"echoes to image, {method}: {median_ms(partial(image_scan, scan, method)):.1f}")
    focus = partial(image_scan, shaken, "ifnet", DEPTH_M)
    print(f"echoes to image, ifnet: {median_ms(focus, 20):.1f}")


if __name__ == "__main__":
    main()
