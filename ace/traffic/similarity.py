"""Graphs from how alike the nodes' days look, by dynamic time warping (DTW)."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import minimum_spanning_tree

from ace.series.graphs import undirected
from ace.traffic.routine import MOST_SLOTS, Calendar, totals
from ace.traffic.settings import TrafficSettings

WARP_SHARE = 1 / 48  # of a day: half an hour
FEWEST_FOR_SUBGRAPHS = 12


def profiles(series: pd.DataFrame, settings: TrafficSettings) -> pd.DataFrame:
    """Each node's mean day. A series with no time of day is shortened to as many points instead."""
    calendar = Calendar.of(series.index, settings)
    slots = calendar.slots if calendar.slots > 1 else min(MOST_SLOTS, len(series))
    slot = calendar.slot if calendar.slots > 1 else np.arange(len(series)) * slots // len(series)
    total, count = totals(slot, series.to_numpy(), slots)
    means = pd.DataFrame(total / np.where(count, count, np.nan), columns=series.columns, dtype=float)
    return means.interpolate(limit_direction="both")


def dtw_distances(series: pd.DataFrame, settings: TrafficSettings) -> np.ndarray:
    """(nodes, nodes) between mean days; infinite from a node to itself, and for a node with no readings."""
    from dtaidistance import dtw

    days = profiles(series, settings).to_numpy().T
    read = np.isfinite(days).all(axis=1)
    window = 1 + max(1, round(WARP_SHARE * days.shape[1]))
    distances = np.full((len(days), len(days)), np.inf)
    # Pruning can discard the best path within a window.
    distances[np.ix_(read, read)] = dtw.distance_matrix(
        np.ascontiguousarray(days[read]), window=window, use_c=True, use_pruning=False
    )
    np.fill_diagonal(distances, np.inf)
    return distances


def nearest_graph(distances: np.ndarray, neighbours: int) -> np.ndarray:
    """The graph of V-SS: each node is linked to its nearest few."""
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :neighbours]
    weights = np.zeros(distances.shape)
    np.put_along_axis(weights, nearest, 1, axis=1)
    return undirected(weights * np.isfinite(distances))


def subgraphs(series: pd.DataFrame, distances: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Three sets of (links, 2), best first, each on a third of the nodes and with the same number of links.

    `smooth` and `fluctuating` link close pairs among the nodes that change least and most from step to step.
    `dissimilar` links pairs that are farther apart than most, at random. With few nodes there are none.
    """
    fluctuation = series.diff().abs().mean().where(series.std() > 0).to_numpy()
    ranked = np.argsort(fluctuation, kind="stable")[: np.isfinite(fluctuation).sum()]
    if len(ranked) < FEWEST_FOR_SUBGRAPHS:
        return {}
    size, rng = len(ranked) // 3, np.random.default_rng(seed)
    links = min(2 * size, size * (size - 1) // 4)
    chosen = {"smooth": ranked[:size], "fluctuating": ranked[-size:], "dissimilar": rng.permutation(ranked)[:size]}
    found = {}
    for name, nodes in chosen.items():
        cost = distances[np.ix_(nodes, nodes)]
        if name == "dissimilar":
            cost = (cost < np.median(cost[np.triu_indices(size, 1)])) + rng.random(cost.shape)
        found[name] = nodes[_cheapest_links(cost, links)]
    return found


def _cheapest_links(cost: np.ndarray, links: int) -> np.ndarray:
    """A spanning tree, so that no node is left out, and then the cheapest other pairs."""
    pairs = np.column_stack(np.triu_indices(len(cost), 1))
    pairs = pairs[np.argsort(cost[*pairs.T], kind="stable")]
    rank = np.zeros(cost.shape)
    rank[*pairs.T] = np.arange(1, len(pairs) + 1)
    in_tree = np.isin(rank[*pairs.T], minimum_spanning_tree(rank).data)
    return pairs[np.sort(np.argsort(~in_tree, kind="stable")[:links])]
