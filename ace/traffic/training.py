"""From a series and a graph to a folder with a forecaster and its test errors."""

import logging
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.files import write_csv, write_json
from ace.core.reporting.style import save_figure
from ace.core.terminal import progress_bars
from ace.core.validation import keys_of
from ace.places.digest import digest
from ace.series.graphs import nodes_kept, read_graph
from ace.series.grids import Grid
from ace.series.series import read_series
from ace.series.settings import GraphSettings, SeriesSettings
from ace.series.timeline import step_of, step_text
from ace.traffic.figures import error_figure, response_figure
from ace.traffic.fitting import fit
from ace.traffic.forecaster import FORECASTER, Forecaster, load
from ace.traffic.settings import MOST_NODES, TrafficSettings, traffic_settings
from ace.traffic.similarity import dtw_distances, nearest_graph
from ace.traffic.windows import part_ends, split_origins

log = logging.getLogger(__name__)

OUTPUTS = ("metrics.json", "training_history.csv", "errors.png", "response.png")


def train(
    series: Grid,
    graph: Grid | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    force: bool = False,
    **settings: Any,
) -> Forecaster:
    """Train and score a forecaster, as `ace traffic train` does. Without `out`, nothing is written."""
    checked = traffic_settings(settings)
    return train_on(*read_inputs(series, graph, checked), checked, out, force)


def read_inputs(source: Grid, graph: Grid | None, settings: TrafficSettings) -> tuple[pd.DataFrame, np.ndarray | None]:
    if graph is None and settings.variant != "v-ss":
        raise InputError("No graph was given. Add --graph, or use --variant v-ss, which makes one from the series.")
    series = read_series(source, settings, MOST_NODES)
    if graph is None:
        return series, None
    weights = read_graph(graph, series.columns.tolist(), settings, "Check it, or use --variant v-ss, which needs none.")
    kept = nodes_kept(weights, settings)
    return series.loc[:, kept], weights[np.ix_(kept, kept)]


def train_on(
    series: pd.DataFrame,
    weights: np.ndarray | None,
    settings: TrafficSettings,
    out: str | os.PathLike[str] | None,
    force: bool,
) -> Forecaster:
    """The same inputs resume an unfinished run and return a finished one. An old model stays until the new is done."""
    split_origins(series, settings)
    if weights is None or settings.variant == "v-ss":
        training = series.iloc[: part_ends(len(series), settings)[0]]
        weights = nearest_graph(dtw_distances(training, settings), settings.neighbours)
    _describe(series, weights)
    fingerprint = _fingerprint(series, weights, settings)
    if out is None:
        with progress_bars() as progress:
            return fit(series, weights, settings, fingerprint, None, progress)
    with FORECASTER.training(out, fingerprint, OUTPUTS, force) as run:
        if run.finished:
            forecaster = load(run.folder)
        else:
            with progress_bars() as progress:
                forecaster = fit(series, weights, settings, fingerprint, run.checkpoint(), progress)
            forecaster.save(run.folder)
        _write_results(forecaster, run.folder)
    return forecaster


def _describe(series: pd.DataFrame, weights: np.ndarray) -> None:
    step, index = step_of(series.index), series.index
    when = f"of {step_text(step)}, from {index[0]} to {index[-1]}" if step else "with no times"
    log.info("Series: %s steps %s; %s gaps.", f"{len(series):,}", when, f"{series.isna().mean(axis=None):.1%}")
    alone, links = int((~weights.any(axis=1)).sum()), np.count_nonzero(weights) // 2
    log.info(
        "Graph:  %s nodes and %s links%s.", f"{len(weights):,}", f"{links:,}", f"; {alone:,} unlinked" * (alone > 0)
    )
    if not step:
        log.warning("Without times the model cannot learn the daily pattern. Add --start and --step if you know them.")


def _fingerprint(series: pd.DataFrame, weights: np.ndarray, settings: TrafficSettings) -> str:
    """Of the content, so that a file saved another way is the same input."""
    inert = (*keys_of(SeriesSettings, GraphSettings), "device")
    learning = {key: value for key, value in asdict(settings).items() if key not in inert}
    times = (str(series.index[0]), str(series.index[-1]))
    return digest(series.fillna(np.inf).to_numpy(), series.columns.tolist(), times, weights, learning)


def _write_results(forecaster: Forecaster, folder: Path) -> None:
    metrics, history, errors, response = (folder / name for name in OUTPUTS)
    write_json(metrics, forecaster.metrics)
    write_csv(history, pd.DataFrame(forecaster.history))
    save_figure(error_figure(forecaster.scores(), step_of(forecaster.series.index)), errors)
    save_figure(response_figure(forecaster.response()), response)
