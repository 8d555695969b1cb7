"""The files of a session folder. docs/sessions.md describes them for other readers."""

from enum import IntEnum

import numpy as np

VERSION = 1
HEADER, ENDING = "session.yaml", "ending.yaml"
FRAMES, INDEX, GAPS, RAIL = "frames.bin", "index.bin", "gaps.bin", "rail.bin"

INDEX_RECORD = np.dtype(
    [
        ("number", "<u8"),  # since the card's counters started
        ("time_s", "<f8"),  # when the frame's first bytes arrived
        ("run", "<u4"),
        ("lost_bytes", "<u4"),
        ("rail_records", "<u8"),  # written before this frame, so replay knows what live knew
    ]
)
GAP_RECORD = np.dtype([("frame", "<u8"), ("start", "<u4"), ("length", "<u4")])
RAIL_RECORD = np.dtype(
    [
        ("event", "<u4"),
        ("scan_pass", "<u4"),
        ("sent_s", "<f8"),
        ("received_s", "<f8"),
        ("position_m", "<f8"),
        # Of a sweep only:
        ("target_m", "<f8"),
        ("speed_m_s", "<f8"),
        ("acceleration_m_s2", "<f8"),
    ]
)
RECORDS = {INDEX: INDEX_RECORD, GAPS: GAP_RECORD, RAIL: RAIL_RECORD}


class RailEvent(IntEnum):
    SWEEP = 0  # a move at constant speed was ordered
    MOVING = 1  # the rest are answers to polls
    IDLE = 2
    SETTLED = 3  # idle for long enough to measure
    HELD = 4  # any other state
