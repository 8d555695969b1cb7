"""The stream of batches. Each depends on its step alone, whichever process makes it."""

import copy
import itertools
import os
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader, Dataset

from mmsar.models.kernels import thread_count
from mmsar.models.training.task import Batch, Task

# Making a scene takes far longer than a GPU needs to learn from it. So the steps go round
# a number of slots, and a slot keeps its scenes for a few laps.
_SLOTS, _LAPS = 120, 4


class Batches(Dataset[Batch]):
    def __init__(self, task: Task[Any], seeds: tuple[int, int], scale: int) -> None:
        self._task, self._seeds, self._scale = copy.deepcopy(task).cpu(), seeds, scale
        self._held: dict[int, tuple[int, object]] = {}

    def __getitem__(self, step: int) -> Batch:
        lap, slot = divmod(step, _SLOTS)
        filling = (lap + slot % 7) // _LAPS  # the slots do not all run out in the same lap
        if slot not in self._held or self._held[slot][0] != filling:
            rng = np.random.default_rng([*self._seeds, slot, filling + 1])
            self._held[slot] = filling, self._task.scenes(rng, self._scale)
        return self._task.batch(np.random.default_rng([*self._seeds, step]), self._held[slot][1])

    def starting_at(self, step: int, device: torch.device) -> Iterator[Batch]:
        """A GPU needs the spare cores to make its scenes. Each takes whole slots."""
        cores = thread_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        spare = cores - 1 if device.type == "cuda" else 0
        workers = max((n for n in range(1, spare + 1) if _SLOTS % n == 0), default=0)
        yield from DataLoader(
            self,
            batch_size=None,
            sampler=itertools.count(step),
            num_workers=workers,
            prefetch_factor=6 if workers else None,
            worker_init_fn=_use_one_core,
        )


def _use_one_core(_worker: int) -> None:
    numba.config.NUMBA_NUM_THREADS = 1
    threadpool_limits(1)
