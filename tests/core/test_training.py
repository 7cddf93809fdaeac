"""The training loop, on a line fit."""

import logging
from typing import NamedTuple

import pytest
import torch

from ace.core.devices import resolve_device
from ace.core.errors import AceError
from ace.core.training import Schedule, run_training_with_early_stopping


class Target(NamedTuple):
    value: torch.Tensor


class Approach:
    """Training pulls a weight from 0 towards `goal`; validation wants 0.3."""

    def __init__(self, goal=10.0, validate=True):
        self.model, self.goal, self.validate = torch.nn.Linear(1, 1, bias=False), goal, validate
        torch.nn.init.zeros_(self.model.weight)

    def training_batches(self, rng):
        return [Target(torch.tensor(self.goal))]

    def validation_batches(self):
        return [Target(torch.tensor(0.3))] * self.validate

    def losses(self, batch):
        return {"loss": (self.model.weight - batch.value).abs().sum()}

    def run(self, checkpoint=None):
        # Under a constant gradient Adam moves by the learning rate at each step.
        schedule = Schedule(epochs=9, steps_per_epoch=1, learning_rate=0.1, seed=0, patience=2)
        return run_training_with_early_stopping(self.model, self, schedule, checkpoint)


def test_early_stopping_keeps_the_best_epoch():
    task = Approach()
    assert [row["val_loss"] for row in task.run()] == pytest.approx([0.2, 0.1, 0, 0.1, 0.2], abs=1e-5)
    assert task.model.weight.item() == pytest.approx(0.3, abs=1e-5)


def test_without_validation_the_last_epoch_is_kept():
    task = Approach(validate=False)
    assert len(task.run()) == 9
    assert task.model.weight.item() == pytest.approx(0.9, abs=1e-5)


def test_a_loss_that_is_not_finite_stops_and_keeps_the_last_good_state(tmp_path):
    class Diverge(Approach):
        def training_batches(self, rng):
            return [Target(torch.tensor(torch.nan if self.model.weight > 0.15 else self.goal))]

    with pytest.raises(AceError, match="finite number in epoch 3"):
        Diverge().run(tmp_path / "state.pt")
    assert torch.load(tmp_path / "state.pt")["model"]["weight"].item() == pytest.approx(0.2, abs=1e-5)


def test_a_missing_gpu_falls_back_with_a_notice(caplog):
    with caplog.at_level(logging.WARNING):
        assert resolve_device("cuda:99").type == "cpu"
    assert "cuda:99" in caplog.text
