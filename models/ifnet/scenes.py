"""Generated scenes, and the flaws of real rigs. Lengths are in Fresnel lengths."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage, signal

from mmsar.models.arrays import Complex, Real
from mmsar.models.dsp import phasor
from mmsar.models.ifnet.gridding import PITCH, SweptArray
from mmsar.models.ifnet.shapes import outline, smooth_field
from mmsar.models.ifnet.sway import levelled, wander
from mmsar.models.kernels import f32
from mmsar.models.simulator import log_uniform, noise

CELL = 0.18  # of a scene's grid


@dataclass(frozen=True)
class Patch:
    """A piece of surface. Summing plane waves is far faster than summing its points."""

    reflectivity: Complex  # [x, y]
    height: Real  # [x, y], behind the nominal depth
    corner: tuple[int, int]  # in cells from the aperture's centre


def random_line(
    rng: np.random.Generator, cells: tuple[int, int], depth_rad: float
) -> tuple[SweptArray, float]:
    """A steady scan that fills that many cells of the network's grid, and its scene's refocus."""
    extent = np.multiply(cells, PITCH)
    along = _random_track(rng, extent[0])
    elements = np.linspace(-0.5, 0.5, round(extent[1] / log_uniform(rng, 0.12, 0.4)) + 1)
    elements *= extent[1]
    patches = _random_patches(rng, extent, depth_rad)
    beam = rng.uniform(0.25, 0.8, 2) if rng.random() < 0.8 else np.array([9.0, 9.0])
    tracking = rng.choice([0, 0, 0, 0, 0.015, 0.05])
    true_along = along + tracking * (rng.normal(0, 0.7, len(along)) + wander(rng, len(along)))
    values = surface_echoes(patches, true_along, elements, depth_rad, beam, rng.normal(0, 0.04, 2))
    drift = tracking * wander(rng, len(along))
    drift *= min(1, PITCH[1] / 2 / (np.ptp(drift) + 1e-9))  # keeps the number of cells
    line = SweptArray(_spoil(rng, values, along), along, drift, elements, depth_rad)
    powers = [np.abs(patch.reflectivity) ** 2 for patch in patches]
    moment = sum(np.vdot(power, patch.height) for power, patch in zip(powers, patches, strict=True))
    return line, float(moment / sum(power.sum() for power in powers) / np.sqrt(depth_rad))


def surface_echoes(
    patches: list[Patch], along: Real, across: Real, depth_rad: float, beam: Real, squint: Real
) -> Complex:
    """Monostatic echoes [along, across]. beam and squint are a Gaussian pattern's, as sines."""
    carrier = float(np.sqrt(depth_rad))  # the two-way wavenumber, and also the depth
    shape = [fft.next_fast_len(round((np.ptp(axis) + 24) / CELL)) for axis in (along, across)]
    kx, ky = ((2 * np.pi * fft.fftfreq(side, CELL)).astype(f32) for side in shape)
    # Three planes through the scene's depth, between which diffraction is interpolated.
    low = min(float(patch.height.min()) for patch in patches)
    high = max(float(patch.height.max()) for patch in patches)
    middle, half = (low + high) / 2, (high - low) / 2 + 1e-6
    planes = np.zeros((3, *shape), np.complex64)
    for patch in patches:
        t = (patch.height - middle) / half
        rows, columns = (
            (start + np.arange(count)) % side
            for start, count, side in zip(patch.corner, t.shape, shape, strict=True)
        )
        shares = np.array([t * (t - 1) / 2, 1 - t * t, t * (t + 1) / 2])
        field = patch.reflectivity * phasor(carrier * patch.height)
        planes[:, rows[:, None], columns] += shares * field
    # Waves that cross more than half the grid would come back from its other side.
    reach = [min(side * CELL / 2, 17.0) for side in shape]
    keep_x, keep_y = np.abs(kx) < reach[0], np.abs(ky) < min(reach[1], 11)
    kx, ky = kx[keep_x], ky[keep_y]
    near, centre, far = fft.fft(fft.fft(planes, axis=2)[:, :, keep_y], axis=1)[:, keep_x]
    kz_squared = depth_rad - kx[:, None] ** 2 - ky**2
    lag = np.sqrt(np.abs(kz_squared)) - carrier
    step = phasor(lag * half)
    spectrum = (near * step.conj() + centre + far * step) * phasor(lag * (carrier + middle))
    spectrum *= np.clip(kz_squared / depth_rad * 5 - 1, 0, 1)
    waves = []
    for places, k, width, aim in zip((along, across), (kx, ky), beam, squint, strict=True):
        pattern = np.exp(-(((k / carrier - aim) / width) ** 2))
        pattern *= np.clip((np.abs(k).max() - np.abs(k)) / 2, 0, 1)
        waves.append(phasor(np.outer(places, k)) * pattern.astype(f32))
    echoes: Complex = waves[0] @ (spectrum @ waves[1].T)
    return echoes


def random_error(rng: np.random.Generator, count: int) -> Real:
    """A hand's or a tracker's depth error as a phase [position], without offset or slope."""
    error = wander(rng, count) * (
        rng.uniform(0.5, 6) if rng.random() < 0.75 else log_uniform(rng, 0.3, 14)
    )
    kind = rng.random()
    if kind < 0.55:
        error += rng.normal(0, log_uniform(rng, 0.15, 0.6), count)
    elif kind < 0.75:  # a tracker's filtered noise
        white = rng.normal(0, log_uniform(rng, 0.1, 1.2), count)
        error += ndimage.gaussian_filter1d(white, rng.uniform(0.3, 1.5))
    elif kind < 0.92:  # a tracker's corrections, one for each camera frame
        frames = (np.arange(count) / log_uniform(rng, 1.2, 7)).astype(int)
        memory = rng.uniform(0, 0.8)  # in motion they add up, to a millimetre above 1 Hz
        steps = rng.normal(0, log_uniform(rng, 0.1, 0.9 + 1.5 * memory), count)
        error += signal.lfilter([1], [1, -memory], steps)[frames]
    if rng.random() < 0.15:  # tremor
        error += rng.uniform(0, 0.8) * np.sin(np.arange(count) * rng.uniform(0.2, 1.2))
    if rng.random() < 0.05:
        error[rng.integers(count) :] += rng.normal(0, 2)
    return levelled(np.unwrap(error))


def _random_track(rng: np.random.Generator, extent: float) -> Real:
    step = log_uniform(rng, 0.06, 0.15) if rng.random() < 0.7 else log_uniform(rng, 0.15, 0.4)
    count = round(extent / step) + 1
    travel = np.cumsum(np.exp(rng.choice([0, 0, 0.25]) * wander(rng, count)))
    return np.asarray(np.interp(travel, travel[[0, -1]], [-extent / 2, extent / 2]))


def _random_patches(rng: np.random.Generator, extent: Real, depth_rad: float) -> list[Patch]:
    depth = np.sqrt(depth_rad)
    misjudged = depth * rng.normal(0, rng.choice([0.003, 0.02, 0.045], p=[0.3, 0.35, 0.35]))
    scale = np.sqrt(extent[0] * np.clip(extent[1], 9, extent[0] + 9))
    patches = []
    for number in range(rng.choice([1, 2, 3, 5], p=[0.5, 0.27, 0.15, 0.08])):
        size = scale * log_uniform(rng, 0.38, 1.25) * np.exp(rng.normal(0, 0.15, 2))
        centre = extent * rng.normal(0, [0.1, 0.15])
        strength, behind = 1.0, misjudged
        if number:
            size *= rng.uniform(0.25, 1)
            centre = extent * rng.uniform(-0.5, 0.5, 2)
            strength = log_uniform(rng, 0.05, 1)
            behind += depth * rng.normal(0, rng.choice([0.003, 0.03]))
        cover = outline(rng, *np.minimum(size, extent + 8) / CELL)
        patches.append(_dress(rng, cover * f32(strength), centre, behind))
    if rng.random() < 0.3:  # a stand, a box or a wall
        size = np.minimum(extent * rng.uniform(0.3, 1.5, 2) + 2, extent + 8) / CELL
        cover = np.full(size.astype(int), log_uniform(rng, 0.01, 0.3), f32)
        centre = extent * rng.normal(0, 0.2, 2)
        patches.append(_dress(rng, cover, centre, misjudged + depth * rng.normal(0.02, 0.04)))
    return patches


def _dress(rng: np.random.Generator, cover: Real, centre: Real, behind: float) -> Patch:
    """Give an outline a surface; some have a second part of another material and form."""
    reflectivity, height = _random_surface(rng, cover)
    if rng.random() < 0.4:
        other, other_height = _random_surface(rng, cover, plain=0.15)
        part = smooth_field(rng, cover.shape, max(cover.shape) * rng.uniform(0.5, 1.5))
        second = part > np.median(part[cover >= cover.max() / 2])
        reflectivity = np.where(second, other * log_uniform(rng, 0.15, 1), reflectivity)
        height = np.where(second, other_height + rng.normal(0, rng.choice([0.3, 0.8])), height)
    inside = np.argwhere(cover >= cover.max() / 2)
    for x, y in inside[rng.integers(len(inside), size=rng.choice([0, 0, 0, 2, 5]))]:  # glints
        reflectivity[x : x + 2, y : y + 2] += cover.max() * noise(rng, (), 3.0)
    x, y = np.round(centre / CELL - np.array(cover.shape) / 2).astype(int)
    return Patch(reflectivity, (np.clip(height, -2, 2) + behind).astype(f32), (x, y))


def _random_surface(
    rng: np.random.Generator, cover: Real, plain: float = 0.55
) -> tuple[Complex, Real]:
    x, y = ((np.arange(side, dtype=f32) - side / 2) * CELL for side in cover.shape)
    x = x[:, None]
    tilt = rng.normal(0, rng.choice([0.012, 0.035, 0.09], p=[0.42, 0.33, 0.25]), 2).astype(f32)
    height = tilt[0] * x + tilt[1] * y
    reflectivity = cover * phasor(np.array(rng.uniform(0, 2 * np.pi)))
    if rng.random() < 0.6:  # no sheet is quite flat
        cells = log_uniform(rng, 3, 12) / CELL
        height += smooth_field(rng, cover.shape, cells) * log_uniform(rng, 0.001, 0.015)
    if rng.random() < 0.5:
        grain = rng.standard_normal(cover.shape, f32) * log_uniform(rng, 0.02, 0.5)
        reflectivity *= phasor(grain)
    if rng.random() < 0.4:  # bent about one or two axes
        for angle in rng.uniform(0, np.pi, rng.integers(1, 3)):
            reach = x * f32(np.cos(angle)) + y * f32(np.sin(angle))
            height += reach**2 * f32(rng.normal(0, log_uniform(rng, 0.0007, 0.01)))
    if rng.random() < plain:
        return reflectivity, height
    if rng.random() < 0.4:  # rounded or bevelled edges
        rim = ndimage.gaussian_filter(cover / cover.max(), rng.uniform(1, 6), mode="constant")
        height -= rim * log_uniform(rng, 0.03, 0.6)
    if rng.random() < 0.35:  # dents and relief
        cells = log_uniform(rng, 0.5, 4) / CELL
        height += smooth_field(rng, cover.shape, cells) * log_uniform(rng, 0.005, 0.08)
    if rng.random() < 0.35:  # coatings and standing waves
        patchy = smooth_field(rng, cover.shape, log_uniform(rng, 0.6, 6) / CELL)
        reflectivity *= np.exp(patchy * rng.uniform(0.05, 0.6))
    if rng.random() < 0.15:  # a diffuse surface
        reflectivity += cover * noise(rng, cover.shape, log_uniform(rng, 0.3, 10))
    return reflectivity, height


def _spoil(rng: np.random.Generator, values: Complex, along: Real) -> Complex:
    """What a real rig adds to ideal echoes."""
    count, elements = values.shape
    values = values / (np.sqrt(np.mean(np.abs(values) ** 2)) + 1e-20)
    if rng.random() < 0.3:  # a second bounce between target and radar
        values = values + values**2 / np.abs(values).max() * noise(rng, (), 0.01)
    if rng.random() < 0.35:  # rows of a raster that start early or late
        late = rng.normal(0, log_uniform(rng, 0.01, 0.08), (elements,))
        late += rng.normal(0, 0.03) * (np.arange(elements) % 2)
        values = values + np.gradient(values, along, axis=0) * late
    if rng.random() < 0.4:  # leakage
        level = log_uniform(rng, 0.005, 0.4) ** 2
        values = values + noise(rng, (), level) + noise(rng, (elements,), level * rng.random() ** 4)
    if rng.random() < 0.6:  # channel errors, and drift from row to row
        values = values * np.exp(noise(rng, (elements,), log_uniform(rng, 0.02, 0.2) ** 2))
        values = values * np.exp(1j * wander(rng, elements + 2)[2:] * log_uniform(rng, 0.01, 0.2))
    if rng.random() < 0.3:  # a rail's vibration, and gain that is not quite constant
        ripple = np.sin(along * rng.uniform(2, 12)) * rng.normal(0, 0.03) * 1j
        ripple += noise(rng, (count,), log_uniform(rng, 0.005, 0.05) ** 2)
        values = values * np.exp(ripple)[:, None]
    snr_db = rng.uniform(20, 45) if rng.random() < 0.85 else rng.uniform(3, 20)
    return np.asarray(values + noise(rng, values.shape, 10 ** (-snr_db / 10)), np.complex64)
