"""Results as picture files, with axes and a colour bar."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mmsar.models.line.aperture import points_at
from mmsar.models.line.fan import DYNAMIC_RANGE_DB, fan_of
from mmsar.models.line.image import LineImage
from mmsar.models.planar.image import PlanarImage, PlanarVolume

Result = LineImage | PlanarImage | PlanarVolume


def draw(result: Result, path: Path, title: str) -> None:
    figure = Figure(figsize=(10, 5.4))
    axes = figure.add_axes((0.08, 0.1, 0.8, 0.82))
    if isinstance(result, LineImage):
        shown = result.cropped()
        fan = fan_of(shown.image, shown.grid, pixels=400)
        extent = (-fan.reach_m, fan.reach_m, 0, fan.reach_m)
        picture = axes.imshow(
            fan.level_db,
            origin="lower",
            extent=extent,
            vmin=-DYNAMIC_RANGE_DB,
            vmax=0,
            interpolation="none",
        )
        x_m, _, z_m = points_at(*shown.targets[:, :2].T).T
        axes.plot(
            x_m,
            z_m,
            "o",
            markersize=9,
            markeredgewidth=0.6,
            fillstyle="none",
            color="white",
            alpha=0.7,
        )
        axes.set(xlabel="x along the scan (m)", ylabel="z along the boresight (m)")
        unit = "dB below the peak"
    else:
        flat = result.image.max(axis=2) if isinstance(result, PlanarVolume) else result.image
        x_mm, y_mm = result.x_m * 1e3, result.y_m * 1e3
        extent = (x_mm[0], x_mm[-1], y_mm[0], y_mm[-1])
        scaled = flat.T / max(flat.max(), np.finfo(np.float32).tiny)
        picture = axes.imshow(scaled, origin="lower", extent=extent, vmin=0, vmax=1)
        axes.set(xlabel="x (mm)", ylabel="y (mm)")
        unit = "amplitude over the peak"
    axes.set_title(title, parse_math=False)
    figure.colorbar(picture, figure.add_axes((0.9, 0.1, 0.02, 0.82)), label=unit)
    figure.savefig(path, format="png", dpi=110, pil_kwargs={"compress_level": 2})
