"""Check a rig and this computer, without moving or recording anything."""

import logging
import os
import re
import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

import numpy as np
import psutil

from mmsar.app.capture.single_chip import buffer_advice, open_card, open_radar
from mmsar.app.movers.table import mover_of
from mmsar.app.session.writer import RESERVE_BYTES, nearest_folder
from mmsar.calibration.apply import background
from mmsar.configs.errors import MmsarError, describe
from mmsar.configs.limits import check_limits
from mmsar.configs.radars import Card, Cascade, SingleChip
from mmsar.configs.rig import Rig
from mmsar.drivers.dca1000.sockets import bind_udp
from mmsar.drivers.errors import RadarError
from mmsar.drivers.mmwcas.commands import firmware_chunks
from mmsar.drivers.serial_link import open_link

_DISK_TEST_BYTES, _DISK_TEST_S = 2**27, 2.0
_DISK_MARGIN = 1.5
_log = logging.getLogger(__name__)
# A name, the device that it concerns, and a test that returns its finding or raises.
_Check = tuple[str, str | None, Callable[[], str]]


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    finding: str
    remedy: str  # a check that passed may still advise
    device: str | None


def examine(rig: Rig, folder: Path) -> Iterator[Finding]:
    """`folder` is where sessions will go. Every check runs, whatever the others found."""
    for name, device, test in _checks(rig, folder):
        _log.debug("Checking: %s", name)
        try:
            ok, said = True, test()
        except Exception as error:
            _log.debug("Failed", exc_info=True)
            ok, said = False, describe(error)
        # Messages give the cause in their first sentence, and then the remedy.
        finding, *remedy = re.split(r"(?<=\.) (?=[A-Z])", said, maxsplit=1)
        yield Finding(name, ok, finding, "".join(remedy), device)


def _checks(rig: Rig, folder: Path) -> Iterator[_Check]:
    radar = rig.radar
    yield "rig", None, partial(_settings, rig)
    if isinstance(radar, Cascade):
        yield "radar firmware", "radar", partial(_firmware_file, radar)
        yield "host address", "radar", partial(_subnet, radar.address)
        yield "board", "radar", partial(_board, radar)
        yield "board's disk", "radar", partial(_board_disk, radar)
    else:
        yield "radar port", "radar", partial(_port, radar.port)
        yield "radar firmware", "radar", partial(_firmware, radar)
        yield "host address", "card", partial(_host, radar.card)
        yield "card", "card", partial(_card, radar.card)
        yield "receive buffer", "card", partial(_buffer, rig)
    for name, test in mover_of(rig).checks().items():
        yield name, rig.mover.device, test
    folder = nearest_folder(folder)
    yield "disk space", None, partial(_space, rig, folder)
    yield "disk speed", None, partial(_speed, rig, folder)
    yield "GPU", None, _provider


def _settings(rig: Rig) -> str:
    try:
        check_limits(rig)
    except MmsarError as error:
        raise MmsarError(f"{error} Change the rig file accordingly.") from error
    background(rig)
    return "Within the radar's and the link's limits."


def _port(url: str) -> str:
    with open_link(url, RadarError, "radar.port"):
        return f"{url} opens."


def _firmware(radar: SingleChip) -> str:
    with open_radar(radar) as driver:
        return driver.identity


def _own_addresses() -> list[IPv4Address]:
    found = [address for port in psutil.net_if_addrs().values() for address in port]
    return [IPv4Address(entry.address) for entry in found if entry.family == socket.AF_INET]


def _host(card: Card) -> str:
    if card.host not in (own := _own_addresses()):
        raise MmsarError(
            f"This computer lacks the address {card.host}; it has {', '.join(map(str, own))}. "
            f"Give {card.host}/24 to the Ethernet port that the card is on."
        )
    with bind_udp(str(card.host), card.data_port):
        return f"{card.host} is this computer's, and port {card.data_port} is free."


def _card(card: Card) -> str:
    if card.host not in _own_addresses():
        raise MmsarError("Not asked, as it answers only to the host address. Set that first.")
    with open_card(card) as driver:
        return f"The DCA1000 at {card.address} answers, with FPGA version {driver.version()}."


def _buffer(rig: Rig) -> str:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        advice = buffer_advice(udp, rig.chirp)
        granted_mb = udp.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) / 1e6
    finding = f"{granted_mb:.3g} MB for {rig.chirp.rate_bytes_s / 1e6:.3g} MB/s"
    if advice:
        raise MmsarError(f"{finding} is too little. {advice}")
    return f"{finding}."


def _firmware_file(radar: Cascade) -> str:
    firmware_chunks(radar.firmware)
    return f"{radar.firmware} is a TI meta image."


def _subnet(board: IPv4Address) -> str:
    network = IPv4Network((board, 24), strict=False)
    if not (own := [address for address in _own_addresses() if address in network]):
        raise MmsarError(
            f"This computer has no address in {network}, so the board is not asked. "
            "Give one to the Ethernet port that the board is on."
        )
    return f"{own[0]} is in the board's network."


def _board(radar: Cascade) -> str:
    from mmsar.app.capture.cascade import open_board  # ssh is slow to import

    _subnet(radar.address)
    with open_board(radar) as board:
        return f"It runs {board.version}."


def _board_disk(radar: Cascade) -> str:
    from mmsar.app.capture.cascade import check_room
    from mmsar.drivers.mmwcas.shell import Shell

    _subnet(radar.address)
    with Shell(radar) as shell:
        return f"{check_room(shell, radar):.1f} GiB are free in {radar.directory}."


def _space(rig: Rig, folder: Path) -> str:
    free, needed = shutil.disk_usage(folder).free, mover_of(rig).size_bytes() + RESERVE_BYTES
    finding = f"{folder} has {free / 1e9:.3g} GB free, and needs {needed / 1e9:.2g}."
    if free < needed:
        raise MmsarError(f"{finding} Free some space, or record to another disk.")
    return finding


def _speed(rig: Rig, folder: Path) -> str:
    block = np.random.default_rng(0).bytes(2**22)  # which no file system can compress
    size = min(_DISK_TEST_BYTES, shutil.disk_usage(folder).free // 2)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        started_s = time.perf_counter()
        while file.tell() < size and time.perf_counter() < started_s + _DISK_TEST_S:
            file.write(block)
            os.fsync(file.fileno())
        rate, needed = file.tell() / (time.perf_counter() - started_s), rig.chirp.rate_bytes_s
    finding = f"{folder} takes {rate / 1e6:.0f} MB/s, and the radar makes {needed / 1e6:.3g}."
    if rate < _DISK_MARGIN * needed:
        raise MmsarError(f"{finding} Record to a faster disk, or lengthen the frame period.")
    return finding


def _provider() -> str:
    """The CPU is enough, so only a network that does not load fails."""
    from mmsar.models.runtime import WEIGHTS, load_network

    if (used := load_network(WEIGHTS / "sstu.onnx").device) != "CPU":
        return f"The networks run on {used}."
    return (
        "The networks run on the CPU. For an NVIDIA GPU, install its driver and mmsar's "
        "`cuda` extra."
    )
