"""One batch's loss and clipped gradients: computed directly, or replayed from a CUDA graph."""

import torch
from torch import Tensor, nn

from mmsar.models.training.task import Batch

_MAX_GRAPHS = 64  # crops of a user's scans come in any number of sizes


class Gradients:
    def __init__(self, model: nn.Module, device: torch.device) -> None:
        self._model, self._device = model, device

    def __call__(self, batch: Batch) -> Tensor:
        """Returns the loss, and leaves the gradients on the parameters."""
        return self._compute(self._on_device(batch))

    def _on_device(self, batch: Batch) -> Batch:
        return tuple(tensor.to(self._device) if tensor.ndim else tensor for tensor in batch)

    def _compute(self, batch: Batch) -> Tensor:
        self._model.zero_grad(set_to_none=False)
        loss: Tensor = self._model(*batch)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._model.parameters(), 1.0)
        for parameter in self._model.parameters():
            if parameter.grad is not None:
                parameter.grad.nan_to_num_(0, 0, 0)  # a batch that overflowed teaches nothing
        return loss.detach()


class ReplayedGradients(Gradients):
    """The layers are so small that launching them one by one would leave a GPU mostly idle."""

    def __init__(self, model: nn.Module, device: torch.device) -> None:
        super().__init__(model, device)
        self._graphs: dict[tuple[object, ...], tuple[torch.cuda.CUDAGraph, Batch, Tensor]] = {}
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]

    def __call__(self, batch: Batch) -> Tensor:
        kind = tuple(tensor.shape if tensor.ndim else tensor.item() for tensor in batch)
        if kind not in self._graphs:
            if len(self._graphs) == _MAX_GRAPHS:
                return super().__call__(batch)
            self._graphs[kind] = self._record(self._on_device(batch))
        graph, inputs, loss = self._graphs[kind]
        for held, tensor in zip(inputs, batch, strict=True):
            held.copy_(tensor)
        graph.replay()
        return loss

    def _record(self, inputs: Batch) -> tuple[torch.cuda.CUDAGraph, Batch, Tensor]:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):  # the libraries cannot prepare while recording
            self._compute(inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, self._stream):
            loss = self._compute(inputs)
        return graph, inputs, loss
