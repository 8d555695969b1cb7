"""Range compression, peak interpolation and decibels, for every caller. Imports only NumPy."""

import numpy as np

from mmsar.configs.physics import LIGHT_M_S
from mmsar.models.arrays import Complex, Real

MAX_RANGE_DB = 80  # of any display


def hann(count: int) -> Real:
    """A Hann window of sum 1, symmetric about sample count // 2."""
    window = 1 + np.cos(2 * np.pi * (np.arange(count) - count // 2) / count)
    return np.asarray(window / window.sum(), np.float32)


def phasor(angle: Real) -> Complex:
    """exp(j angle) in single precision, which is many times as fast."""
    angle = angle.astype(np.float32, copy=False)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1).view(np.complex64)[..., 0]


def range_resolution_m(frequency_hz: Real) -> float:
    """c / 2B. It is huge, but finite, for one tone."""
    return LIGHT_M_S / 2 / max(float(np.ptp(frequency_hz)), 1)


def unambiguous_m(frequency_hz: Real) -> float:
    """Infinite unless the samples are those of a chirp: eight or more, evenly spaced."""
    even_hz, step_hz = np.linspace(
        frequency_hz[0], frequency_hz[-1], len(frequency_hz), retstep=True
    )
    chirp = len(even_hz) >= 8 and np.abs(frequency_hz - even_hz).max() < 0.05 * abs(step_hz)
    return float(LIGHT_M_S / 2 / abs(step_hz)) if chirp else np.inf


def range_compress(echoes: Complex, window: Real | None = None, oversampling: int = 1) -> Complex:
    """Range profiles [..., bin] of dechirped samples: a windowed, zero-padded FFT.

    Phases refer to the middle sample. Under the default Hann window a point of amplitude a reads a.
    """
    import scipy.fft  # twice as fast as NumPy's, but slow to import

    samples = echoes.shape[-1]
    middle, window = samples // 2, hann(samples) if window is None else window
    padded = np.zeros((*echoes.shape[:-1], oversampling * samples), np.complex64)
    padded[..., : samples - middle] = echoes[..., middle:] * window[middle:]
    padded[..., padded.shape[-1] - middle :] = echoes[..., :middle] * window[:middle]
    profiles: Complex = scipy.fft.fft(padded, overwrite_x=True)
    return profiles


def parabolic_peak(before: Real, top: Real, after: Real) -> Real:
    """The offset, in bins, of the vertex of the parabola through a peak and its two neighbours."""
    return np.clip((after - before) / np.maximum(2 * (2 * top - before - after), 1e-30), -1, 1)


def level_db(image: Real, peak: float) -> Real:
    share = image.astype(np.float32) / np.float32(peak or 1)
    return np.asarray(20 * np.log10(np.clip(share, 10 ** (-MAX_RANGE_DB / 20), 1)))
