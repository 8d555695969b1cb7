"""The index file that the board writes when a recording stops."""

import struct

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mmsar.configs.errors import MmsarError

HEADER = struct.Struct("<4sIIIQ")  # tag, version, flags, frames, valid bytes
ENTRY = np.dtype(
    [
        ("tag", "S2"),
        ("version", "<u2"),
        ("flags", "<u4"),
        ("width", "<u2"),
        ("height", "<u2"),
        ("pitch", "<u4", 4),
        ("frame_bytes", "<u4"),
        ("time_us", "<u8"),
        ("offset", "<u8"),
    ]
)
_RESTART_S = 4.5  # after a longer pause, the frames may be on another beat
_BACKLOG_S = 2.0  # the longest that a busy computer is expected to stay behind


def parse_index(data: bytes) -> np.ndarray:
    count = HEADER.unpack_from(data)[3] if len(data) >= HEADER.size else 0
    if data[:4] != b"bckt" or len(data) < HEADER.size + count * ENTRY.itemsize:
        raise MmsarError("The cascade's index file is cut short or not an index. Copy it again.")
    return np.frombuffer(data, ENTRY, count, HEADER.size)


def frame_numbers(time_us: NDArray[np.uint64], period_s: float) -> NDArray[np.int64]:
    """Each stored frame's place in the radar's count. A dropped frame shows only in the stamps."""
    return numbers_from_arrivals((time_us - time_us[:1]) * 1e-6, period_s, settled=1)


def numbers_from_arrivals(
    time_s: NDArray[np.floating], period_s: float, settled: int
) -> NDArray[np.int64]:
    """A late frame is followed by prompt ones; after a dropped one, all stay a period late.

    The newest frames have too few followers to tell. Their lateness counts once `settled` of them
    have kept the radar's beat, which those of a busy computer do not, or else after two seconds.
    """
    if not len(time_s):
        return np.arange(0)
    numbers = [np.array([-1])]
    for take_s in np.split(time_s, np.flatnonzero(np.diff(time_s) > _RESTART_S) + 1):
        pause = round((take_s[0] - time_s[0]) / period_s)
        numbers.append(max(pause, numbers[-1][-1] + 1) + _numbers(take_s, period_s, settled))
    return np.concatenate(numbers[1:])


def _numbers(time_s: NDArray[np.floating], period_s: float, settled: int) -> NDArray[np.int64]:
    stored = np.arange(len(time_s))
    lateness, first = (
        time_s / period_s - stored,
        max(0, len(stored) - round(_BACKLOG_S / period_s) - settled),
    )
    runs = sliding_window_view(lateness[first:], min(settled, len(stored)))
    first += np.flatnonzero(np.ptp(runs, axis=1) < 0.5).max(initial=0)
    lateness = np.minimum.accumulate(lateness[::-1])[::-1]
    lateness[first:] = lateness[first]
    # Step by step, so that the two clocks may drift apart.
    dropped = np.floor(np.diff(lateness, prepend=lateness[0]) + 0.3).astype(np.int64)
    return np.asarray(stored + np.cumsum(dropped))
