"""Position errors from redundant phase centres, whatever the scene.

This is the displaced phase centre (DPC) micronavigation of synthetic aperture sonar; see Bellettini
and Pinto, IEEE Journal of Oceanic Engineering, 2002.

The cascade's raised transmitters lead its line by 1 to 6 mm, so each part of the aperture is
measured at several moments. Once the path to the object is removed, all samples must lie
on one smooth field. The errors are those that bring them back onto it.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from mmsar.models.arrays import Complex, IntArray, Real
from mmsar.models.handheld import tracker
from mmsar.models.handheld.spline import Surface
from mmsar.models.planar.monostatic import gate
from mmsar.models.scan import Scan

_ROUNDS = 3
_ACROSS = 0.62  # wavelengths between knots
_NODE_EVERY, _DRAFT_NODE_EVERY = 2, 8  # positions
_AXES = [2, 0, 1, 3, 0, 1, 3]  # z, then x, y and roll of the node before, and of the one after
_WORST_MISFIT = 0.4  # of the echo's power; beyond it the field is not smooth, and tells nothing
_EDGES = np.linspace(-0.6, 0.6, 49)  # tried for the object's outline, in depths from the middle
_INSET_M = 0.03  # near its edge, an object's echo comes mostly from further in
_DOUBT = 5  # the misfit is partly the model's, so it does not average out as noise would


class NoFitError(Exception):
    """The samples lie on no smooth field."""


@dataclass(frozen=True)
class _LookGeometry:
    """A scan as seen from the object's nearest point. Arrays are [position, channel, ...]."""

    values: Complex
    places: Real  # (u, v): where one antenna on a flat aperture would see the same
    sight: Real  # xyz: metres of range for each metre of error
    defocus: Real  # [(uu, uv, vv), ...]: see _defocus

    @classmethod
    def of(cls, scan: Scan, box_m: Real, depth_m: float) -> "_LookGeometry":
        """box_m holds the object's lowest and highest corner, which may be one point."""
        nearest_m = np.clip(scan.phase_centres_m, *box_m)
        out, back = scan.tx - nearest_m, scan.rx - nearest_m
        far_out, far_back = (
            np.sqrt(np.einsum("pca,pca->pc", a, a))[..., None] for a in (out, back)
        )
        sight = (out / far_out + back / far_back) / 2
        samples = len(scan.frequency_hz)
        values = gate(scan, (far_out + far_back)[..., 0] / 2, np.full((1, samples), 1 / samples))[0]
        flat = sight[..., :2]
        places = depth_m * flat / np.sqrt(1 - flat[..., :1] ** 2 - flat[..., 1:] ** 2)
        values = values.astype(complex)
        values /= np.sqrt(np.mean(np.abs(values) ** 2)) or 1
        return cls(values, places + nearest_m[..., :2], sight, _defocus(scan, depth_m))


def _defocus(scan: Scan, depth_m: float) -> Real:
    """A pair sees the common field plus j times these shares of its second derivatives.

    Separate antennas flatten the wavefront. The large share that all rows of the array have in
    common, along their own length, is left to the field.
    """
    x_m, y_m = np.moveaxis(scan.tx[..., :2] - scan.rx[..., :2], -1, 0)
    deeper_m = np.array([3 * x_m**2 + y_m**2, 4 * x_m * y_m, x_m**2]) / (8 * depth_m)
    deeper_m -= deeper_m.mean(axis=(1, 2), keepdims=True)
    return np.asarray(deeper_m * scan.wavelength_m / (8 * np.pi))


def has_overlap(scan: Scan) -> bool:
    """Whether the array is a line across the scan, with some channels ahead of it."""
    along, across = _layout(scan)
    wavelength_m = scan.wavelength_m
    ahead, long = np.ptp(along) > wavelength_m, np.ptp(across) > 5 * wavelength_m
    # A few channels ahead would tell less than the network finds without them.
    enough = np.count_nonzero(np.abs(along - np.median(along)) > wavelength_m / 8) >= 16
    return bool(len(scan.echoes) >= 16 and ahead and long and enough)


def tracking_errors(scan: Scan, time_s: Real, depth_m: float, draft: bool = False) -> Real:
    """[position, (x, y, z, roll)] to add to the scan's; zero if it is as good without."""
    steadied = tracker.steadying(time_s, scan)
    solver, view, box_m = _begin(corrected(scan, steadied), time_s, depth_m, draft)
    for left in reversed(range(_ROUNDS - draft)):
        solver.improve(view)
        if not ((errors := solver.errors).std(axis=0) < 5 * tracker.DRIFT).all():
            raise NoFitError
        if left:
            view = _LookGeometry.of(corrected(scan, steadied + errors), box_m, depth_m)
    if solver.misfit > _WORST_MISFIT:
        raise NoFitError
    # A steady scan fits about as well as it is, and corrections would only add the model's bias.
    if (
        not steadied.any()
        and solver.misfit > solver.misfit_of(_LookGeometry.of(scan, box_m, depth_m)) / 2
    ):
        return steadied
    errors[:, 3] -= errors[:, 3].mean()  # the echoes cannot tell it from a tilt of the object
    return np.asarray(steadied + errors)


def is_upside_down(scan: Scan, time_s: Real, depth_m: float) -> bool:
    """Whether the raised channels trail the line where the scan says that they lead it."""
    scan, misfits = corrected(scan, tracker.steadying(time_s, scan)), []
    for held in (scan, turned(scan)):
        solver, view, _ = _begin(held, time_s, depth_m, draft=True)
        misfits.append(solver.misfit_of(view))
    return misfits[1] < min(0.7 * misfits[0], _WORST_MISFIT)


def turned(scan: Scan) -> Scan:
    """With the array given half a turn about its own middle and the boresight."""
    middle_m = scan.phase_centres_m.mean(axis=1, keepdims=True)
    # It stays in its own plane, so each antenna passes through the middle.
    return replace(scan, tx=2 * middle_m - scan.tx, rx=2 * middle_m - scan.rx)


def _begin(
    scan: Scan, time_s: Real, depth_m: float, draft: bool
) -> tuple["_Solver", _LookGeometry, Real]:
    """A solver with first errors in z, the scan as they leave it, and the object's box."""
    wavenumber, layout = 4 * np.pi / scan.wavelength_m, _layout(scan)
    view, errors = (
        _LookGeometry.of(scan, _find_box(scan, depth_m), depth_m),
        np.zeros((len(scan), 4)),
    )
    errors[:, 2] = _chain(view, *layout, scan.wavelength_m) / wavenumber
    errors[:, 2] /= view.sight[..., 2].mean(axis=1)
    # A tracker's drift tilts the phase, so the object is found again without it.
    box_m = _find_box(scan := corrected(scan, errors), depth_m)
    view = _LookGeometry.of(scan, box_m, depth_m)
    spacing_m = _knot_spacing(view, scan.wavelength_m)
    # With under two elements a knot, the field could follow any error.
    spacing_m[1] = max(spacing_m[1], 2 * np.ptp(layout[1]) / len(line_channels(scan)))
    every = _DRAFT_NODE_EVERY if draft else _NODE_EVERY
    return _Solver(layout[1], spacing_m, wavenumber, time_s, errors[:, 2], every), view, box_m


def corrected(scan: Scan, errors: Real) -> Scan:
    middle_y = (scan.tx[..., 1] + scan.rx[..., 1]).mean(axis=1, keepdims=True) / 2

    def moved(antennas: Real) -> Real:
        shifted: Real = antennas + errors[:, None, :3]
        shifted[..., 2] += errors[:, 3:] * (antennas[..., 1] - middle_y)
        return shifted

    return replace(scan, tx=moved(scan.tx), rx=moved(scan.rx))


def _layout(scan: Scan) -> tuple[Real, Real]:
    """Each channel's place in the array, across its long axis and along it."""
    centres = (scan.tx[0, :, :2] + scan.rx[0, :, :2]) / 2
    ends = centres[centres[:, 1].argmax()] - centres[centres[:, 1].argmin()]
    axis = ends / (np.linalg.norm(ends) or 1)
    centres = centres - centres.mean(axis=0)
    return centres @ [axis[1], -axis[0]], centres @ axis


def line_channels(scan: Scan) -> IntArray:
    """One channel for each place on the array's line, in their order."""
    along, across = _layout(scan)
    line = np.flatnonzero(np.abs(along - np.median(along)) < scan.wavelength_m / 8)
    line = line[np.argsort(across[line])]
    return line[np.diff(across[line], prepend=-np.inf) > scan.wavelength_m / 16]


def _find_box(scan: Scan, depth_m: float) -> Real:
    """The rectangle whose nearest point best explains the phase slopes along and across the scan.

    A small or rough object echoes from its centre, and a wide plate from straight ahead.
    """
    scan = scan[:, line_channels(scan)]
    centre_m = scan.phase_centres_m.mean(axis=(0, 1)) + np.array([0, 0, depth_m])
    box_m = np.array([centre_m, centre_m])
    view = _LookGeometry.of(scan, box_m, depth_m)
    for axis in (0, 1):
        values, places = (np.moveaxis(a, axis, 0) for a in (view.values, view.places[..., axis]))
        products = np.sum(values[1:] * values[:-1].conj(), axis=1)
        at_m = places.mean(axis=1)
        steps_m, at_m = np.diff(at_m), (at_m[1:] + at_m[:-1]) / 2
        edges_m = centre_m[axis] + _EDGES * max(depth_m, np.ptp(at_m))
        boxes_m = edges_m[np.array(np.triu_indices(len(edges_m)))]
        sines = (np.clip(at_m, *boxes_m[..., None]) - centre_m[axis]) / depth_m
        turns = np.angle(products) + 4 * np.pi / scan.wavelength_m * sines * steps_m
        # Weak stretches need a smooth field as much as strong ones.
        low_m, high_m = boxes_m[:, (np.cos(turns) @ np.sqrt(np.abs(products))).argmax()]
        inset_m = min(_INSET_M, (high_m - low_m) / 2)
        box_m[:, axis] = low_m + inset_m, high_m - inset_m
    return box_m


def _chain(view: _LookGeometry, along: Real, across: Real, wavelength_m: float) -> Real:
    """A first phase for each position, from its agreement with those placed before it."""
    first, second = np.nonzero(
        (np.abs(across[:, None] - across) < wavelength_m / 8)
        & (along[:, None] - along > wavelength_m / 8)
    )
    count = len(view.values)
    links = np.zeros((count, count), complex)
    leads = np.rint((along[first] - along[second]) * 4 / wavelength_m)
    for lead in np.unique(leads):
        a, b = first[leads == lead], second[leads == lead]
        apart = view.places[:, a, 0].mean(axis=1)[:, None] - view.places[:, b, 0].mean(axis=1)
        nearness = 1 / (1 + (4 * apart / wavelength_m) ** 2) ** 2
        links += view.values[:, a] @ view.values[:, b].conj().T * nearness
    links += links.conj().T
    np.fill_diagonal(links, 0)
    # Grow outwards from the strongest position, then let each settle among all its neighbours.
    start = np.abs(links).sum(axis=1).argmax()
    order = np.argsort(np.abs(np.arange(count) - start), kind="stable")
    phasors = np.zeros(count, complex)
    phasors[start] = 1
    for n in [*order[1:], *order]:
        phasors[n] = np.exp(1j * np.angle(links[n] @ phasors))
    return _unwrap(np.angle(phasors))


def _unwrap(phase: Real) -> Real:
    """Follow a running mean, since one position's own jitter can pass half a turn."""
    unwrapped, level = np.empty_like(phase), phase[0]
    for n, value in enumerate(phase):
        unwrapped[n] = level + (value - level + np.pi) % (2 * np.pi) - np.pi
        level += 0.5 * (unwrapped[n] - level)
    return np.asarray(unwrapped - unwrapped.mean())


def _knot_spacing(view: _LookGeometry, wavelength_m: float) -> Real:
    """A wider object makes a faster field, which needs closer knots if the samples allow."""
    steps_m = np.diff(view.places[..., 0], axis=0)
    change = np.sum(np.abs(np.diff(view.values, axis=0)) ** 2)
    rate = np.sqrt(change / np.sum(np.abs(steps_m * view.values[1:]) ** 2 + 1e-30))  # rad/m, rms
    along_m = np.clip(0.7 / (rate + 1e-9), 0.6 * wavelength_m, wavelength_m)
    along_m = max(along_m, 1.5 * np.ptp(view.places[:, 0, 0]) / len(view.places))
    return np.array([along_m, _ACROSS * wavelength_m])


class _Solver:
    """Gauss-Newton on the errors with the field eliminated; the channels' gains follow along.

    Each position has a z of its own. The other errors matter less, and are straight between nodes.
    """

    def __init__(
        self, across: Real, spacing: Real, wavenumber: float, time_s: Real, z_m: Real, every: int
    ) -> None:
        self._across, self._spacing, self._wavenumber = across, spacing, wavenumber
        self._gains, self.misfit = np.ones(len(across), complex), 1.0
        count = len(time_s)
        nodes = np.linspace(0, count - 1, count // every + 1)
        node_s = np.interp(nodes, range(count), time_s)
        place = np.arange(count) / nodes[1]
        before = np.minimum(place.astype(int), len(nodes) - 2)
        # The unknowns stand in the order of their positions, which keeps the products sparse.
        rank = np.argsort(np.argsort(np.r_[:count, nodes, nodes, nodes], kind="stable"))
        z, slow = rank[:count], rank[count:].reshape(3, -1)
        # For each position and each of _AXES, its unknown and that one's share:
        self._unknown = np.column_stack([z, *slow[:, before], *slow[:, before + 1]])
        self._share = np.column_stack([1 + 0 * z, *[before + 1 - place] * 3, *[place - before] * 3])
        self._precision = np.zeros((len(rank), len(rank)))
        for axis, own in ((2, z), *zip((0, 1, 3), slow, strict=True)):
            at_s = time_s if own is z else node_s
            self._precision[np.ix_(own, own)] = tracker.precision(at_s, axis)
        self._values = np.bincount(z, z_m, len(rank))

    @property
    def errors(self) -> Real:
        return np.asarray((self._values[self._unknown] * self._share) @ np.eye(4)[_AXES])

    def improve(self, view: _LookGeometry) -> None:
        """`view` is corrected by the errors so far."""
        surface, (field, along, across), residual = self._fit(view)
        self.misfit = float(np.mean(np.abs(residual) ** 2))
        x, y, z = np.moveaxis(view.sight, -1, 0)
        turn = 1j * self._wavenumber * field
        by_z = turn * z - (along * x + across * y) / z
        by_axis = [turn * x + along, turn * y + across, by_z, by_z * self._across]
        columns = np.stack([by_axis[axis] for axis in _AXES], axis=-1) * self._share[:, None]
        stiffness = self._precision * _DOUBT * (self.misfit + 1e-5) / 2
        normal = stiffness - surface.explained(columns, self._unknown)
        own = (columns.conj().swapaxes(1, 2) @ columns).real
        np.add.at(normal, (self._unknown[..., None], self._unknown[:, None]), own)
        pull = -stiffness @ self._values
        np.add.at(pull, self._unknown, (residual.conj()[:, None] @ columns)[:, 0].real)
        self._values += scipy.linalg.solve(normal, pull, assume_a="pos", check_finite=False)

    def misfit_of(self, view: _LookGeometry) -> float:
        return float(np.mean(np.abs(self._fit(view)[2]) ** 2))

    def _fit(self, view: _LookGeometry) -> tuple[Surface, Complex, Complex]:
        """The surface, the field with its two slopes, and what it leaves of the values."""
        surface = Surface(view.places.reshape(-1, 2), self._spacing)
        values = view.values / self._gains
        field = surface.fit(values).reshape(6, *values.shape)
        values -= 1j * np.sum(view.defocus * field[3:], axis=0)
        power = np.sum(np.abs(field[0]) ** 2, axis=0)
        pull = np.sum((values - field[0]) * field[0].conj(), axis=0)
        change = 1 + pull / (power + 0.01 * power.mean() + 1e-30)
        self._gains *= change
        field = surface.fit(values := values / change).reshape(6, *values.shape)
        return surface, field[:3], values - field[0]
