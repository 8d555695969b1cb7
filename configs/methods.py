"""The names of the imaging methods."""

from typing import Literal, get_args

LineMethod = Literal["sstu-refined", "sstu", "bp", "fft", "cfar", "clean", "omp", "l1"]
LINE_METHODS: tuple[LineMethod, ...] = get_args(LineMethod)
DEFAULT_LINE_METHOD: LineMethod = "sstu-refined"
PLANAR_METHODS = ("rma", "bp", "ifnet")
