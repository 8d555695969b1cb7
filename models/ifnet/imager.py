"""IFNet's entry point: estimate the motion errors, then image by range migration."""

from dataclasses import replace

import numpy as np

from mmsar.configs.plan import Plan
from mmsar.models.handheld.overlap import line_channels
from mmsar.models.ifnet import painting
from mmsar.models.planar.aperture import PlanarAperture
from mmsar.models.planar.depth import strongest_depth_m
from mmsar.models.planar.image import PlanarImage
from mmsar.models.planar.rma import migrate
from mmsar.models.scan import Scan


def image_ifnet(scan: Scan, plan: Plan) -> PlanarImage:
    positions = painting.split(scan)
    parts = [scan[own] for own in positions] if len(positions[0]) < len(scan) else [scan]
    best = parts[0]
    if len(parts) > 1:
        rough_m = plan.depth_m or plan.gate_m or strongest_depth_m(PlanarAperture(scan))
        best = max(parts, key=lambda part: painting.brightness(part, rough_m or 0.3))
    setting = painting.survey(best, plan)
    if plan.depth_m is not None:  # from the whole aperture, not from that stroke
        setting = replace(setting, plane_z_m=painting.mean_z_m(scan) + plan.depth_m)
    strokes = [painting.focus_stroke(p, setting, plan, len(parts) == 1) for p in parts]
    image = image_strokes(strokes, plan, painting.mean_z_m(scan), PlanarAperture(scan))
    if parts[0] is scan:
        return image
    assert image.range_error_m is not None
    used = np.concatenate(positions)
    # A position between the strokes is not imaged, and is given the error of the next that is.
    errors_m = image.range_error_m[np.searchsorted(used[:-1], np.arange(len(scan)))]
    return replace(image, range_error_m=errors_m)


def image_strokes(
    strokes: list[painting.Stroke],
    plan: Plan,
    origin_z_m: float,
    given: PlanarAperture | None = None,
) -> PlanarImage:
    """On the pixels of the aperture as it was `given`, which are range migration's."""
    whole, notices = painting.joined(strokes, plan.draft)
    scan, used_m = whole.scan, whole.range_error_m
    if plan.draft:  # the line alone samples the whole aperture, and half a wavelength will do
        channels = line_channels(scan)
        gaps_m = np.linalg.norm(np.diff(scan.phase_centres_m[0, channels], axis=0), axis=1)
        channels = channels[:: 1 + (gaps_m.max(initial=0) < 0.3 * scan.wavelength_m)]
        scan, used_m = scan[:, channels], used_m[:, channels]
    aperture = PlanarAperture(scan).as_draft() if plan.draft else PlanarAperture(scan)
    depth_m = plan.depth_m or whole.setting.plane_z_m - origin_z_m
    grid = (given or aperture).grid(depth_m, plan.region_m, plan.pixel_m)
    # The strokes' corrections may move the aperture as a whole, and the plane moves with it.
    field = migrate(aperture.windowed(plan.window), grid, depth_m, used_m)
    errors_m = whole.range_error_m - whole.moved_m[:, None]
    return PlanarImage(
        abs(field), grid.x_m, grid.y_m, depth_m, errors_m, field=field, notices=tuple(notices)
    )
