"""What survives the mapping, over the roads that have a token. A measure with nothing to count is None."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ace.core.geo import METRES_PER_DEGREE
from ace.roads.network import Network
from ace.roads.vocabulary.grid import NO_TOKEN, Vocabulary, road_vertices

PAIRS = 20_000
LINK_GAP_METRES = 100
FAR_OFF_FACTOR = 5


def proximity(vocabulary: Vocabulary) -> dict[str, Any]:
    """Whether cells are as far apart as their roads, and whether a road's nearest neighbour stays beside it."""
    mapped = vocabulary.tokens != NO_TOKEN
    # The two directions of a street have one centroid, and would be each other's neighbour at no cost.
    points, first = np.unique(vocabulary.centroids[mapped].round(9), axis=0, return_index=True)
    if len(points) < 3:
        return {"distance_rank_correlation": None, "nearest_neighbour_adjacent_percent": None}
    cells, scale = vocabulary.cells(vocabulary.tokens[mapped][first]), _metres_per_degree(points)
    ground = points * scale
    one, other = np.random.default_rng(0).integers(len(points), size=(2, PAIRS))
    offsets = {"ground": ground[one] - ground[other], "grid": (cells[one] - cells[other]) * scale}
    distances = pd.DataFrame({name: np.hypot(*offset[one != other].T) for name, offset in offsets.items()})
    nearest = KDTree(ground).query(ground, k=[2])[1][:, 0]
    return {
        "distance_rank_correlation": float(distances.corr("spearman").fillna(0).iloc[0, 1]),
        "nearest_neighbour_adjacent_percent": _percent(np.abs(cells - cells[nearest]).max(axis=1) <= 1),
    }


def connectivity(network: Network, vocabulary: Vocabulary) -> dict[str, Any]:
    """How many cells a link spans, as a king moves, and how many links join roads that cannot meet."""
    origin, destination = _mapped_links(network, vocabulary).T
    cells, centroids = vocabulary.cells(vocabulary.tokens), vocabulary.centroids
    steps = np.abs(cells[origin] - cells[destination]).max(axis=1)
    # Long roads span many cells and are sound. Roads that meet are no further apart than their two radii.
    radii, scale = _reach(network, vocabulary, centroids), _metres_per_degree(centroids[origin])
    gaps = np.hypot(*((centroids[origin] - centroids[destination]) * scale).T) - radii[origin] - radii[destination]
    quantiles = {"median": 0.5, "p95": 0.95, "max": 1}
    return {
        "links": len(steps),
        "same_cell_percent": _percent(steps == 0),
        "same_or_adjacent_percent": _percent(steps <= 1),
        **{f"cell_steps_{name}": _quantile(steps, share) for name, share in quantiles.items()},
        "apart_percent": _percent(gaps > LINK_GAP_METRES),
    }


def successors(network: Network, vocabulary: Vocabulary) -> dict[str, Any]:
    """Of the roads with a choice of successors: at how many two share a token, and at how many all do."""
    links = network.links[vocabulary.tokens[network.links[:, 1]] != NO_TOKEN]
    choices = pd.Series(vocabulary.tokens[links[:, 1]]).groupby(links[:, 0]).agg(["size", "nunique"])
    roads, tokens = choices[choices["size"] > 1].to_numpy().T
    return {
        "branching_roads": len(roads),
        "shared_token_percent": _percent(tokens < roads),
        "single_token_percent": _percent(tokens == 1),
    }


def far_off_roads(network: Network, vocabulary: Vocabulary) -> np.ndarray:
    """The roads that reach several times further from the network's middle than 95% of its roads do."""
    mapped = np.flatnonzero(vocabulary.tokens != NO_TOKEN)
    if len(mapped) < 3:
        return mapped[:0]
    middle = np.broadcast_to(np.median(vocabulary.centroids[mapped], axis=0), vocabulary.centroids.shape)
    reach = _reach(network, vocabulary, middle)[mapped]
    usual = max(np.quantile(reach, 0.95, method="lower"), vocabulary.cell_degrees * METRES_PER_DEGREE)
    return mapped[reach > FAR_OFF_FACTOR * usual]


def _reach(network: Network, vocabulary: Vocabulary, centres: np.ndarray) -> np.ndarray:
    """(roads,) metres from each mapped road's given centre to its furthest vertex."""
    vertices, owner = road_vertices(network)
    kept = vocabulary.tokens[owner] != NO_TOKEN
    vertices, owner, reach = vertices[kept], owner[kept], np.zeros(len(network))
    np.maximum.at(reach, owner, np.hypot(*((vertices - centres[owner]) * _metres_per_degree(vertices)).T))
    return reach


def _mapped_links(network: Network, vocabulary: Vocabulary) -> np.ndarray:
    return network.links[(vocabulary.tokens[network.links] != NO_TOKEN).all(axis=1)]


def _metres_per_degree(points: np.ndarray) -> np.ndarray:
    """Of longitude and of latitude, in the middle of the points."""
    latitude = np.median(points[:, 1]) if len(points) else 0
    return METRES_PER_DEGREE * np.array([np.cos(np.radians(latitude)), 1])


def _percent(flags: np.ndarray) -> float | None:
    return 100 * float(flags.mean()) if len(flags) else None


def _quantile(steps: np.ndarray, share: float) -> int | None:
    return int(np.quantile(steps, share, method="higher")) if len(steps) else None
