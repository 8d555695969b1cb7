"""The planar imagers by name."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmsar.configs.errors import MmsarError
from mmsar.configs.methods import PLANAR_METHODS
from mmsar.models.arrays import Real
from mmsar.models.kernels import single_threaded_blas
from mmsar.models.planar.aperture import Aperture
from mmsar.models.planar.backprojection import backproject
from mmsar.models.planar.depth import check_depth, settle_depth
from mmsar.models.planar.image import PlanarImage, PlanarVolume
from mmsar.models.planar.rma import migrate, migrate_planes
from mmsar.models.scan import Scan

MAX_VOXELS = 2**29


@single_threaded_blas()
def image_planar(
    scan: Scan, method: str, depth_m: float | None = None, weights: Path | None = None
) -> PlanarImage:
    """Image the plane at depth_m, or at the depth of the scene's strongest object."""
    if method not in PLANAR_METHODS:
        raise MmsarError(
            f"{method} does not image a plane. Use one of {', '.join(PLANAR_METHODS)}."
        )
    aperture = Aperture(scan)
    if method == "ifnet":
        return _image_shaken(aperture, depth_m, weights)
    depth_m = settle_depth(aperture, depth_m)
    grid = aperture.grid(depth_m)
    if method == "bp":
        return PlanarImage(backproject(aperture, grid, depth_m), grid.x_m, grid.y_m, depth_m)
    return PlanarImage(migrate(aperture, grid, depth_m), grid.x_m, grid.y_m, depth_m)


def _image_shaken(aperture: Aperture, given_m: float | None, weights: Path | None) -> PlanarImage:
    """First what the array measures of its own motion, then what the network finds."""
    # These are slow to import, and the other methods need neither.
    from mmsar.models.handheld import overlap, windows
    from mmsar.models.ifnet.autofocus import find_shaken_depth, range_errors_m

    def depth_of(aperture: Aperture) -> float:
        found_m = find_shaken_depth(aperture, weights) if given_m is None else given_m
        return settle_depth(aperture, found_m)

    scan, depth_m = aperture.scan, depth_of(aperture)
    tracking = windows.sweep_errors(scan, depth_m) if overlap.has_overlap(scan) else None
    if tracking is not None:
        aperture = Aperture(overlap.corrected(scan, tracking))
        depth_m = depth_of(aperture)
    grid, errors_m = aperture.grid(depth_m), range_errors_m(aperture.scan, depth_m, weights)
    image = migrate(aperture, grid, depth_m, errors_m)
    if tracking is not None:
        errors_m = errors_m - tracking[:, 2:3]
    return PlanarImage(image, grid.x_m, grid.y_m, depth_m, errors_m)


@single_threaded_blas()
def image_volume(scan: Scan, depths_m: Sequence[float] | Real) -> PlanarVolume:
    """Range migration to each depth, on the pixels of the nearest."""
    z_m = np.asarray(depths_m, float)
    if z_m.ndim != 1 or not len(z_m):
        raise MmsarError("A volume needs a list of one or more depths in metres.")
    aperture = Aperture(scan)
    for depth_m in (z_m.min(), z_m.max()):
        check_depth(aperture, depth_m)
    grid = aperture.grid(z_m.min())
    if np.prod(grid.shape) * len(z_m) > MAX_VOXELS:
        raise MmsarError(
            f"{len(z_m)} planes of {grid.shape[0]} x {grid.shape[1]} pixels pass the limit of "
            f"{MAX_VOXELS:,} voxels. Ask for fewer planes."
        )
    planes = np.empty((len(z_m), *grid.shape), np.float32)
    migrate_planes(aperture, grid, z_m, planes.__setitem__)
    return PlanarVolume(planes.transpose(1, 2, 0), grid.x_m, grid.y_m, z_m)
