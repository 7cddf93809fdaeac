"""The one training loop: Adam, early stopping on validation loss, and resuming from the last finished epoch."""

import math
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from ace.core.devices import Precision, mixed_precision
from ace.core.errors import AceError, InputError
from ace.core.files import atomic
from ace.core.progress import Progress, silent
from ace.core.ranks import from_first_rank, rank, world_size
from ace.core.replay import Losses, ReplayedStep, to_device

History = list[dict[str, float]]

WARM_UP_SHARE = 0.05


class Task(Protocol):
    """What to learn. A batch is a named tuple of CPU tensors; the loop moves it to the model's device."""

    def training_batches(self, rng: np.random.Generator) -> Iterable[Any]:
        """One epoch's batches, drawn with `rng` alone so that a resumed run repeats them."""

    def validation_batches(self) -> Iterable[Any]:
        """The same batches at every call. With none, the last epoch is kept."""

    def losses(self, batch: Any) -> Losses:
        """Scalar losses by name; "loss" is the one minimised."""


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int
    steps_per_epoch: int
    learning_rate: float
    seed: int
    patience: int | None = None
    cosine: bool = False  # warm up, then decay to zero; otherwise constant
    precision: Precision = "auto"
    cuda_graphs: bool = False  # for tasks with few batch shapes, whose losses never wait for the host

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    def rate(self, step: int) -> float:
        if not self.cosine:
            return self.learning_rate
        warm_up = min(1.0, (step + 1) / (WARM_UP_SHARE * self.steps))
        return self.learning_rate * warm_up * (1 + math.cos(math.pi * step / self.steps)) / 2


class _Objective(nn.Module):
    """The task's losses as a module, which is what DistributedDataParallel can wrap."""

    def __init__(self, model: nn.Module, task: Task) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, batch: Any) -> Losses:
        return self.task.losses(batch)


class Trainer:
    """A model with its task and optimiser."""

    def __init__(self, model: nn.Module, task: Task, schedule: Schedule) -> None:
        self.model, self.task, self.schedule = model, task, schedule
        self.device = next(model.parameters()).device
        replay = schedule.cuda_graphs and self.device.type == "cuda" and world_size() == 1
        self.objective: nn.Module = _Objective(model, task)
        if world_size() > 1:
            self.objective = DistributedDataParallel(self.objective)
        # A tensor, so that a captured step sees the rate change.
        self.rate = torch.tensor(schedule.learning_rate, device=self.device)
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.optimiser = torch.optim.Adam(trained, self.rate, fused=True, capturable=replay)
        self.step: Callable[[Any], Losses] = ReplayedStep(self._update, self.device) if replay else self._update

    def losses(self, batch: Any) -> Losses:
        with mixed_precision(self.device, self.schedule.precision):
            return self.objective(to_device(batch, self.device))

    def _update(self, batch: Any) -> Losses:
        self.optimiser.zero_grad()
        losses = self.losses(batch)
        losses["loss"].backward()
        self.optimiser.step()
        return {name: value.detach() for name, value in losses.items()}


def train_one_epoch(trainer: Trainer, epoch: int, progress: Progress = silent) -> dict[str, float]:
    """Train through epoch `epoch` (from 0) and return its mean losses."""
    schedule = trainer.schedule
    rng = np.random.default_rng([schedule.seed, epoch])
    torch.manual_seed(int(rng.integers(2**62)) + rank())
    trainer.model.train()

    def steps() -> Iterable[Losses]:
        for step, batch in enumerate(trainer.task.training_batches(rng), epoch * schedule.steps_per_epoch):
            trainer.rate.fill_(schedule.rate(step))
            yield trainer.step(batch)
            progress("Training", step + 1, schedule.steps)

    return _mean(steps())


@torch.no_grad()
def eval_one_epoch(trainer: Trainer) -> dict[str, float]:
    """The mean validation losses; empty if the task holds nothing out."""
    trainer.model.eval()
    return _mean(trainer.losses(batch) for batch in trainer.task.validation_batches())


def _mean(steps: Iterable[Losses]) -> dict[str, float]:
    """Each loss over the steps that have it. Summed on the device, so that the host waits for it once an epoch."""
    totals: dict[tuple[str, ...], torch.Tensor] = {}
    counts: Counter[str] = Counter()
    for losses in steps:
        totals[tuple(losses)] = totals.get(tuple(losses), 0) + torch.stack([value.float() for value in losses.values()])
        counts.update(losses.keys())
    means = dict.fromkeys(counts, 0.0)
    for names, total in totals.items():
        for name, value in zip(names, total.tolist(), strict=True):
            means[name] += value / counts[name]
    return means


def run_training_with_early_stopping(
    model: nn.Module, task: Task, schedule: Schedule, checkpoint: Path | None = None, progress: Progress = silent
) -> History:
    """Train `model`, leave it in evaluation mode with its best weights, and return one row an epoch.

    The state is saved to `checkpoint` after each epoch, and a call that finds it there carries on from it.
    Of several processes, only the first is given one.
    """
    trainer = Trainer(model, task, schedule)
    history: History = []
    best: dict[str, torch.Tensor] = {}
    if state := from_first_rank(_load_checkpoint(checkpoint) if checkpoint else None):
        history, best = state["history"], state["best"]
        model.load_state_dict(state["model"])
        trainer.optimiser.load_state_dict(trainer.optimiser.state_dict() | {"state": state["optimiser"]})
        trainer.optimiser.param_groups[0]["lr"] = trainer.rate

    while len(history) < schedule.epochs and _epochs_since_best(history) < (schedule.patience or math.inf):
        history.append(_run_epoch(trainer, len(history), progress))
        if _epochs_since_best(history) == 0:
            best = {name: value.clone() for name, value in model.state_dict().items()}
        if checkpoint:
            optimiser = trainer.optimiser.state_dict()["state"]
            save_tensors(
                checkpoint, {"history": history, "best": best, "model": model.state_dict(), "optimiser": optimiser}
            )
    progress("Training", len(history) * schedule.steps_per_epoch, len(history) * schedule.steps_per_epoch)
    model.load_state_dict(best)
    model.eval()
    return history


def _load_checkpoint(path: Path) -> dict[str, Any] | None:
    try:
        return torch.load(path, "cpu", weights_only=True) if path.exists() else None
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise InputError(f"The checkpoint {path} is damaged. Delete it, and training will start again.") from None


def _run_epoch(trainer: Trainer, epoch: int, progress: Progress) -> dict[str, float]:
    started = time.perf_counter()
    losses = {f"train_{name}": value for name, value in train_one_epoch(trainer, epoch, progress).items()}
    seconds = time.perf_counter() - started
    losses |= {f"val_{name}": value for name, value in eval_one_epoch(trainer).items()}
    if not all(math.isfinite(value) for value in losses.values()):
        raise AceError(
            f"The loss stopped being a finite number in epoch {epoch + 1}; the epochs before it are kept. "
            f"Try a learning rate below {trainer.schedule.learning_rate:g}."
        )
    return {"epoch": epoch + 1, **losses, "steps": trainer.schedule.steps_per_epoch, "train_seconds": seconds}


def _epochs_since_best(history: History) -> int:
    losses = [row["val_loss"] for row in history if "val_loss" in row]
    return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def save_tensors(path: Path, value: Any) -> None:
    """`torch.save`, atomically."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save(value, file)
        except RuntimeError as error:
            # torch reports a full disk as a fault of its own.
            raise error.__context__ or error from None
