"""The names of the imaging methods."""

from typing import Literal, get_args

LineMethod = Literal["sstu-refined", "sstu", "bp", "fft", "cfar", "clean", "omp", "l1"]
LINE_METHODS: tuple[LineMethod, ...] = get_args(LineMethod)
DEFAULT_LINE_METHOD: LineMethod = "sstu-refined"
PlanarMethod = Literal["rma", "bp", "ifnet"]
PLANAR_METHODS: tuple[PlanarMethod, ...] = get_args(PlanarMethod)
Method = Literal[LineMethod, PlanarMethod]
METHODS: tuple[Method, ...] = get_args(Method)
# An aperture up to this many wavelengths across is a line; one raised transmitter stays within it.
LINE_WIDTH = 2.5
