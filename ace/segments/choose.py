"""Searching the grid of settings, and the rule that picks one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.progress import Progress, silent
from ace.segments.cluster import Hierarchy, Setting, settings_grid
from ace.segments.merge import join_clusters, place_outliers
from ace.segments.reduce import Reducer
from ace.segments.settings import SegmentSettings
from ace.segments.stability import Resample, draw_rows, jaccard_stability
from ace.segments.variance import share_explained

if TYPE_CHECKING:
    from ace.segments.dbcv import Validity

STABILITY_WORTH = 0.1
OUTLIER_COST = 0.01


class Candidate(NamedTuple):
    clusters: np.ndarray  # HDBSCAN's own labels, -1 for an outlier
    segments: np.ndarray  # after outliers are placed and clusters joined
    worth: float  # what the segments earn, less their cost


@dataclass(frozen=True, eq=False)
class Choice:
    grid: pd.DataFrame  # one row a setting; `chosen` marks the pick
    members: np.ndarray  # each person's segment, -1 for HDBSCAN's outliers
    resamples: list[Resample]  # under the chosen setting
    picture: np.ndarray  # (people, 2) a layout for plots
    tree: np.ndarray  # the chosen setting's condensed tree


def choose_clustering(
    unit: np.ndarray, people: int, settings: SegmentSettings, seed: int, progress: Progress = silent
) -> Choice:
    """Score every setting on `unit`, a sample of `people`, and pick the most useful.

    Top DBCV alone picks two clusters. Usefulness is the segments' worth, as `join_clusters` gives it,
    with a small reward for stability and a small charge for outliers.
    """
    from ace.segments.dbcv import Validity

    grid, rng = settings_grid(people, settings), np.random.default_rng(seed)
    steps = settings.resamples + 3
    progress("Finding segments", 0, steps)
    reducer = Reducer(unit, settings, seed)
    hierarchy = Hierarchy(reducer.layout(settings.umap_dimensions))
    candidates = [_candidate(unit, hierarchy.labels(setting), settings) for setting in grid]
    progress("Finding segments", 1, steps)

    resamples: dict[Setting, list[Resample]] = {setting: [] for setting in grid}
    for done in range(settings.resamples):
        rows = draw_rows(len(unit), rng)
        sample = unit[rows]
        again = Hierarchy(Reducer(sample, settings, int(rng.integers(2**31))).layout(settings.umap_dimensions))
        for setting in grid:
            resamples[setting].append(Resample(rows, _candidate(sample, again.labels(setting), settings).segments))
        progress("Finding segments", done + 2, steps)

    validity = Validity(hierarchy.layout)
    table = pd.DataFrame(
        dict(zip(("min_cluster_size", "min_samples"), setting.sizes(people), strict=True))
        | {"selection": setting.selection}
        | _scores(unit, candidate, validity, resamples[setting])
        for setting, candidate in zip(grid, candidates, strict=True)
    )
    best = _most_useful(table, settings.segments)
    progress("Finding segments", steps - 1, steps)
    picture = reducer.layout(2)
    progress("Finding segments", steps, steps)
    clusters, segments, _ = candidates[best]
    return Choice(
        grid=table.assign(chosen=table.index == best),
        members=np.where(clusters < 0, -1, segments),
        resamples=resamples[grid[best]],
        picture=picture,
        tree=hierarchy.condensed_tree(grid[best]),
    )


def _candidate(unit: np.ndarray, clusters: np.ndarray, settings: SegmentSettings) -> Candidate:
    placed = place_outliers(unit, clusters)
    segment, worth = join_clusters(unit, placed, settings.segment_cost, settings.segments)
    return Candidate(clusters, segment[placed], worth)


def _scores(
    unit: np.ndarray, candidate: Candidate, validity: "Validity", resamples: list[Resample]
) -> dict[str, float]:
    clusters, segments, worth = candidate
    sizes, outliers = np.bincount(segments), float(np.mean(clusters < 0))
    stability = np.average(jaccard_stability(segments, resamples), weights=sizes) if len(sizes) > 1 else np.nan
    return {
        "clusters": clusters.max() + 1,
        "outlier_share": outliers,
        "dbcv": validity.score(clusters),
        "segments": len(sizes),
        "variance_explained": share_explained(unit, segments),
        "stability": stability,
        "usefulness": worth + STABILITY_WORTH * np.nan_to_num(stability) - OUTLIER_COST * outliers,
    }


def _most_useful(table: pd.DataFrame, count: int | None) -> int:
    eligible = table[table.segments == count] if count else table
    if eligible.empty:
        raise InputError(
            f"{count} segments were asked for, but no setting finds more than {table.clusters.max()} clusters. "
            f"Ask for fewer, or set min_cluster_size below {table.min_cluster_size.min()}."
        )
    return int(eligible.usefulness.idxmax())
