"""A radar's known errors, as one factor on its echoes."""

import numpy as np

from mmsar.configs.physics import LIGHT_M_S
from mmsar.configs.rig import Rig
from mmsar.models.arrays import Complex


def correction(rig: Rig) -> Complex:
    """What raw echoes [channel, sample] are multiplied by to give ideal ones."""
    calibration, chirp = rig.calibration, rig.chirp
    none = np.zeros(chirp.channels)
    gain = 10 ** (np.array(calibration.channel_gain_db or none) / 20)
    turn = np.exp(1j * np.radians(calibration.channel_phase_deg or none))
    delay = np.exp(4j * np.pi * chirp.frequency_hz * calibration.range_bias_mm * 1e-3 / LIGHT_M_S)
    factor: Complex = (1 / np.outer(gain * turn, delay)).astype(np.complex64)
    return factor
