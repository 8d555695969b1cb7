"""Run an ONNX network on CUDA where that works, and on the CPU elsewhere."""

import ctypes
import sys
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from mmsar.configs.errors import MmsarError
from mmsar.models.kernels import thread_count

WEIGHTS = Path(__file__).parent / "weights"
_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class Network:
    def __init__(self, path: Path, threads: int | None = None) -> None:
        model = path.read_bytes()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or thread_count()
        options.log_severity_level = 4
        # Spinning threads would take the cores from the kernels and from capture.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers = [_CUDA, _CPU] if _cuda_may_work() else [_CPU]
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise MmsarError(
                f"{path} is not a usable ONNX model ({error}). Export it again with `mmsar train`."
            ) from error

    @property
    def device(self) -> str:
        """What the session really uses: the GPU wheel lists CUDA even without a GPU."""
        return "CUDA" if _CUDA in self._session.get_providers() else "CPU"

    @property
    def input_shapes(self) -> dict[str, list[int | str]]:
        return {given.name: given.shape for given in self._session.get_inputs()}

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        outputs: list[np.ndarray] = self._session.run(None, inputs)
        return outputs


@cache
def load_network(path: Path, threads: int | None = None) -> Network:
    return Network(path, threads)


@cache
def _cuda_may_work() -> bool:
    if _CUDA not in onnxruntime.get_available_providers():
        return False
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:  # no NVIDIA driver; asking anyway would print a page of errors
        return False
    onnxruntime.preload_dlls()
    return True
