"""A rig: radar, chirp, antennas, mover, calibration and imaging, from one YAML file."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from mmsar.configs.antennas import Antennas
from mmsar.configs.calibration import Calibration, load_calibration
from mmsar.configs.chirp import Chirp
from mmsar.configs.errors import MmsarError
from mmsar.configs.methods import LINE_METHODS, LINE_WIDTH, PLANAR_METHODS, Method
from mmsar.configs.movers import AnyMover, Hand
from mmsar.configs.radars import Cascade, SingleChip, with_radar_defaults
from mmsar.configs.readers import READERS, read_commands
from mmsar.configs.section import AnyCase, Section, validated
from mmsar.configs.text import named_file, read_yaml

SHIPPED = Path(__file__).parent / "rigs"
MAX_FRAME_BYTES = 2**26
MAX_APERTURE_MM = 5000


def _model_or(default: str) -> BeforeValidator:
    def name(section: Any) -> Any:
        if isinstance(section, dict):
            return section | {"model": str(section.get("model", default)).lower()}
        return section

    return BeforeValidator(name)


class ImagingSettings(Section):
    method: Annotated[Method | None, AnyCase] = None
    weights: Path | None = None  # an ONNX model in place of the shipped one
    depth_m: float | None = Field(None, gt=0)  # image this plane, not range and azimuth
    find_depth: bool = False  # depth_m is only rough, so `mmsar image` looks for the focus
    # Planes are drawn with x rising to the left and y upwards. These are for axes that do not.
    flip_x: bool = False
    flip_y: bool = False
    aperture_mm: float = Field(240, gt=0, le=MAX_APERTURE_MM)  # of the live image
    max_range_m: float | None = Field(None, gt=0)


class Rig(Section):
    radar: Annotated[SingleChip | Cascade, Field(discriminator="model"), _model_or("iwr1443")] = (
        SingleChip()
    )
    chirp: Chirp
    antennas: Antennas = Antennas()
    mover: Annotated[AnyMover, Field(discriminator="model"), _model_or("grbl")]
    calibration: Calibration = Calibration()
    imaging: ImagingSettings = ImagingSettings()

    @model_validator(mode="before")
    @classmethod
    def _radar_defaults(cls, values: Any) -> Any:
        return with_radar_defaults(values)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        chirp, (tx, rx), depth_m = self.chirp, self.antennas.places_mm, self.imaging.depth_m
        if max(chirp.transmitters) > len(tx) or max(chirp.receivers) > len(rx):
            raise ValueError(f"use transmitters 1 to {len(tx)} and receivers 1 to {len(rx)}")
        chirp.check()
        if chirp.frame_bytes > MAX_FRAME_BYTES:
            raise ValueError(f"a frame is over {MAX_FRAME_BYTES >> 20} MiB; use fewer loops")
        self.calibration.order(chirp)
        if not self.calibration.good(chirp).any():
            raise ValueError("every channel is among calibration.bad_channels; calibrate again")
        if self.raster and not depth_m:
            raise ValueError("a raster images a plane, so give imaging.depth_m")
        if isinstance(self.radar, Cascade) != chirp.device.cascaded:
            raise ValueError(
                "a cascade's chirp needs `radar.model: mmwcas`, and no other chirp suits it"
            )
        if self.array_height_m > LINE_WIDTH * chirp.wavelength_m and not depth_m:
            raise ValueError("the array lies across the scan, so give imaging.depth_m")
        having, fitting = ("with", PLANAR_METHODS) if depth_m else ("without", LINE_METHODS)
        if self.imaging.method not in (None, *fitting):
            raise ValueError(f"{having} imaging.depth_m, the method is one of {', '.join(fitting)}")
        return self

    def calibrated(self, calibration: Calibration, source: object) -> "Rig":
        return validated(Rig, dict(self) | {"calibration": calibration}, source)

    @property
    def hand(self) -> Hand:
        """The mover, which must be one, with what the calibration has measured of it."""
        assert isinstance(self.mover, Hand)
        measured = {"time_offset_ms", "lever_arm_mm"}
        return self.mover.model_copy(
            update=self.calibration.model_dump(include=measured, exclude_none=True)
        )

    @property
    def array_height_m(self) -> float:
        return float(np.ptp(np.add(*self.antennas.channels_m(self.chirp))[:, 1])) / 2

    @property
    def paints(self) -> bool:
        """Whether a hand's strokes join into one plane."""
        return self.mover.device == "tracker" and bool(self.imaging.depth_m)

    @property
    def raster(self) -> bool:
        return self.mover.raster

    @property
    def speed_m_s(self) -> float:
        return self.mover.speed_m_s(self.chirp)

    @property
    def step_m(self) -> float:
        return self.mover.step_m(self.chirp)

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
    if path.suffix.lower() in READERS:
        raise MmsarError(f"{path} is only a chirp. Name it in a rig file, as `chirp: {path.name}`.")
    return validated(Rig, rig_settings(path), path)


def rig_settings(path: Path) -> dict[str, Any]:
    """A rig file's sections, with the files that it names read in."""
    values, folder = read_yaml(path), path.parent
    if isinstance(named := values.get("chirp"), str):
        # A profile may name its chip, which must not outrank the rig's radar.
        own = (
            {"chip"}
            if isinstance(radar := values.get("radar"), dict) and "model" in radar
            else None
        )
        values["chirp"] = read_commands(named_file(folder, named)).chirp().model_dump(exclude=own)
    if isinstance(named := values.get("calibration", {}), str):
        values["calibration"] = load_calibration(named_file(folder, named)).model_dump()
    for section, key in (
        ("radar", "firmware"),
        ("calibration", "background"),
        ("imaging", "weights"),
    ):
        if isinstance(part := values.get(section), dict) and isinstance(part.get(key), str):
            part[key] = named_file(folder, part[key])
    return values
