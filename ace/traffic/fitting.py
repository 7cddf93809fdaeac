"""Fitting a forecaster on the training part, choosing its epoch on the validation part, and scoring it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ace.core.devices import resolve_device
from ace.core.progress import Progress
from ace.core.replay import Losses
from ace.core.training import Schedule, run_training_with_early_stopping
from ace.series.scores import Errors
from ace.series.timeline import step_of
from ace.traffic.forecaster import METHOD, Forecaster
from ace.traffic.model import STSGNN
from ace.traffic.settings import TrafficSettings
from ace.traffic.windows import Batch, Windows, in_batches, split_origins

FEWEST_STEPS_PER_EPOCH = 40
# In standard units. Absolute error, rounded off near zero, with a little squared error for the sake of rare jams.
SMOOTH_WITHIN, SQUARED_SHARE = 0.1, 0.1


class ForecastTask:
    def __init__(self, model: STSGNN, windows: Windows, origins: dict[str, np.ndarray], settings: TrafficSettings):
        self.model, self.windows, self.origins, self.size = model, windows, origins, settings.batch_size
        self.steps = settings.steps_per_epoch or max(len(origins["training"]) // self.size, FEWEST_STEPS_PER_EPOCH)

    def training_batches(self, rng: np.random.Generator) -> Iterable[Batch]:
        return map(self.windows.batch, np.resize(rng.permutation(self.origins["training"]), (self.steps, self.size)))

    def validation_batches(self) -> Iterable[Batch]:
        return map(self.windows.batch, in_batches(self.origins["validation"], self.size))

    def losses(self, batch: Batch) -> Losses:
        known = batch.future.isfinite()
        error = (self.model(batch) - batch.future.nan_to_num()) * known
        absolute = torch.nn.functional.smooth_l1_loss(error, 0 * error.detach(), reduction="sum", beta=SMOOTH_WITHIN)
        return {"loss": (absolute + SQUARED_SHARE * error.square().sum()) / known.sum()}


def fit(
    series: pd.DataFrame,
    weights: np.ndarray,
    settings: TrafficSettings,
    fingerprint: str,
    checkpoint: Path | None,
    progress: Progress,
) -> Forecaster:
    origins = split_origins(series, settings)
    torch.manual_seed(settings.seed)
    model = STSGNN(torch.tensor(weights), settings).to(resolve_device(settings.device))
    forecaster = Forecaster(settings, series, weights, model, fingerprint)
    windows = Windows(series, forecaster.routine)
    task = ForecastTask(model, windows, origins, settings)
    schedule = Schedule(
        epochs=settings.epochs,
        steps_per_epoch=task.steps,
        learning_rate=settings.learning_rate,
        seed=settings.seed,
        cosine=True,
        precision=settings.precision,
    )
    forecaster.history = run_training_with_early_stopping(model, task, schedule, checkpoint, progress)
    forecaster.metrics = evaluate(forecaster, windows, origins["test"]) | {
        "validation": evaluate(forecaster, windows, origins["validation"]),
        "variant": settings.variant,
        "horizon": settings.horizon,
        "step_seconds": step_of(series.index),
        "nodes": series.shape[1],
        "windows": {part: len(steps) for part, steps in origins.items()},
        "best_epoch": min(forecaster.history, key=lambda row: row["val_loss"])["epoch"],
    }
    return forecaster


def evaluate(forecaster: Forecaster, windows: Windows, origins: np.ndarray) -> dict[str, Any]:
    """The model's errors, with those of the last value and the historical average on the same readings."""
    routine, horizon = forecaster.routine, windows.horizon
    values, latest = forecaster.series.to_numpy(), forecaster.series.ffill().to_numpy()
    errors = {method: Errors(horizon) for method in (METHOD, "last_value", "historical_average")}
    for steps in in_batches(origins, forecaster.settings.batch_size):
        batch, last = windows.batch(steps), latest[steps - 1].T
        truth = values[steps + np.arange(horizon)[:, None]].swapaxes(1, 2)
        usual = batch.usual[-horizon:].numpy() * routine.scale + routine.centre
        errors[METHOD].add(forecaster.predict(batch), truth)
        errors["last_value"].add(np.where(np.isnan(last), usual, last), truth)
        errors["historical_average"].add(usual, truth)
    return errors.pop(METHOD).summary() | {"baselines": {method: one.summary() for method, one in errors.items()}}
