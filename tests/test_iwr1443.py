from contextlib import contextmanager

import pytest

from mmsar.configs.errors import MmsarError
from mmsar.configs.rig import load_rig
from mmsar.drivers.errors import RadarError
from mmsar.drivers.iwr1443 import protocol
from mmsar.drivers.iwr1443.driver import Iwr1443
from mmsar.drivers.iwr1443.emulator import Iwr1443Emulator
from mmsar.drivers.serial_link import open_link

CHIRP = load_rig("rail").chirp


@contextmanager
def connected(stock_firmware=False, timeout_s=10):
    frames = []
    with (
        Iwr1443Emulator(lambda chirp, *_: frames.append(chirp), stock_firmware) as board,
        open_link(board.url, RadarError, "radar.port") as link,
    ):
        yield Iwr1443(link, timeout_s), board, frames


def test_the_commands_are_those_of_the_streaming_firmware():
    assert protocol.configuration(CHIRP) == [
        "flushCfg",
        "dfeDataOutputMode 1",
        "channelCfg 15 5 0",
        "adcCfg 2 1",
        "lowPower 0 1",
        "profileCfg 0 77 7 6 57 0 0 63.73 1 256 5120 0 0 30",
        "chirpCfg 0 0 0 0 0 0 0 1",
        "chirpCfg 1 1 0 0 0 0 0 4",
        "frameCfg 0 1 1 0 50 1 0",
        "testFmkCfg 0 0 0 1",
        "setProfileCfg disable ADC disable",
    ]


def test_replies():
    assert protocol.failure("\nIgnored: already stopped\n\rDone\n\rLVDS Stream:/>") is None
    assert protocol.failure("\nError: bad\n\rError -1\n\rLVDS Stream:/>") == "Error: bad; Error -1"


def test_the_radar_runs_the_chirp_until_stopped(eventually):
    with connected() as (radar, board, frames):
        board.reset()  # it ignores the first line ends, as a booting board does
        radar.greet()
        radar.configure(CHIRP)
        radar.start()
        eventually(lambda: frames)
        radar.stop()
        assert frames[0] == CHIRP
        assert not board.running


def test_new_transmitters_need_a_reset():
    with connected() as (radar, board, _):
        radar.configure(CHIRP)
        radar.start()
        radar.configure(other := CHIRP.model_copy(update={"transmitters": (2,)}))
        with pytest.raises(MmsarError, match="NRST"):
            radar.start()
        board.reset()
        radar.greet()
        radar.configure(other)
        radar.start()
        assert board.running


def test_the_stock_demo_is_recognised():
    with (
        connected(stock_firmware=True) as (radar, _, _),
        pytest.raises(MmsarError, match="xwr14xx_lvds_stream"),
    ):
        radar.greet()


def test_a_silent_board_is_named():
    with connected(timeout_s=0.3) as (radar, board, _):
        board.silent = True
        with pytest.raises(MmsarError, match="no prompt"):
            radar.greet()


def test_a_missing_port_is_named(tmp_path):
    with (
        pytest.raises(MmsarError, match=r"radar\.port"),
        open_link(str(tmp_path / "tty"), RadarError, "radar.port"),
    ):
        pass
