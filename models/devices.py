"""Where an imaging method really runs."""

from pathlib import Path

from mmsar.configs.methods import Method
from mmsar.models.runtime import WEIGHTS, load_network

_SHIPPED = {"sstu": "sstu.onnx", "sstu-refined": "sstu.onnx", "ifnet": "ifnet.onnx"}


def device(method: Method, weights: Path | None = None) -> str:
    return (
        load_network(weights or WEIGHTS / _SHIPPED[method]).device if method in _SHIPPED else "CPU"
    )
