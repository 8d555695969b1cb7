"""Named arrays as .npz, .mat and .h5, written a block at a time."""

import json
import math
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from mmsar.configs.errors import MmsarError

_BLOCK_BYTES = 2**25
_MAT_BYTES = 2**31 - 2**20  # of one variable, in the format that every MATLAB reads
_MAT_KINDS = {4: (7, 7), 8: (6, 9)}  # a float's class and data type, by its bytes


@dataclass
class Blocks:
    """An array that is too large to hold. Each call of `rows` gives all of it, some at a time."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    rows: Callable[[], Iterable[np.ndarray]]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        """The first row's index, and some rows."""
        first = 0
        for block in self.rows():
            if len(block):
                yield first, block
            first += len(block)


class Spool(Blocks):
    """One that grows along its first axis, in a file."""

    def __init__(self, file: IO[bytes], like: np.ndarray) -> None:
        super().__init__((0, *like.shape[1:]), like.dtype, self._read)
        self._file = file

    def append(self, values: np.ndarray) -> None:
        self._file.write(np.ascontiguousarray(values, self.dtype).reshape(-1).data)
        self.shape = (self.shape[0] + len(values), *self.shape[1:])

    def _read(self) -> Iterator[np.ndarray]:
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        self._file.seek(0)
        while block := self._file.read(max(1, _BLOCK_BYTES // row_bytes) * row_bytes):
            yield np.frombuffer(block, self.dtype).reshape(-1, *self.shape[1:])


Arrays = dict[str, np.ndarray | Blocks]


def write_arrays(path: Path, arrays: Arrays, settings: Mapping[str, Any]) -> None:
    if path.suffix.lower() == ".mat" and max(a.nbytes for a in arrays.values()) > _MAT_BYTES:
        raise MmsarError("A .mat holds 2 GiB at most. Export to .h5, which MATLAB reads as well.")
    {".npz": _write_npz, ".mat": _write_mat, ".h5": _write_h5}[path.suffix.lower()](
        path, arrays, settings
    )


def _write_npz(path: Path, arrays: Arrays, _settings: Mapping[str, Any]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                if not isinstance(values, Blocks):
                    np.save(file, values, allow_pickle=False)
                    continue
                header = {"descr": values.dtype.str, "fortran_order": False, "shape": values.shape}
                np.lib.format.write_array_header_1_0(file, header)
                for _, block in values:
                    file.write(block.data)


def _write_mat(path: Path, arrays: Arrays, settings: Mapping[str, Any]) -> None:
    from scipy.io import savemat

    held = {name: values for name, values in arrays.items() if not isinstance(values, Blocks)}
    with path.open("wb") as file:
        savemat(file, held | ({"settings": settings} if settings else {}), oned_as="column")
        for name, values in arrays.items():
            if isinstance(values, Blocks):
                _append_matrix(file, name, values)


def _append_matrix(file: IO[bytes], name: str, array: Blocks) -> None:
    """A numeric array of MathWorks' Level 5 format. SciPy would need it whole, and copy it twice.

    Its first axis runs fastest, and all real parts precede the imaginary ones.
    """

    def element(kind: int, content: bytes) -> bytes:
        return struct.pack("=II", kind, len(content)) + content + bytes(-len(content) % 8)

    parts = ["real", "imag"][: 1 + (array.dtype.kind == "c")]
    width, size = array.dtype.itemsize // len(parts), array.nbytes // len(parts)
    (number_class, data_type), padded = _MAT_KINDS[width], 8 + size + -size % 8
    head = element(6, struct.pack("=II", number_class | 0x800 * (len(parts) - 1), 0))
    head += element(5, np.array([*array.shape, 1][: max(2, len(array.shape))], "i4").tobytes())
    head += element(1, name.encode())
    file.write(struct.pack("=II", 14, len(head) + padded * len(parts)) + head)
    for part in parts:
        file.write(struct.pack("=II", data_type, size))
        start = file.tell()
        for first, block in array:
            columns = np.ascontiguousarray(getattr(block, part).T).reshape(-1, len(block))
            for n, column in enumerate(columns):
                file.seek(start + (n * array.shape[0] + first) * width)
                file.write(column.data)
        file.write(bytes(-size % 8))


def _write_h5(path: Path, arrays: Arrays, settings: Mapping[str, Any]) -> None:
    import h5py

    names = ("x_m", "y_m", "z_m") if "x_m" in arrays else ("range_m", "sin_azimuth")
    axes = tuple(name for name in names if name in arrays and arrays[name].shape)
    layouts = {
        "echoes": ("position", "channel", "frequency_hz"),
        "tx": ("position", "channel", "xyz"),
        "rx": ("position", "channel", "xyz"),
        "image": axes,
        "field": axes,
    }
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            if isinstance(values, Blocks):
                stored = file.create_dataset(name, values.shape, values.dtype)
                for first, block in values:
                    stored[first : first + len(block)] = block
            else:
                file[name] = values.tolist() if values.dtype.kind == "U" else values
        for name in layouts.keys() & arrays.keys():
            for axis, label in zip(file[name].dims, layouts[name], strict=False):
                axis.label = label
                if label in arrays:
                    file[label].make_scale(label)
                    axis.attach_scale(file[label])
        if settings:
            file.attrs["settings"] = json.dumps(settings)
