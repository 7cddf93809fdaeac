"""Training in several processes under `torchrun`. With one process, each of these does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

Value = TypeVar("Value")


def rank() -> int:
    return distributed.get_rank() if world_size() > 1 else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


@contextmanager
def process_group(device: torch.device) -> Iterator[torch.device]:
    """Join the processes that `torchrun` started, and yield this one's device."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def from_first_rank(value: Value) -> Value:
    """The first process's `value`, in every process."""
    box = [value]
    if world_size() > 1:
        distributed.broadcast_object_list(box)
    return box[0]


def gather_rows(rows: Tensor, position: Tensor, count: int) -> Tensor:
    """(count, columns) from every process's `rows`, each at its `position`, with gradients flowing back to them."""
    if world_size() == 1:
        return rows
    return _Sum.apply(rows.new_zeros(count, rows.shape[1]).index_copy(0, position, rows))


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        total = tensor.clone()
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        # Every process works out the same loss, so the sum of their gradients needs no exchange.
        return gradient * world_size()
