"""What moves the radar, and what knows where it is."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mmsar.configs.radars import Port
from mmsar.configs.section import AnyCase, Section, Triple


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
    # Of an imported raster:
    row_step_mm: float | None = Field(None, ge=-1e4, le=1e4)
    row_frames: int = Field(1, ge=1)
    serpentine: bool = False


class Listed(Section):
    """An imported recording, whose poses are stored frame by frame."""

    model: Literal["listed"] = "listed"


class Hand(Section):
    """A hand, followed by a T265 that is fixed to the radar."""

    model: Literal["t265"] = "t265"
    lever_arm_mm: Triple = (0, 0, 0)  # the radar's origin, in the camera's axes
    # From the radar's axes to the camera's. By default both look the same way, the same way up.
    rotation_deg: Triple = (0, 180, 0)
    time_offset_ms: float = Field(0, ge=-1000, le=1000)  # how late the radar's frames are stamped
    warm_up_s: float = Field(5, ge=0, le=600)
    duration_s: float = Field(30, gt=0)
    mapping: bool = True
    port: Port | None = None  # poses come from this local port, not from a camera
