"""What is asked of the live imager, and what it gives. Light enough for the window to import."""

import argparse
from dataclasses import dataclass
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

    @classmethod
    def of(cls, options: argparse.Namespace) -> "Choice":
        return cls(options.method, options.depth, options.calibration)

    def arguments(self) -> list[str]:
        given = {"method": self.method, "depth": self.depth_m, "calibration": self.calibration}
        return [f"--{name}={value}" for name, value in given.items() if value]

    def applied(self, rig: Rig) -> Rig:
        """The rig with this depth and method. The calibration is the session's business."""
        imaging = rig.imaging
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
