import subprocess
import sys

NO_DRIVER = """
import ctypes, numpy, onnxruntime
from mmsar.models import runtime
real = ctypes.CDLL
ctypes.CDLL = lambda name, **keys: None if "libcuda.so" in str(name) else real(name, **keys)
network = runtime.load_network(runtime.WEIGHTS / "sstu-paper.onnx")
assert network(features=numpy.ones((1, 3, 16, 32), "f4"))[0].shape[-2:] == (16, 32)
assert runtime.load_network(runtime.WEIGHTS / "ifnet.onnx", threads=1).device == "CPU"
"""


def test_a_gpu_that_cannot_be_used_is_left_in_silence():
    """The driver seems to be there, so ONNX Runtime really tries CUDA."""
    done = subprocess.run([sys.executable, "-c", NO_DRIVER], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
