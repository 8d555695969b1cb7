"""Compiled inner loops: how they are built, and how they share the cores."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar, cast

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

_Function = TypeVar("_Function", bound=Callable[..., object])
f32 = np.float32

# Once glibc has freed a block this large, it keeps smaller ones for reuse (see mallopt(3)).
# Otherwise up to a fifth of an image's time goes to the page faults of its temporary arrays.
np.empty(31 * 2**20, np.uint8)


def kernel(function: _Function) -> _Function:
    """Compile on first use, keep the result on disk, and run without the GIL.

    Copy arrays in loops: `a[:] = b` alone takes two seconds to compile, for its error message.
    """
    options = {"nogil": True, "fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder can be written, so each run compiles anew
        compiled.enable_caching()
    return cast(_Function, compiled)


@kernel
def cos_sin(turns: np.float32) -> tuple[np.float32, np.float32]:
    """Cosine and sine of 2 pi turns to 2e-4, as polynomials so that loops vectorise."""
    t = turns - np.rint(turns)
    q = t * t
    cos = f32(0.9999598) + q * (
        f32(-19.730942) + q * (f32(64.67144) + q * (f32(-82.39081) + q * f32(45.64651)))
    )
    sin = f32(6.2830553) + q * (
        f32(-41.331215) + q * (f32(81.36683) + q * (f32(-74.47098) + q * f32(32.78138)))
    )
    return cos, t * sin


def thread_count() -> int:
    """The cores this process may use; NUMBA_NUM_THREADS lowers it."""
    return int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool a process: threads do not survive a fork."""
    return ThreadPoolExecutor(thread_count(), thread_name_prefix=f"kernel-{process_id}")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Imaging's matrices are small, and BLAS's idle threads would spin on the cores it needs."""
    with _blas().limit(limits=1, user_api="blas"):
        yield


def share_out(work: Callable[[int, int], object]) -> None:
    """Call work(first, stride) once on each core; each takes every stride-th item."""
    stride = thread_count()
    others = [_pool(os.getpid()).submit(work, first, stride) for first in range(1, stride)]
    work(0, stride)
    for other in others:
        other.result()
