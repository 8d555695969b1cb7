"""Open a rig's devices so that leaving, for whatever reason, stops them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mmsar.configs.errors import MmsarError
from mmsar.configs.rig import Card, Radar, Rail, Rig
from mmsar.drivers.dca1000.driver import Dca1000
from mmsar.drivers.dca1000.sockets import bind_udp
from mmsar.drivers.grbl.driver import Grbl
from mmsar.drivers.iwr1443.driver import Iwr1443
from mmsar.drivers.serial_link import open_link


@contextmanager
def finally_call(stop: Callable[[], None]) -> Iterator[None]:
    """A device that cannot be stopped is reported, unless an earlier error explains it."""
    try:
        yield
    except BaseException:
        with suppress(MmsarError, OSError):
            stop()
        raise
    stop()


@contextmanager
def open_radar(settings: Radar) -> Iterator[Iwr1443]:
    with open_link(settings.port, "radar", "radar.port") as link:
        radar = Iwr1443(link)
        radar.greet()
        yield radar


@contextmanager
def open_card(settings: Card) -> Iterator[Dca1000]:
    with bind_udp(str(settings.host), settings.reply_port or settings.command_port) as udp:
        yield Dca1000(udp, (str(settings.address), settings.command_port))


@contextmanager
def open_rail(settings: Rail) -> Iterator[Grbl]:
    with open_link(settings.port, "rail", "mover.port") as link:
        grbl = Grbl(link, settings.axis)
        grbl.connect()
        with finally_call(grbl.halt):
            yield grbl


def stop_everything(rig: Rig) -> None:
    """For when the process that held the devices has died."""
    if isinstance(rig.mover, Rail):
        with suppress(MmsarError), open_rail(rig.mover):
            pass  # connecting halts it
    with suppress(MmsarError), open_radar(rig.radar) as radar:
        radar.stop()
