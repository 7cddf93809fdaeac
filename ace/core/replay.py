"""Replaying a training step as a CUDA graph. A small model's step is otherwise all kernel launches."""

from collections.abc import Callable
from typing import Any

import torch

Losses = dict[str, torch.Tensor]


def to_device(batch: Any, device: torch.device) -> Any:
    """Move the tensors in a named tuple, and in those that it holds, without waiting for the device."""
    if isinstance(batch, tuple):
        return type(batch)(*(to_device(part, device) for part in batch))
    return batch.to(device, non_blocking=True) if isinstance(batch, torch.Tensor) else batch


class ReplayedStep:
    """Runs `step` eagerly on the first batch of each shape, and as a captured graph from the second on."""

    def __init__(self, step: Callable[[Any], Losses], device: torch.device) -> None:
        self.step = step
        self.device = device
        self.stream = torch.cuda.Stream(device)
        self.pool = torch.cuda.graph_pool_handle()
        self.inputs: dict[tuple[torch.Size, ...], Any] = {}
        self.graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, Losses]] = {}

    def __call__(self, batch: Any) -> Losses:
        """The losses are valid until the next call."""
        shapes = tuple(tensor.shape for tensor in batch)
        with torch.cuda.device(self.device):
            if shapes not in self.inputs:
                self.inputs[shapes] = to_device(batch, self.device)
                return self._warm_up(self.inputs[shapes])
            for fixed, tensor in zip(self.inputs[shapes], batch, strict=True):
                fixed.copy_(tensor, non_blocking=True)
            if shapes not in self.graphs:
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
                    self.graphs[shapes] = graph, self.step(self.inputs[shapes])
            graph, losses = self.graphs[shapes]
            graph.replay()
        return losses

    def _warm_up(self, batch: Any) -> Losses:
        # Libraries set up their workspaces on first use, which must happen on the stream that will be captured.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            losses = self.step(batch)
        torch.cuda.current_stream().wait_stream(self.stream)
        return losses
