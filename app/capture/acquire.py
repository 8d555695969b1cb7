"""One capture, from opening the devices to closing the session."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from mmsar.app.capture.devices import finally_call, open_card, open_radar, open_rail
from mmsar.app.capture.rail_scan import RailScan
from mmsar.app.capture.recorder import Health, Recorder
from mmsar.configs.errors import MmsarError
from mmsar.configs.limits import packet_delay_us
from mmsar.configs.rig import Rail, Rig
from mmsar.drivers.dca1000.sockets import bind_udp

_SILENCE_S = 4.0  # longer than any frame period, and than the card holds a tail


@dataclass(frozen=True)
class Job:
    rig: Rig
    out: Path
    frames: int | None = None  # if given, the rail shuttles until they are in
    source: str = "hardware"


def acquire(job: Job, cancelled: Callable[[], bool], tell: Callable[[Health], None]) -> None:
    rig, settings = job.rig, job.rig.radar.card
    tell(Health("Connecting"))
    with ExitStack() as stack:
        radar = stack.enter_context(open_radar(rig.radar))
        card = stack.enter_context(open_card(settings))
        card.reset()
        radar.greet()
        card.configure(rig.chirp, packet_delay_us(rig))
        radar.configure(rig.chirp)
        rail_stack, rail = stack.enter_context(ExitStack()), None
        if isinstance(rig.mover, Rail):
            rail = RailScan(rail_stack.enter_context(open_rail(rig.mover)), rig.mover, rig.chirp)
            rail.check()
            tell(Health("Moving to the start"))
            for _ in rail.go_to_start(cancelled):
                if cancelled():
                    break
        if cancelled():
            return
        # Bound only now, so that it holds nothing from an earlier run.
        udp = stack.enter_context(bind_udp(str(settings.host), settings.data_port))
        stack.enter_context(finally_call(card.stop))
        recorder = Recorder(udp, rig, job.out, job.source, str(settings.address), job.frames)
        stack.callback(lambda: tell(recorder.health("Stopping")))
        # Left in reverse: the rail stops first, then the radar, and then the last frame is awaited.
        with (
            recorder,
            finally_call(radar.stop),
            finally_call(lambda: _push_out_tail(recorder, rig)),
            rail_stack,
        ):
            card.start()
            radar.start()
            started_s = time.perf_counter()
            for _ in rail.scan(recorder.writer.put, job.frames is not None) if rail else _ticks():
                card.watch()
                if cancelled() or not recorder.running():
                    break
                heard_s = recorder.receiver.stream.heard_s or started_s
                if time.perf_counter() - heard_s > _SILENCE_S:
                    raise MmsarError(
                        f"No samples have come for {_SILENCE_S:g} s. Check the Ethernet cable, the "
                        f"radar's ribbon, and that the firewall admits UDP {settings.data_port}."
                    )
                tell(recorder.health("Scanning"))
            tell(recorder.health("Stopping"))


def _ticks() -> Iterator[None]:
    while True:
        time.sleep(0.05)
        yield


def _push_out_tail(recorder: Recorder, rig: Rig) -> None:
    """One more frame brings the last one's end at once; otherwise the card holds it for 2 s."""
    recorder.receiver.finish()
    recorder.receiver.join(min(0.3, 0.05 + 2 * rig.chirp.frame_period_s))
