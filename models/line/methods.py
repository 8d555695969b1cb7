"""The range-azimuth imagers by name. All start from one back-projected spectrum."""

from collections.abc import Callable
from pathlib import Path

from mmsar.configs.methods import DEFAULT_LINE_METHOD, LineMethod
from mmsar.models.kernels import single_threaded_blas
from mmsar.models.line import classical
from mmsar.models.line.aperture import LineAperture
from mmsar.models.line.image import LineImage
from mmsar.models.scan import Scan
from mmsar.models.sstu.frontend import Spectrum
from mmsar.models.sstu.imager import image_sstu
from mmsar.models.sstu.refine import image_refined

_LEARNED = {"sstu": image_sstu, "sstu-refined": image_refined}
_CLASSICAL: dict[str, Callable[[Spectrum], LineImage]] = {
    "bp": classical.image_bp,
    "fft": classical.image_fft,
    "cfar": classical.image_cfar,
    "clean": classical.image_clean,
    "omp": classical.image_omp,
    "l1": classical.image_l1,
}


def image_line(
    scan: Scan,
    method: LineMethod = DEFAULT_LINE_METHOD,
    max_range_m: float | None = None,
    weights: Path | None = None,
) -> LineImage:
    """`weights` is an ONNX file from `mmsar train sstu`, in place of the shipped one."""
    return apply_method(spectrum_of(scan, max_range_m), method, weights)


def spectrum_of(scan: Scan, max_range_m: float | None = None) -> Spectrum:
    aperture = LineAperture.of(scan)
    return Spectrum.of(aperture, aperture.grid(max_range_m))


@single_threaded_blas()
def apply_method(spectrum: Spectrum, method: LineMethod, weights: Path | None = None) -> LineImage:
    result = (
        _LEARNED[method](spectrum, weights) if method in _LEARNED else _CLASSICAL[method](spectrum)
    )
    return result.scaled(spectrum.aperture.unit)
