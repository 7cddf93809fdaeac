"""From a series and a graph to a folder with a forecaster and its test errors."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from ace.core.errors import InputError
from ace.core.files import write_csv, write_json
from ace.core.reporting.style import save_figure
from ace.core.terminal import progress_bars
from ace.core.validation import keys_of
from ace.places.digest import digest
from ace.traffic.figures import error_figure, response_figure
from ace.traffic.fitting import fit
from ace.traffic.forecaster import MODEL_FILE, Forecaster, load
from ace.traffic.graphs import read_graph
from ace.traffic.grids import Grid
from ace.traffic.series import read_series
from ace.traffic.settings import GraphSettings, SeriesSettings, TrafficSettings, traffic_settings
from ace.traffic.similarity import dtw_distances, nearest_graph
from ace.traffic.timeline import step_of, step_text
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
    series = read_series(source, settings)
    weights = None if graph is None else read_graph(graph, series.columns.tolist(), settings)
    if weights is not None and settings.drop_unlinked and (linked := weights.any(axis=1)).any():
        return series.loc[:, linked], weights[np.ix_(linked, linked)]
    return series, weights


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
    folder = Path(out).expanduser()
    with _holding(folder):
        checkpoint = folder / f"checkpoint-{fingerprint}.pt"
        forecaster = None if force else _finished(folder, fingerprint)
        if forecaster is None:
            if checkpoint.exists():
                log.info("Resuming from the last finished epoch.")
            with progress_bars() as progress:
                forecaster = fit(series, weights, settings, fingerprint, checkpoint, progress)
            forecaster.save(folder)
            for leftover in folder.glob(f"checkpoint-{'[0-9a-f]' * len(fingerprint)}.pt"):
                leftover.unlink()
        _write_results(forecaster, folder)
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


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder for the forecaster.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield
    except Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it, or choose another folder.") from None


def _finished(folder: Path, fingerprint: str) -> Forecaster | None:
    """The folder's forecaster if it is of these inputs; None if nothing there would be replaced."""
    if not (folder / MODEL_FILE).exists():
        if taken := [name for name in OUTPUTS if (folder / name).exists()]:
            raise InputError(f"{folder} already has {taken[0]}. Choose another --out, or add --force to replace it.")
        return None
    forecaster = load(folder)
    if forecaster.fingerprint != fingerprint:
        raise InputError(
            f"{folder} has a forecaster of other data or settings. Choose another --out, or add --force to replace it."
        )
    log.info("%s already holds this forecaster.", folder)
    return forecaster


def _write_results(forecaster: Forecaster, folder: Path) -> None:
    metrics, history, errors, response = (folder / name for name in OUTPUTS)
    write_json(metrics, forecaster.metrics)
    write_csv(history, pd.DataFrame(forecaster.history))
    save_figure(error_figure(forecaster.scores(), step_of(forecaster.series.index)), errors)
    save_figure(response_figure(forecaster.response()), response)
