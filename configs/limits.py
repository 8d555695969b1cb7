"""What each radar and its link can do. Checked before any device is touched."""

import math
from collections.abc import Iterator

from mmsar.configs.chirp import DECODED_LANES, Chirp
from mmsar.configs.errors import MmsarError
from mmsar.configs.movers import Hand, Listed, Rail, Steps
from mmsar.configs.radars import Card, Cascade
from mmsar.configs.rig import Rig

PACKET_BYTES = 1456
_PACKET_US = 12  # on the wire, before the card's own delay
_LVDS_BYTES_US = 300  # four lanes at 600 Mbit/s
_FRAME_GAP_MS = 0.3
_PULSE_MARGIN = 0.95  # for the controller's clock
_CASCADE_BYTES_S = 20e6  # about the most that a board is known to send while it records
_CASCADE_PERIOD_MS = 20  # at 10 ms a board has hung


def link_rate_bytes_s(packet_delay_us: float) -> float:
    return PACKET_BYTES / (packet_delay_us + _PACKET_US) * 1e6


def packet_delay_us(card: Card, chirp: Chirp) -> float:
    """The rig's own value, or TI's 25 us, shortened until the link has a fifth to spare."""
    roomy = PACKET_BYTES / (1.2 * chirp.rate_bytes_s) * 1e6 - _PACKET_US
    return card.packet_delay_us or min(25, max(5, math.floor(roomy)))


def check_recordable(rig: Rig) -> None:
    """Some rigs only describe imported recordings."""
    if rig.chirp.lanes == DECODED_LANES or isinstance(rig.mover, Listed):
        raise MmsarError(
            "This rig describes an imported recording (one lane, or a `listed` mover), and cannot "
            "record. Start from a shipped rig."
        )
    if isinstance(rig.mover, Steps) and rig.raster:
        raise MmsarError(
            "A `steps` mover does not tell where its rows end. Record without row_step_mm, "
            "export to .bin, and give the rows to `mmsar import`."
        )


def check_limits(rig: Rig) -> None:
    check_recordable(rig)
    if isinstance(rig.radar, Cascade):
        problems = list(_cascade_problems(rig.chirp))
    else:
        problems = list(chip_problems(rig.chirp)) or list(_link_problems(rig.radar.card, rig.chirp))
    if problems := [*problems, *_trigger_problems(rig)]:
        raise MmsarError(f"This rig cannot run: {'. '.join(problems)}.")


def _trigger_problems(rig: Rig) -> Iterator[str]:
    chirp, mover = rig.chirp, rig.mover
    pulsed = isinstance(mover, Rail) and mover.pulsed
    if not chirp.hardware_trigger:
        if pulsed:
            yield (
                "a sweep's step_mm is the travel between trigger pulses; leave it out, or set "
                "chirp.hardware_trigger or `mode: stop-and-go`"
            )
    elif isinstance(rig.radar, Cascade) or isinstance(mover, Hand):
        yield "a cascade and a tracked hand need evenly timed frames; turn hardware_trigger off"
    elif isinstance(mover, Rail):
        if not pulsed:
            yield (
                "with hardware_trigger the rail sweeps, and mover.step_mm is the travel between "
                "pulses; set both, or turn the trigger off"
            )
        elif mover.speed_mm_s > (
            fastest := _PULSE_MARGIN * rig.step_m * 1e3 / chirp.frame_period_s
        ):
            yield (
                "pulses must be further apart than frame_period_ms; shorten that, or use "
                f"speed_mm_s {_down(fastest):g} or less"
            )
        if chirp.frame_bytes < PACKET_BYTES:
            yield (
                f"the card would hold back whole frames of under {PACKET_BYTES} bytes, so they "
                "could not be counted; use more samples or loops"
            )


def chip_problems(chirp: Chirp) -> Iterator[str]:
    """Each broken limit, with a value that would work."""
    if chirp.lanes != 4 or not 76 <= chirp.start_ghz < 81:
        yield (
            f"a {chirp.lanes}-lane profile at {chirp.start_ghz:g} GHz is for another chip; "
            "the IWR1443 has 4 lanes and covers 76 to 81 GHz, so start at 77"
        )
        return
    yield from _ramp_problems(chirp)
    yield from _sampling_problems(chirp)
    active_ms = chirp.chirps * chirp.chirp_period_s * 1e3
    shortest_ms = max(1.0, _up(active_ms + _FRAME_GAP_MS))
    if not shortest_ms <= chirp.frame_period_ms <= 1000:
        shortest_ms = max(shortest_ms, _up(chirp.frame_bytes / link_rate_bytes_s(5) * 1e3))
        yield (
            f"frame_period_ms is {chirp.frame_period_ms:g}, and must hold {active_ms:.3g} ms of "
            f"chirps and a pause; use {shortest_ms:g} to 1000"
        )
    if chirp.rx_gain_db not in range(24, 49, 2):
        yield f"rx_gain_db is {chirp.rx_gain_db}; use an even value from 24 to 48, such as 30"
    if len(chirp.receivers) != 4:
        yield "the streaming firmware needs all four receivers; use receivers [1, 2, 3, 4]"
    if max(chirp.transmitters) > 3:
        yield "the IWR1443 has transmitters 1 to 3; use [1, 3]"


def _ramp_problems(chirp: Chirp) -> Iterator[str]:
    sweep_ghz = chirp.true_slope_mhz_us * chirp.ramp_end_us / 1e3
    top_ghz = 78 if chirp.start_ghz < 77 else 81
    steepest = min(100.0, _down((top_ghz - chirp.start_ghz) * 1e3 / chirp.ramp_end_us))
    if chirp.start_ghz + sweep_ghz > top_ghz:
        yield (
            f"the ramp ends at {chirp.start_ghz + sweep_ghz:.3f} GHz, and must stay within "
            f"76-78 or 77-81 GHz; use slope_mhz_us {steepest:g} or less"
        )
    elif chirp.slope_mhz_us > 100.05:
        yield f"the slope is over the chip's 100 MHz/us; use slope_mhz_us {steepest:g} or less"
    settle_us = (2, 3.5, 5, 7)[min(3, int(sweep_ghz))]
    if chirp.idle_us < settle_us:
        yield f"a {sweep_ghz:.2f} GHz ramp needs time to return; use idle_us {settle_us} or more"


def _sampling_problems(chirp: Chirp) -> Iterator[str]:
    fastest = (18_750 if chirp.sampling == "complex" else 37_500) // (2 if chirp.low_power else 1)
    if not 2000 <= chirp.sample_rate_ksps <= fastest:
        mode = f"{chirp.sampling}{' low-power' if chirp.low_power else ''}"
        yield (
            f"sample_rate_ksps is {chirp.sample_rate_ksps}, outside the ADC's {mode} range; "
            f"use 2000 to {fastest}"
        )
    most = 2048 if chirp.sampling == "real" else 1024
    if not 64 <= chirp.samples <= most:
        yield f"{chirp.samples} samples do not suit the 16 KiB ADC buffer; use samples 64 to {most}"
    yield from _overrun(chirp)
    sending_us = chirp.chirp_bytes / _LVDS_BYTES_US
    if sending_us > chirp.chirp_period_s * 1e6:
        idle_us = _up(sending_us - chirp.ramp_end_us)
        yield f"LVDS cannot send one chirp before the next; use idle_us {idle_us:g} or more"


def _link_problems(card: Card, chirp: Chirp) -> Iterator[str]:
    delay_us, rate = packet_delay_us(card, chirp), chirp.rate_bytes_s
    if rate > (limit := link_rate_bytes_s(delay_us)):
        shorter = ", or a shorter packet_delay_us" if rate <= link_rate_bytes_s(5) else ""
        yield (
            f"the chirp makes {rate / 1e6:.1f} MB/s, and the card sends {limit / 1e6:.1f} MB/s at "
            f"a packet delay of {delay_us:g} us; use frame_period_ms "
            f"{_up(chirp.frame_bytes / limit * 1e3):g} or more{shorter}"
        )


def _overrun(chirp: Chirp) -> Iterator[str]:
    end_us = chirp.adc_start_us + chirp.sampling_us
    if end_us > chirp.ramp_end_us + 1e-6:
        yield f"sampling outlasts the ramp; use ramp_end_us {_up(end_us):g} or more"


def _cascade_problems(chirp: Chirp) -> Iterator[str]:
    room_mhz = (81 - chirp.start_ghz) * 1e3
    if not 76 <= chirp.start_ghz < 81:
        yield "the AWR2243 covers 76 to 81 GHz; use start_ghz 77"
    elif chirp.true_slope_mhz_us > (steepest := min(266, room_mhz / chirp.ramp_end_us)):
        yield f"the ramp must end by 81 GHz; use slope_mhz_us {_down(steepest - 0.03):g} or less"
    yield from _overrun(chirp)
    if not 2000 <= chirp.sample_rate_ksps <= 22_500:
        yield "the ADC's range is exceeded; use sample_rate_ksps 2000 to 22500"
    if chirp.samples > 1024:
        yield "the ADC buffer is exceeded; use samples 1024 or less"
    if chirp.chirp_period_s < 13e-6 or chirp.adc_start_us > 40.95 or chirp.idle_us > 5242:
        yield "a chirp takes 13 us or more, with adc_start_us under 40.95 and idle_us under 5242"
    if chirp.rx_gain_db not in range(32, 53, 2):
        yield f"rx_gain_db is {chirp.rx_gain_db}; use an even value from 32 to 52, such as 48"
    if (chirp.sampling, chirp.adc_bits, chirp.q_first, chirp.low_power) != (
        "complex",
        16,
        False,
        False,
    ):
        yield "a cascade's ADC is fixed; leave out sampling, adc_bits, q_first and low_power"
    busy_ms = chirp.chirps * chirp.chirp_period_s * 1e3 + _FRAME_GAP_MS
    shortest_ms = math.ceil(
        max(_CASCADE_PERIOD_MS, busy_ms, chirp.frame_bytes / _CASCADE_BYTES_S * 1e3)
    )
    if not shortest_ms <= chirp.frame_period_ms <= 1342:
        yield f"the board cannot keep this frame rate; use frame_period_ms {shortest_ms} to 1342"


def _up(value: float) -> float:
    return math.ceil(round(value * 100, 6)) / 100


def _down(value: float) -> float:
    return math.floor(value * 100) / 100
