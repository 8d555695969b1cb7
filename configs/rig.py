"""A rig: radar, chirp, antennas, mover, calibration and imaging, from one YAML file."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from mmsar.configs.antennas import Antennas
from mmsar.configs.chirp import Chirp
from mmsar.configs.errors import MmsarError
from mmsar.configs.methods import DEFAULT_LINE_METHOD, LineMethod
from mmsar.configs.section import AnyCase, Section, Several, validated
from mmsar.configs.text import read_yaml
from mmsar.configs.ti_cfg import read_cfg

SHIPPED = Path(__file__).parent / "rigs"
MAX_FRAME_BYTES = 2**26
_Port = Annotated[int, Field(ge=0, le=65535)]


class Card(Section):
    """A DCA1000, with TI's factory addresses."""

    address: IPv4Address = IPv4Address("192.168.33.180")
    host: IPv4Address = IPv4Address("192.168.33.30")
    command_port: _Port = 4096
    data_port: _Port = 4098
    reply_port: _Port | None = None  # the card answers to its command port; an emulator cannot
    packet_delay_us: float | None = Field(None, ge=5, le=500)  # None: to suit the data rate


class Radar(Section):
    model: Annotated[Literal["iwr1443"], AnyCase] = "iwr1443"
    port: str = "/dev/ttyACM0"
    card: Card = Card()


class Rail(Section):
    model: Literal["grbl"] = "grbl"
    port: str = "/dev/ttyUSB0"
    axis: Annotated[Literal["x", "y", "z"], AnyCase] = "x"
    home: bool = True  # False: scan from wherever the carriage stands
    start_mm: float = Field(10, ge=0)  # from the low end of the travel, once homed
    length_mm: float = Field(gt=0, le=1e5)
    speed_mm_s: float = Field(ge=0.01, le=1e4)
    passes: int = Field(1, ge=1)  # there, back, there, ...
    mode: Annotated[Literal["sweep", "stop-and-go"], AnyCase] = "sweep"
    step_mm: float | None = Field(None, ge=0.01)
    settle_ms: float = Field(100, ge=0, le=60_000)

    @model_validator(mode="after")
    def _step_suits_mode(self) -> Self:
        if (self.mode == "stop-and-go") != (self.step_mm is not None):
            raise ValueError("give step_mm with `mode: stop-and-go`, and only then")
        if (self.step_mm or 0) > self.length_mm:
            raise ValueError("make step_mm no longer than length_mm")
        return self


class Steps(Section):
    """Something else moves the radar, by one step a frame. A step of 0 is a radar at rest."""

    model: Literal["steps"] = "steps"
    step_mm: float = Field(0, ge=-1e4, le=1e4)


def _name_model(mover: Any) -> Any:
    if isinstance(mover, dict):
        return mover | {"model": str(mover.get("model", "grbl")).lower()}
    return mover


class Calibration(Section):
    """The radar's errors, which imaging removes."""

    range_bias_mm: float = 0  # how much too far targets look
    channel_gain_db: Several[Annotated[float, Field(ge=-60, le=60)]] = ()
    channel_phase_deg: Several[float] = ()


class Imaging(Section):
    method: Annotated[LineMethod, AnyCase] = DEFAULT_LINE_METHOD
    aperture_mm: float = Field(240, gt=0, le=5000)  # of the live image
    max_range_m: float | None = Field(None, gt=0)


class Rig(Section):
    radar: Radar = Radar()
    chirp: Chirp
    antennas: Antennas = Antennas()
    mover: Annotated[Rail | Steps, Field(discriminator="model"), BeforeValidator(_name_model)]
    calibration: Calibration = Calibration()
    imaging: Imaging = Imaging()

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        chirp, (tx, rx) = self.chirp, self.antennas.places_mm
        if max(chirp.transmitters) > len(tx) or max(chirp.receivers) > len(rx):
            raise ValueError(f"use transmitters 1 to {len(tx)} and receivers 1 to {len(rx)}")
        if len(set(chirp.receivers)) < len(chirp.receivers):
            raise ValueError("name each receiver once")
        if chirp.lanes == 2 and chirp.samples % 2:
            raise ValueError("two lanes carry samples in pairs, so give an even number")
        if chirp.frame_bytes > MAX_FRAME_BYTES:
            raise ValueError(f"a frame is over {MAX_FRAME_BYTES >> 20} MiB; use fewer loops")
        for name in ("channel_gain_db", "channel_phase_deg"):
            if len(getattr(self.calibration, name)) not in (0, chirp.channels):
                raise ValueError(f"give calibration.{name} {chirp.channels} values, one a channel")
        return self

    @property
    def step_m(self) -> float:
        """From one aperture position to the next."""
        if self.mover.step_mm is None:
            assert isinstance(self.mover, Rail)
            return self.mover.speed_mm_s * 1e-3 * self.chirp.frame_period_s
        return abs(self.mover.step_mm) * 1e-3

    @property
    def max_range_m(self) -> float:
        return min(self.chirp.usable_range_m, self.imaging.max_range_m or float("inf"))


def shipped_rigs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}


def load_rig(name: str | Path) -> Rig:
    """A YAML file, or the name of a shipped rig."""
    path = Path(name)
    if not path.is_file():
        if str(name).lower() not in shipped_rigs():
            raise MmsarError(
                f"There is no rig file {name}. "
                f"Give a YAML file, or one of: {', '.join(shipped_rigs())}."
            )
        path = shipped_rigs()[str(name).lower()]
    if path.suffix.lower() == ".cfg":
        raise MmsarError(f"{path} is only a chirp. Name it in a rig file, as `chirp: {path.name}`.")
    values = read_yaml(path)
    if isinstance(values.get("chirp"), str):
        commands = read_cfg(path.parent / Path(values["chirp"]).expanduser())
        values["chirp"] = commands.chirp()
        if commands.hardware_trigger:
            raise MmsarError(
                f"{commands.source} waits for a hardware trigger, which mmsar does not drive. "
                "Set the sixth value of frameCfg to 1."
            )
    return validated(Rig, values, path)
