"""A trained forecaster: forecasting with it, and keeping it in a file."""

import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ace.core.arrays import short_floats
from ace.core.errors import InputError
from ace.core.model_folder import ModelKind
from ace.core.replay import to_device
from ace.core.reporting.disclosure import Disclosure
from ace.core.training import History
from ace.core.validation import keys_of
from ace.series.grids import Grid
from ace.series.series import read_series
from ace.series.settings import SeriesSettings
from ace.series.timeline import regular, step_of, step_text
from ace.traffic.model import STSGNN
from ace.traffic.routine import Routine
from ace.traffic.settings import MOST_NODES, TrafficSettings, traffic_settings
from ace.traffic.spectral import bernstein
from ace.traffic.windows import Batch, Windows, part_ends

FORECASTER = ModelKind("forecaster", "ace traffic train", format_version=1)
METHOD = "stsgnn"
RESPONSE_POINTS = 41
RESPONSE_WINDOWS = 2000


@dataclass(eq=False, repr=False)
class Forecaster:
    """A model with the series and the graph that it was trained on."""

    settings: TrafficSettings
    series: pd.DataFrame
    weights: np.ndarray  # (nodes, nodes)
    model: STSGNN
    fingerprint: str
    metrics: dict[str, Any] = field(default_factory=dict)
    history: History = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Forecaster({self.series.shape[1]} nodes, horizon={self.settings.horizon})"

    @cached_property
    def routine(self) -> Routine:
        return Routine(self.series.iloc[: part_ends(len(self.series), self.settings)[0]], self.settings)

    def scores(self) -> pd.DataFrame:
        """Test errors of the model and the simple forecasts, for each step ahead and for `all` steps."""
        methods = {METHOD: self.metrics, **self.metrics["baselines"]}
        rows = [
            {"method": method, **row}
            for method, errors in methods.items()
            for row in (*errors["by_step"], errors | {"step": "all"})
        ]
        columns = {"method": "str", "step": "str", "mae": float, "rmse": float, "mape": float}
        return pd.DataFrame(rows, columns=list(columns)).astype(columns)

    def forecast(self, series: Grid | None = None, **settings: Any) -> pd.DataFrame:
        """`time`, `node`, `step` and `forecast` for the steps after a series ends; by default, the one trained on.

        `settings` say how to read the series, as `start` does. The others are those of training.
        """
        recent = (self.series if series is None else self._read(series, settings)).iloc[-self.settings.window :]
        if series is None and settings:
            raise InputError(f"{next(iter(settings))} says how to read a series, but none was given. Name one.")
        if recent.isna().all(axis=None):
            raise InputError(f"The last {len(recent)} steps of the series have no readings. Cut off that gap.")
        window, horizon, nodes = self.settings.window, self.settings.horizon, self.series.columns
        index = regular(recent.index[0], step_of(recent.index), window + horizon)
        values = self.predict(Windows(recent.reindex(index), self.routine).batch(np.array([window]))).ravel()
        smallest = self.settings.min_cell_size
        columns = {
            "time": index[window:].repeat(len(nodes)),
            "node": np.tile(nodes, horizon),
            "step": np.arange(1, horizon + 1).repeat(len(nodes)),
            "forecast": Disclosure(smallest).count(values) if smallest > 1 else short_floats(values),
        }
        return pd.DataFrame(columns)

    @torch.no_grad()
    def predict(self, batch: Batch) -> np.ndarray:
        """(horizon, nodes, batch) in the series' units; never below zero if no training reading was."""
        standard = self.model(to_device(batch, self.model.nodes.device)).cpu().numpy()
        return np.maximum(standard * self.routine.scale + self.routine.centre, self.routine.floor)

    @torch.no_grad()
    def response(self) -> pd.DataFrame:
        """Each layer's `gain` by `spatial` and `temporal` frequency, from 0 to 2; the mean over training windows."""
        calendar = torch.from_numpy(self.routine.features(self.series.index[: len(self.routine.values)]))
        windows = calendar.unfold(0, self.settings.window, 1).mT
        windows = windows[np.random.default_rng(0).permutation(len(windows))[:RESPONSE_WINDOWS]]
        theta = self.model.coefficients(windows.to(self.model.nodes.device), self.model.nodes).mean(-1).cpu()
        frequencies = np.linspace(0, 2, RESPONSE_POINTS).round(6)
        temporal, spatial = (bernstein(torch.from_numpy(frequencies), terms - 1) for terms in theta.shape[1:])
        index = pd.MultiIndex.from_product(
            [range(1, len(theta) + 1), frequencies, frequencies], names=["layer", "temporal", "spatial"]
        )
        return pd.DataFrame({"gain": (temporal @ theta.double() @ spatial.T).ravel().numpy()}, index).reset_index()

    def _read(self, source: Grid, given: dict[str, Any]) -> pd.DataFrame:
        """A new series with the nodes, the step and the clock of the one trained on."""
        if refused := sorted(given.keys() - set(keys_of(SeriesSettings))):
            raise InputError(
                f"{refused[0]} cannot be changed when forecasting. These can: {', '.join(keys_of(SeriesSettings))}."
            )
        step, trained = step_of(self.series.index), self.series.index
        implied = {"start": None, "step": step_text(step) if step and given.get("start") else None}
        series = read_series(source, traffic_settings(asdict(self.settings) | implied | given), MOST_NODES)
        if len(lacking := self.series.columns.difference(series.columns)):
            raise InputError(
                f"The series lacks {len(lacking):,} of the model's nodes, such as {lacking[0]!r}. "
                "Add them, with empty readings if there are none."
            )
        if len(series) < self.settings.window:
            raise InputError(f"The series has {len(series)} steps. Give at least the last {self.settings.window}.")
        if step is None:
            return series[self.series.columns]
        if (own_step := step_of(series.index)) is None:
            raise InputError("The model needs to know the time, and the series has none. Add --start.")
        if own_step != step:
            raise InputError(f"The series has a step of {step_text(own_step)}. Resample it to {step_text(step)}.")
        if series.index.tz and not trained.tz and not (given.get("timezone") or self.settings.timezone):
            raise InputError("The model was trained on local times, and these have a UTC offset. Set timezone.")
        if series.index.tz and trained.tz:
            series.index = regular(series.index[0].tz_convert(trained.tz), step, len(series))
        return series[self.series.columns]

    def save(self, folder: Path) -> None:
        index, step = self.series.index, step_of(self.series.index)
        content = {
            "settings": asdict(self.settings),
            "nodes": self.series.columns.tolist(),
            "start": index[0].isoformat() if step else None,
            "zone": getattr(index.tz, "key", None) if step else None,
            "step": step,
            "values": torch.tensor(self.series.to_numpy()),
            "weights": torch.tensor(self.weights),
            "model": {name: value.cpu() for name, value in self.model.state_dict().items()},
            "metrics": self.metrics,
            "history": self.history,
        }
        FORECASTER.save(folder, self.fingerprint, content)


def load(folder: str | os.PathLike[str]) -> Forecaster:
    """The forecaster that training left in a folder, on the CPU."""
    with FORECASTER.opening(folder) as content:
        settings = traffic_settings(content["settings"])
        model = STSGNN(content["weights"], settings).eval()
        model.load_state_dict(content["model"])
        first = pd.Timestamp(content["start"]) if content["step"] else 0
        first = pd.Timestamp(first).tz_convert(content["zone"]) if content["zone"] else first
        index = regular(first, content["step"], len(content["values"]))
        series = pd.DataFrame(content["values"].numpy(), index, pd.Index(content["nodes"], name="node"))
        saved = (content[key] for key in ("fingerprint", "metrics", "history"))
        return Forecaster(settings, series, content["weights"].numpy(), model, *saved)
