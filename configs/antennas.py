"""Where a board's antennas are."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from mmsar.configs.chirp import Chirp
from mmsar.configs.section import AnyCase, Section, Several

_Places = tuple[Several[float], ...]
_PITCH_MM = 1.9518  # the cascade's: half a wavelength at 76.8 GHz
_CASCADE_TX = ((11, 6), (10, 4), (9, 1), *((along, 0) for along in range(32, -1, -4)))
_BOOST_TX = ((10.692, 0), (14.487, 1.897), (18.282, 0))
_BOOST_RX = ((0, 0), (1.897, 0), (3.795, 0), (5.692, 0))
# Transmitters, then receivers: (along the array, across it) in mm from the leftmost receiver.
_BOARDS: dict[str, tuple[_Places, _Places]] = {
    "iwr1443boost": (_BOOST_TX, _BOOST_RX),
    "iwr1843boost": (_BOOST_TX, _BOOST_RX),
    "iwr1642boost": (_BOOST_TX[::2], _BOOST_RX),
    "mmwcas": (
        tuple(((15 + along) * _PITCH_MM, (up - 34) * _PITCH_MM) for along, up in _CASCADE_TX),
        tuple(((first + n) * _PITCH_MM, 0) for first in (11, 50, 46, 0) for n in range(4)),
    ),
}


class Antennas(Section):
    board: Annotated[Literal["iwr1443boost", "iwr1642boost", "iwr1843boost", "mmwcas"], AnyCase] = (
        "iwr1443boost"
    )
    across: bool = False  # the array lies along y, not along the scan
    reversed: bool = False  # it runs against that axis
    tx_mm: tuple[tuple[float, float], ...] | None = None  # in place of the board's
    rx_mm: tuple[tuple[float, float], ...] | None = None

    @property
    def places_mm(self) -> tuple[_Places, _Places]:
        tx, rx = _BOARDS[self.board]
        return self.tx_mm or tx, self.rx_mm or rx

    def channels_m(self, chirp: Chirp) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Transmitter and receiver [channel, xyz] in the order of the samples."""
        scale = -1e-3 if self.reversed else 1e-3  # a half turn about the boresight
        tx, rx = (np.pad(places, ((0, 0), (0, 1))) * scale for places in self.places_mm)
        if self.across:
            tx, rx = (places[:, [1, 0, 2]] * [-1, 1, 1] for places in (tx, rx))
        tx, rx = tx[np.array(chirp.transmitters) - 1], rx[np.array(sorted(chirp.receivers)) - 1]
        return np.repeat(tx, len(rx), axis=0), np.tile(rx, (len(tx), 1))
