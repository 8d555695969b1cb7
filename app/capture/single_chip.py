"""An IWR1443 and a DCA1000, recorded."""

import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from mmsar.app.capture.job import Job, finally_call
from mmsar.app.capture.recorder import Recorder
from mmsar.configs.chirp import Chirp
from mmsar.configs.limits import packet_delay_us
from mmsar.configs.radars import Card, SingleChip
from mmsar.drivers.dca1000.driver import Dca1000
from mmsar.drivers.dca1000.frames import FrameCutter
from mmsar.drivers.dca1000.receiver import Receiver
from mmsar.drivers.dca1000.sockets import bind_udp, enlarge_buffer
from mmsar.drivers.dca1000.stream import Stream
from mmsar.drivers.errors import CardError, RadarError
from mmsar.drivers.iwr1443.driver import Iwr1443
from mmsar.drivers.serial_link import open_link

_SILENCE_S = 4.0  # longer than any frame period, and than the card holds a tail
_BUFFER_S = 0.1  # of data; the kernel counts its own overhead against it too


@contextmanager
def open_radar(settings: SingleChip) -> Iterator[Iwr1443]:
    with open_link(settings.port, RadarError, "radar.port") as link:
        radar = Iwr1443(link)
        radar.greet()
        yield radar


@contextmanager
def open_card(settings: Card) -> Iterator[Dca1000]:
    with bind_udp(str(settings.host), settings.reply_port or settings.command_port) as udp:
        yield Dca1000(udp, (str(settings.address), settings.command_port))


@contextmanager
def connect_single_chip(settings: SingleChip, chirp: Chirp) -> Iterator["SingleChipUnit"]:
    with open_radar(settings) as radar, open_card(settings.card) as card:
        card.reset()
        radar.greet()
        card.configure(chirp, packet_delay_us(settings.card, chirp))
        radar.configure(chirp)
        yield SingleChipUnit(radar, card, settings.card)


def record_socket(udp: socket.socket, job: Job, sender: str | None) -> tuple[Recorder, Stream]:
    chirp = job.rig.chirp
    small = enlarge_buffer(udp) < min(_BUFFER_S * chirp.rate_bytes_s, 2**23)
    cutter = FrameCutter(chirp.frame_bytes, lambda frame: recorder.writer.put(frame))
    cutter.limit = job.frames
    stream = Stream(cutter, join=job.source == "listen")
    recorder = Recorder(job, Receiver(udp, stream, sender))
    recorder.conclude = lambda: recorder.details.update(datagrams=asdict(stream.counts))
    if small and sys.platform == "linux":
        recorder.note(
            "The receive buffer is small for this data rate, so packets may be lost. "
            "Run: sudo sysctl -w net.core.rmem_max=134217728"
        )
    return recorder, stream


class SingleChipUnit:
    def __init__(self, radar: Iwr1443, card: Dca1000, settings: Card) -> None:
        self._radar, self._card, self._settings = radar, card, settings

    @contextmanager
    def record(self, job: Job) -> Iterator[Recorder]:
        card, radar, settings = self._card, self._radar, self._settings

        def watch() -> None:
            card.watch()
            if time.perf_counter() - (stream.heard_s or started_s) > _SILENCE_S:
                raise CardError(
                    f"No samples have come for {_SILENCE_S:g} s. Check the Ethernet cable, the "
                    f"radar's ribbon, and that the firewall admits UDP {settings.data_port}."
                )

        def push_out_tail() -> None:
            """One more frame brings the last one's end at once; the card would hold it for 2 s."""
            recorder.intake.finish()
            recorder.intake.join(min(0.3, 0.05 + 2 * job.rig.chirp.frame_period_s))

        # Bound only now, so that it holds nothing from an earlier run.
        with bind_udp(str(settings.host), settings.data_port) as udp, finally_call(card.stop):
            recorder, stream = record_socket(udp, job, str(settings.address))
            recorder.watch = watch
            with recorder, finally_call(radar.stop), finally_call(push_out_tail):
                card.start()
                radar.start()
                started_s = time.perf_counter()
                yield recorder
