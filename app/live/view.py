"""What is asked of the live imager, and what it gives. Light enough for the window to import."""

import argparse
from dataclasses import astuple, dataclass
from pathlib import Path

from mmsar.configs.methods import PLANAR_METHODS, Method
from mmsar.configs.rig import Rig
from mmsar.models.arrays import Real
from mmsar.models.line.image import LineImage
from mmsar.models.planar.image import PlanarImage


@dataclass(frozen=True)
class Choice:
    """In place of the rig's own."""

    method: Method | None = None
    depth_m: float | None = None
    calibration: Path | None = None
    max_range_m: float | None = None

    @classmethod
    def of(cls, options: argparse.Namespace) -> "Choice":
        return cls(options.method, options.depth, options.calibration, options.max_range)

    def arguments(self) -> list[str]:
        given = zip(("method", "depth", "calibration", "max-range"), astuple(self), strict=True)
        return [f"--{name}={value}" for name, value in given if value]

    def applied(self, rig: Rig) -> Rig:
        """The rig with this depth, range and method. The calibration is the session's business."""
        imaging = rig.imaging
        if self.max_range_m:
            imaging = imaging.model_copy(update={"max_range_m": self.max_range_m})
        if self.depth_m:
            own = imaging.method if imaging.method in PLANAR_METHODS else None
            plane = {"depth_m": self.depth_m, "find_depth": False, "method": own}
            imaging = imaging.model_copy(update=plane)
        method = rig.model_copy(update={"imaging": imaging}).method(self.method)
        return rig.model_copy(update={"imaging": imaging.model_copy(update={"method": method})})


@dataclass(frozen=True)
class View:
    frame: int
    centre_m: float  # of the aperture, along the scan
    covered_m: float  # its travel
    # On the result's grid. A live focused plane comes without, since the user is waiting for it.
    conventional: Real | None
    result: LineImage | PlanarImage
    preview: bool  # the result is only the conventional image, until the sweep ends
