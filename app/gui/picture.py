"""A view made ready to show, off the window's thread."""

from dataclasses import dataclass

import numpy as np

from mmsar.app.imagers import View
from mmsar.models.arrays import Real
from mmsar.models.line.fan import fan_of
from mmsar.models.line.image import LineImage

Box = tuple[float, float, float, float]  # left, bottom, width and height in metres


@dataclass(frozen=True)
class Panel:
    values: Real  # [row, column]
    box: Box
    frame: Box  # the part that is worth a first look


@dataclass(frozen=True)
class Picture:
    view: View
    panels: tuple[Panel | None, Panel | None]  # conventional, and the method's
    table: dict[str, Real]

    @classmethod
    def of(cls, view: View, before: "Picture | None") -> "Picture":
        result = view.result
        if isinstance(result, LineImage):
            # The rail's coordinates, so that targets stand still while the aperture slides.
            assert view.conventional is not None
            left, right = (
                fan_of(image, result.grid) for image in (view.conventional, result.image)
            )
            reach_m = left.reach_m
            box = (view.centre_m - reach_m, 0, 2 * reach_m, reach_m)
            frame = (view.centre_m - 0.4 * reach_m, 0, 0.9 * reach_m, reach_m)
            return cls(
                view,
                (Panel(left.level_db, box, frame), Panel(right.level_db, box, frame)),
                result.table(),
            )

        def panel(image: Real) -> Panel:
            box = (
                result.x_m[0],
                result.y_m[0],
                float(np.ptp(result.x_m)),
                float(np.ptp(result.y_m)),
            )
            return Panel(image.T / max(image.max(), np.finfo(np.float32).tiny), box, box)

        # The last preview stays beside the focused image, and that stays while a new sweep grows.
        plain, focused = before.panels if before else (None, None)
        plain = plain if view.conventional is None else panel(view.conventional)
        return cls(view, (plain, focused if view.preview else panel(result.image)), {})
