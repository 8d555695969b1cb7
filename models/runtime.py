"""Run an ONNX network on CUDA where that works, and on the CPU elsewhere."""

import ctypes
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime

from mmsar.configs.errors import MmsarError
from mmsar.models.kernels import thread_count

WEIGHTS = Path(__file__).parent / "weights"
_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
# TF32 keeps only 10 bits. Sizes change from image to image, so no search would pay.
_CUDA_OPTIONS = {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}
_Done = TypeVar("_Done")
_REMEDY = "Export it again with `mmsar train`."


class Network:
    def __init__(self, path: Path, threads: int | None = None, cuda: bool = True) -> None:
        self._path, self._threads = path, threads or thread_count()
        self._model = path.read_bytes()
        self._cuda = cuda and _cuda_may_work()
        with self._blamed():
            self._session = self._or_on_cpu(self._open)

    @property
    def device(self) -> str:
        """What the session really uses: the GPU wheel lists CUDA even without a GPU."""
        return "CUDA" if _CUDA in self._session.get_providers() else "CPU"

    @property
    def input_shapes(self) -> dict[str, list[int | str]]:
        return {given.name: given.shape for given in self._session.get_inputs()}

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        with self._blamed():
            outputs: list[np.ndarray] = self._or_on_cpu(lambda: self._session.run(None, inputs))
        if not all(np.isfinite(output).all() for output in outputs):
            raise MmsarError(f"{self._path} gives values that are not finite. {_REMEDY}")
        return outputs

    def _or_on_cpu(self, work: Callable[[], _Done]) -> _Done:
        """A GPU may lack its libraries or its memory. ONNX Runtime's own fallback prints errors."""
        try:
            return work()
        except Exception:
            if not self._cuda:
                raise
        self._cuda = False
        self._session = self._open()
        return work()

    def _open(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 4
        # Spinning threads would take the cores from the kernels and from capture.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers = [(_CUDA, _CUDA_OPTIONS), _CPU] if self._cuda else [_CPU]
        return onnxruntime.InferenceSession(self._model, options, providers, enable_fallback=0)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            reason = " ".join(str(error).split())
            raise MmsarError(
                f"{self._path} is not a usable ONNX model ({reason}). {_REMEDY}"
            ) from error


@cache
def load_network(path: Path, threads: int | None = None) -> Network:
    """A network that is given its threads has layers too small to gain from a GPU."""
    return Network(path, threads, cuda=threads is None)


def device(path: Path) -> str:
    return load_network(path).device if _cuda_may_work() else "CPU"


@cache
def _cuda_may_work() -> bool:
    if _CUDA not in onnxruntime.get_available_providers():
        return False
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:  # no NVIDIA driver; asking anyway would print a page of errors
        return False
    onnxruntime.set_default_logger_severity(4)
    with redirect_stdout(io.StringIO()):  # it lists each library that it misses
        onnxruntime.preload_dlls()
    return True
