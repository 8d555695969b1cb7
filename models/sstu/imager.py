"""The two SSTU methods. The network parts a scene into lone points and all the rest."""

from pathlib import Path

import numpy as np

from mmsar.configs.errors import MmsarError
from mmsar.configs.plan import Plan
from mmsar.models.arrays import Real
from mmsar.models.line.ambiguity import channel_images, suppress_lobes
from mmsar.models.line.fit import Fit
from mmsar.models.line.image import LineImage
from mmsar.models.line.imagers import line_imager, with_targets
from mmsar.models.line.levels import detection_ratio
from mmsar.models.line.pursuit import is_worth_pursuing, pursue, rows_near_points
from mmsar.models.line.restoration import beam_cells, draw_points, noise_gate
from mmsar.models.line.spectrum import Spectrum
from mmsar.models.runtime import WEIGHTS, Network, load_network
from mmsar.models.sstu import frontend, labels

_MULTIPLE = 16
_TILE_PIXELS = 2**18  # bounds the network's memory on long apertures
# Fainter points are not worth fitting: over the noise, and of the strongest echo at their range.
_PROPOSED, _FAINTEST = 1.5, 0.08


def sstu_network(weights: Path | None = None) -> Network:
    network = load_network(weights or WEIGHTS / "sstu.onnx")
    shape = network.input_shapes.get("features", [])
    if len(shape) != 4 or shape[1] not in frontend.CHANNELS or len(network.input_shapes) > 1:
        raise MmsarError(f"{weights} is not an SSTU model. Give one made by `mmsar train sstu`.")
    return network


def predict(spectrum: Spectrum, network: Network, every_row: bool = True) -> Real:
    """[(points, rest), range, azimuth], in the spectrum's units. The paper's has only the first."""
    grid, channels = spectrum.grid, int(network.input_shapes["features"][1])
    layers = np.zeros(
        (1 + (channels == frontend.FILTER_CHANNELS), grid.rows, grid.columns), np.float32
    )
    occupied = spectrum.occupied_rows() if every_row else rows_near_points(spectrum)
    tile = max(4 * _MULTIPLE, _TILE_PIXELS // grid.columns)
    # The network knows rows half a range resolution apart.
    for offset in range(grid.split if every_row else 1):
        own = occupied[occupied % grid.split == offset]
        for start in range(0, len(own), tile):
            lead = min(start, _MULTIPLE)
            rows = own[start - lead : start + tile + _MULTIPLE]
            features = frontend.features(spectrum, rows, channels)
            features = np.pad(features, ((0, 0), (0, -len(rows) % _MULTIPLE), (0, 0)))
            found = network(features=features[None])[0].reshape(-1, *features.shape[1:])
            rows = rows[lead : lead + tile]
            found[1:] **= 2
            layers[:, rows] = found[:, lead : lead + len(rows)] * spectrum.scale[rows, None]
    return layers


def _points(spectrum: Spectrum, layer: Real) -> Real:
    floor = np.maximum(_PROPOSED * spectrum.noise, _FAINTEST * spectrum.scale)
    grid, layer = spectrum.grid, layer * spectrum.grid.visible()
    points = labels.read(grid, layer, floor)
    # Two points that are drawn as one blob show once the first is taken out.
    others = labels.read(grid, np.maximum(layer - labels.draw(grid, *points.T), 0), floor)
    return np.concatenate([points, others])


@line_imager(corrected=True)
def image_sstu(spectrum: Spectrum, plan: Plan) -> LineImage:
    """The network's picture. The echoes only polish its points' places and amplitudes."""
    aperture, grid = spectrum.aperture, spectrum.grid
    network = sstu_network(plan.weights)
    if not is_worth_pursuing(spectrum):
        return with_targets(spectrum, np.abs(spectrum.values))
    layer, *rest = predict(spectrum, network)
    points = _points(spectrum, layer)
    if rest:
        fit = Fit(aperture, grid)
        fit.add(points[:, :2])
        fit.polish(np.ones(len(fit), bool))
        points = fit.points()
    points = points[points[:, 2] > detection_ratio(grid) * Fit.noise(spectrum.thermal)]
    if not rest:  # the paper's network, as it is
        gate = noise_gate(aperture, grid, layer, spectrum.thermal)
        return with_targets(spectrum, layer * gate, points)
    drawn = draw_points(grid, points[:, :2], points[:, 2], beam_cells(aperture, grid, points[:, 0]))
    gate = noise_gate(aperture, grid, rest[0], spectrum.thermal)
    return with_targets(spectrum, drawn.real + rest[0] * gate, points)


@line_imager(corrected=True)
def image_refined(spectrum: Spectrum, plan: Plan) -> LineImage:
    """SSTU's points, fitted to the echoes, and all that they leave, without its grating lobes."""
    aperture, grid, network = spectrum.aperture, spectrum.grid, sstu_network(plan.weights)
    if not is_worth_pursuing(spectrum):
        return with_targets(spectrum, spectrum.values)
    proposed: Real = np.empty((0, 3))
    if aperture.has_grating_lobes:
        proposed = _points(spectrum, predict(spectrum, network, every_row=False)[0])
    fit, left = pursue(spectrum, proposed)
    gate = noise_gate(aperture, grid, np.abs(left), spectrum.thermal)
    if aperture.has_grating_lobes and len(rows := np.flatnonzero(gate.any(axis=1))):
        images = channel_images(aperture, fit.projector(), grid.range_m[rows], grid.sin_azimuth)
        left[rows] = suppress_lobes(aperture, images, spectrum.thermal)[0]
    widths = beam_cells(aperture, grid, fit.places[:, 0])
    field = left * gate + draw_points(grid, fit.places, fit.image_amplitudes(), widths)
    return with_targets(spectrum, field, fit.points())
