"""Whether chirps begin where the profile says. A radar sees much the same from loop to loop."""

from collections.abc import Iterator

import numpy as np

from mmsar.app.importing.order import changes, decode_loops, loop_bytes
from mmsar.configs.chirp import Chirp
from mmsar.models.arrays import Real

_FEWEST_SAMPLES = 32


def unlikeness(raw: bytes, chirp: Chirp) -> Real:
    """Of each loop and the next: 0 if they differ only by a factor, and near 1 if unrelated."""
    loops = decode_loops(raw, chirp)
    loops = (
        (loops - loops.mean(axis=2, keepdims=True)).reshape(len(loops), -1)
        if len(loops)
        else loops[:, 0]
    )
    norms = np.linalg.norm(loops, axis=1)
    products = np.abs(np.vecdot(loops[1:], loops[:-1]))
    return np.asarray(1 - products / np.maximum(norms[1:] * norms[:-1], 1e-30))


def typical_unlikeness(raw: bytes, chirp: Chirp) -> float:
    found = unlikeness(raw, chirp)
    return float(np.median(found)) if len(found) > 1 else 1.0


def period_problem(raw: bytes, chirp: Chirp) -> str | None:
    words = np.frombuffer(raw, "<i2", len(raw) // 2).astype(np.float32)
    if len(words) < 1024:
        return None
    own_words, period = loop_bytes(chirp) // 2, _repeat_words(words)
    if period == own_words or not (rivals := list(_with_loop_bytes(chirp, 2 * period))):
        return None
    if own_words % period == 0:
        # Sub-divided loops are alike as well, unless the steps between the parts are all one.
        parts = words[: len(words) // own_words * own_words].reshape(-1, period)
        steps = np.mean(np.diff(parts, axis=0) ** 2, axis=1)
        apart = np.mean((parts[own_words // period :] - parts[: -own_words // period]) ** 2, axis=1)
        across = steps[own_words // period - 1 :: own_words // period]
        wrong = len(across) > 2 and np.median(across) < min(
            0.7 * np.median(apart), 3 * np.quantile(steps, 0.2)
        )
    else:
        own = typical_unlikeness(raw, chirp)
        wrong = own > 0.05 and typical_unlikeness(raw, rivals[0]) < own / 5
    if not wrong:
        return None
    return (
        f"its chirps repeat every {2 * period:,} bytes, and the profile's every "
        f"{2 * own_words:,}. What would fit: {', or '.join(changes(chirp, c) for c in rivals)}"
    )


def size_remedy(size: int, chirp: Chirp) -> str:
    """Settings under which this many bytes are whole frames."""
    nearest = sorted(range(16, 2049, 16), key=lambda n: (n.bit_count() > 1, abs(n - chirp.samples)))
    families: list[list[dict[str, object]]] = [
        [{"loops": n} for n in sorted(range(1, 256), key=lambda n: abs(n - chirp.loops))],
        [{"samples": n} for n in nearest],
        [{"transmitters": (1, 3, 2)[:count]} for count in (1, 2, 3)],
    ]
    rivals = ([chirp.model_copy(update=change) for change in family] for family in families)
    fitting = [next((c for c in family if size % c.frame_bytes == 0), None) for family in rivals]
    if options := [changes(chirp, rival) for rival in fitting if rival]:
        return f"What would fit: {', or '.join(options)}"
    return "No usual setting would fit, so it may be cut short or be no capture"


def _repeat_words(words: Real) -> int:
    """The shift at which the words best match themselves."""
    words = words[: 2**19]
    count, longest = len(words), len(words) // 3
    match = np.fft.irfft(np.abs(np.fft.rfft(words, 2 * count)) ** 2)[:longest]
    energy = np.r_[0, np.cumsum(words.astype(float) ** 2)]
    shifts = np.arange(4 * _FEWEST_SAMPLES, longest, 4)
    both = energy[count - shifts] + energy[-1] - energy[shifts]
    misfit = 1 - 2 * match[shifts] / np.maximum(both, 1)
    best = int(shifts[misfit.argmin()])
    # At rest, every multiple of the period matches as well as the period itself.
    return int(shifts[(best % shifts == 0) & (misfit <= 1.2 * misfit.min() + 1e-6)][0])


def _with_loop_bytes(chirp: Chirp, size: int) -> Iterator[Chirp]:
    counts = dict.fromkeys((len(chirp.transmitters), 1, 2, 3))
    for count in counts:
        samples, rest = divmod(size, count * chirp.chirp_bytes // chirp.samples)
        sampled_us = 1e3 * samples / chirp.sample_rate_ksps
        roomy = count == len(chirp.transmitters) or sampled_us <= chirp.ramp_end_us
        if not rest and _FEWEST_SAMPLES <= samples <= 2048 and samples % 2 == 0 and roomy:
            kept = chirp.transmitters if count == len(chirp.transmitters) else (1, 3, 2)[:count]
            yield chirp.model_copy(update={"samples": samples, "transmitters": kept})
