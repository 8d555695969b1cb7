"""What the emulated radar sees, as the ADC words of one frame."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mmsar.configs.chirp import Chirp
from mmsar.configs.physics import LIGHT_M_S
from mmsar.configs.rig import Rig
from mmsar.drivers.dca1000.samples import to_words
from mmsar.models.simulator import simulate

# Reflectors: x from the middle of the scan and z in metres, and amplitude in ADC counts.
REFLECTORS = np.array(
    [
        (-0.35, 1.2, 260),
        (0.6, 1.7, 240),
        (-0.9, 2.4, 200),
        (0.1, 2.9, 220),
        (1.3, 3.3, 180),
        (-1.6, 4.0, 170),
        (-0.3, 4.3, 190),
        (0.8, 4.9, 160),
        (2.1, 4.6, 150),
    ]
)
_NOISE_COUNTS = 120
_NOISE_PEAK = 5 * _NOISE_COUNTS
_GRID_M = 6e-5  # loops closer than this share one simulation


class Room:
    """Reflectors in front of the rail, seen with the errors that the rig's calibration names."""

    def __init__(self, rig: Rig, seed: int) -> None:
        self._rig, self._rng = rig, np.random.default_rng(seed)
        noise = self._rng.normal(0, _NOISE_COUNTS, 2**20)
        self._noise = np.rint(noise.clip(-_NOISE_PEAK, _NOISE_PEAK)).astype(np.int16)

    def frame(self, chirp: Chirp, x_m: NDArray[np.float64]) -> bytes:
        """x_m[loop, transmitter] is where the board is at each chirp."""
        calibration, receivers = self._rig.calibration, len(chirp.receivers)
        tx, rx = (a.reshape(-1, receivers, 3) for a in self._rig.antennas.channels_m(chirp))
        _, first, loops = np.unique(x_m[:, 0] // _GRID_M, return_index=True, return_inverse=True)
        shift = x_m[first, :, None, None] * np.array([1, 0, 0])
        tx, rx = ((a + shift).reshape(len(first), -1, 3) for a in (tx, rx))
        points = np.insert(REFLECTORS[:, :2], 1, 0, axis=1)
        echoes = simulate(points, REFLECTORS[:, 2], tx, rx, chirp.frequency_hz).echoes
        gain_db = np.array(calibration.channel_gain_db or [0])[:, None]
        phase = np.radians(calibration.channel_phase_deg or [0])[:, None]
        delay = 4 * np.pi * chirp.frequency_hz * calibration.range_bias_mm * 1e-3 / LIGHT_M_S
        errors = (10 ** (gain_db / 20) * np.exp(1j * (phase + delay))).astype(np.complex64)
        samples = (echoes * errors).astype(np.complex64, copy=False)
        clean = to_words(samples.reshape(len(first), -1, receivers, chirp.samples), chirp)
        full_scale = 2 ** (chirp.adc_bits - 1)
        room = full_scale - _NOISE_PEAK - 1
        words = np.clip(clean, -room, room).astype("<i2")[loops].ravel()
        for part in np.split(words, range(2**19, len(words), 2**19)):
            part += self._noise[self._rng.integers(2**19) :][: len(part)]
        return np.asarray(words.view("<u2") & (2 * full_scale - 1)).tobytes()


def recorded_frame(path: Path, chirp: Chirp, number: int) -> bytes:
    """One frame of a raw capture; empty past its end."""
    with path.open("rb") as file:
        file.seek(number * chirp.frame_bytes)
        return file.read(chirp.frame_bytes)
