"""What a series looks like on its graph: homophily, three sub-graphs, and a forecaster's filters."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.files import write_csv
from ace.core.reporting.spreadsheet import write_spreadsheet
from ace.core.reporting.style import save_figure
from ace.series.grids import Grid
from ace.traffic.figures import homophily_figure, pairs_figure, response_figure
from ace.traffic.forecaster import Forecaster
from ace.traffic.homophily import homophily
from ace.traffic.settings import traffic_settings
from ace.traffic.similarity import FEWEST_FOR_SUBGRAPHS, dtw_distances, subgraphs
from ace.traffic.training import read_inputs

log = logging.getLogger(__name__)

TOLERANCE_SHARE = 0.25  # of the readings' standard deviation
RANDOM_PAIRS = 2000
MOST_LINKS = 20_000
STEPS_DRAWN = 600


@dataclass(frozen=True, eq=False)
class Analysis:
    tolerance: float
    homophily: pd.DataFrame  # graph, nodes, links, intra, inter, continuity
    subgraphs: dict[str, pd.DataFrame]  # from, to
    response: pd.DataFrame | None


def analyse(
    source: Grid | Forecaster,
    graph: Grid | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    tolerance: float | None = None,
    **settings: Any,
) -> Analysis:
    """Of a series and its graph, or of a forecaster, which holds both. Readings within `tolerance` are similar."""
    if tolerance is not None and not 0 <= tolerance < np.inf:
        raise InputError(f"tolerance is {tolerance}. Give 0 or more, in the series' units.")
    if not isinstance(source, Forecaster):
        checked, response = traffic_settings(settings), None
        series, weights = read_inputs(source, graph, checked)
    elif graph is None and not settings:
        series, weights, checked, response = source.series, source.weights, source.settings, source.response()
    else:
        raise InputError("A forecaster has its own graph and settings. To use others, analyse the series itself.")
    values, nodes = series.to_numpy(), series.columns.to_numpy()
    if min(values.shape) < 2:
        raise InputError("Homophily compares nodes and steps, so the series needs at least two of each.")
    if tolerance is None:
        tolerance = TOLERANCE_SHARE * float(np.nanstd(values, dtype=np.float64))
    found = subgraphs(series, dtw_distances(series, checked), checked.seed)
    if not found:
        log.info("Sub-graphs need %d nodes whose readings vary, so there are none.", FEWEST_FOR_SUBGRAPHS)
    rng = np.random.default_rng(checked.seed)
    graphs = {} if weights is None else {"whole_graph": np.argwhere(np.triu(weights))}
    graphs |= {"random_pairs": _random_pairs(len(nodes), rng)} | found
    rows = [
        {"graph": name, "nodes": len(np.unique(links)), "links": len(links)}
        | homophily(values, rng.permutation(links)[:MOST_LINKS], tolerance)
        for name, links in graphs.items()
    ]
    named = {name: pd.DataFrame(nodes[links], columns=["from", "to"]) for name, links in found.items()}
    analysis = Analysis(tolerance, pd.DataFrame(rows), named, response)
    if out is not None:
        # Single zones' counts of people are not for showing.
        _write(analysis, series if checked.min_cell_size == 1 else None, Path(out).expanduser())
    return analysis


def _random_pairs(nodes: int, rng: np.random.Generator) -> np.ndarray:
    """What homophily would be if links meant nothing."""
    pairs = np.column_stack(np.triu_indices(nodes, 1))
    return rng.choice(pairs, min(len(pairs), RANDOM_PAIRS), replace=False)


def _write(analysis: Analysis, series: pd.DataFrame | None, folder: Path) -> None:
    write_spreadsheet(folder / "homophily.csv", analysis.homophily.assign(tolerance=analysis.tolerance))
    save_figure(homophily_figure(analysis.homophily, analysis.tolerance), folder / "homophily.png")
    for name, links in analysis.subgraphs.items():
        write_csv(folder / f"subgraph_{name}.csv", links)
    if analysis.subgraphs and series is not None:
        save_figure(pairs_figure(series.iloc[:STEPS_DRAWN], analysis.subgraphs), folder / "subgraphs.png")
    if analysis.response is not None:
        write_spreadsheet(folder / "response.csv", analysis.response)
        save_figure(response_figure(analysis.response), folder / "response.png")
