"""A plane's surroundings in depth: its volume, its focus, and the scale that all planes share."""

from dataclasses import replace

import numpy as np

from mmsar.configs.methods import imagers
from mmsar.configs.plan import Plan
from mmsar.models.depths import echo_depths_m, plane_depths_m
from mmsar.models.dsp import phasor, range_resolution_m
from mmsar.models.imaging import form_image
from mmsar.models.planar.aperture import PlanarAperture
from mmsar.models.planar.depth import find_depth
from mmsar.models.planar.image import PlanarImage, PlanarVolume
from mmsar.models.planar.monostatic import two_way_wavenumber
from mmsar.models.scan import Scan

_MOST_VOXELS = 2**24
# Under an array this long no two planes share their transforms, so fewer are formed.
_LONG_BASELINE_M, _DEAR_PLANES, _DEAR_NEAREST = 0.04, 16, 0.7


def steadied(scan: Scan, plane: PlanarImage) -> Scan:
    """Without the range errors that autofocus found for this plane."""
    if (errors_m := plane.range_error_m) is None or errors_m.shape != scan.echoes.shape[:2]:
        return scan
    rad_m = two_way_wavenumber(scan.frequency_hz).astype(np.float32)
    return replace(scan, echoes=scan.echoes * phasor(-errors_m[..., None].astype("f4") * rad_m))


def volume_of(
    scan: Scan, plane: PlanarImage, plan: Plan, span_m: tuple[float, float] | None
) -> PlanarVolume:
    """Behind the plane's own pixels: over this span of depth, or else wherever there are echoes."""
    cell_m = range_resolution_m(scan.frequency_hz)
    depths_m = plane_depths_m(*span_m, cell_m) if span_m else echo_depths_m(scan, plane.depth_m)
    formed_m, plan = depths_m, on_pixels_of(plane, plan)
    if np.linalg.norm(scan.tx[0] - scan.rx[0], axis=1).max() > _LONG_BASELINE_M:
        near_m = depths_m[0] if span_m else max(depths_m[0], _DEAR_NEAREST * plane.depth_m)
        depths_m = np.linspace(near_m, depths_m[-1], len(depths_m))
        formed_m = np.geomspace(near_m, depths_m[-1], _DEAR_PLANES)
        formed_m[np.abs(formed_m - plane.depth_m).argmin()] = np.clip(
            plane.depth_m, *formed_m[[0, -1]]
        )
    coarser = max(1, np.sqrt(plane.image.size * len(depths_m) / _MOST_VOXELS))
    plan = replace(plan, volume_m=tuple(formed_m), pixel_m=(plan.pixel_m or 0) * coarser)
    volume = form_image(scan, replace(plan, imager=imagers("volume")["rma"], weights=None))
    assert isinstance(volume, PlanarVolume)
    if formed_m is not depths_m:
        shares = [np.interp(depths_m, formed_m, one) for one in np.eye(len(formed_m))]
        volume = replace(volume, image=volume.image @ np.array(shares, np.float32), z_m=depths_m)
    return replace(volume, field=None)


def focus_m(scan: Scan) -> float:
    return find_depth(PlanarAperture(scan))


def on_pixels_of(plane: PlanarImage, plan: Plan) -> Plan:
    region_m = (plane.x_m[0], plane.x_m[-1]), (plane.y_m[0], plane.y_m[-1])
    pixel_m = float(np.diff(plane.x_m).mean())
    return replace(plan, depth_m=plane.depth_m, region_m=region_m, pixel_m=pixel_m)
