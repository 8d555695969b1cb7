"""Where an imaging method really runs."""

from pathlib import Path

from mmsar.configs.methods import Method
from mmsar.models.runtime import WEIGHTS, load_network
from mmsar.models.sstu.imager import sstu_network


def device(method: Method, weights: Path | None = None) -> str:
    """Asks the same cached session that the method uses."""
    if method == "ifnet":
        return load_network(weights or WEIGHTS / "ifnet.onnx", threads=1).device
    return sstu_network(weights).device if method.startswith("sstu") else "CPU"
