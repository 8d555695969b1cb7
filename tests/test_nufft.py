import numpy as np
import pytest

from mmsar.models.planar.nufft import Transform
from mmsar.models.simulator import noise


@pytest.mark.parametrize("modes", [(31, 17), (1, 5), (3, 1), (101, 63)])
@pytest.mark.parametrize("span_rad", [0, 2, 15], ids=["one place", "a part", "several periods"])
def test_each_sheet_gives_the_plain_sum(modes, span_rad):
    rng = np.random.default_rng(0)
    places = rng.uniform(-1, span_rad - 1, (2, 300))
    values, weights = noise(rng, (2, 300), 1), noise(rng, (3, 300), 1)
    pairs = np.array([[0, 2], [1, 0], [1, 1]])
    x, y = (
        np.exp(-1j * np.outer(np.arange(n) - n // 2, p)) for n, p in zip(modes, places, strict=True)
    )
    expected = np.einsum("sn,xn,yn->sxy", values[pairs[:, 0]] * weights[pairs[:, 1]], x, y)
    error = Transform(places, modes)(values, weights, pairs) - expected
    assert np.linalg.norm(error) < 4e-3 * np.linalg.norm(expected)
