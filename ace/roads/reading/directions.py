"""Two-way streets that are drawn once: a road for each direction, and the one that each visit took."""

from dataclasses import replace

import numpy as np

from ace.core.arrays import ragged_range
from ace.roads.network import Network
from ace.roads.trips import Trips

# A hop along a link is free. Distance only breaks ties, and a road that is repeated is rather not a U-turn.
GAP_COST, U_TURN_COST, COST_PER_DEGREE = 1.0, 0.5, 1e-3


def with_reversed_copies(network: Network, road: np.ndarray, against: np.ndarray) -> Network:
    """The drawn roads numbered in `road`, turned round where `against`. The links are already between these."""
    lengths = None if network.lengths is None else network.lengths[road]
    vertices, counts = network.vertices, network.vertex_counts
    if vertices is not None and counts is not None:
        first, counts = (np.cumsum(counts) - counts)[road], counts[road]
        way, rank = ragged_range(counts)
        vertices = vertices[first[way] + np.where(against[way], counts[way] - 1 - rank, rank)]
    network = replace(network, lengths=lengths, vertices=vertices, vertex_counts=counts)
    return replace(network, ids=network.ids[road], features=network.features[road], originals=road[len(network) :])


def with_directions(trips: Trips, network: Network) -> Trips:
    """The directions that link most hops, then leave the shortest gaps, then are as drawn (Viterbi's algorithm)."""
    if network.originals is None:
        return trips
    ways = np.arange(len(network.drawn_ids)).repeat(2).reshape(-1, 2)
    ways[network.originals, 1] = np.arange(len(ways), len(network))
    starts, ends = _end_points(network)
    # With the longest first, the trips that reach a position are the first so many.
    order = np.argsort(-trips.counts)
    first, reaching = trips.first[order], np.searchsorted(-trips.counts[order], -np.arange(trips.counts.max()))
    costs, came_from = np.zeros((len(trips), 2)), np.zeros((len(trips.roads), 2), dtype=np.int8)
    for position, count in enumerate(reaching[1:], 1):
        visits = first[:count] + position
        before, after = ways[trips.roads[visits - 1], :, None], ways[trips.roads[visits], None, :]
        gap = GAP_COST + COST_PER_DEGREE * np.abs(ends[before] - starts[after])
        hop = np.where(network.link_between(before, after) < 0, gap, 0)
        hop = np.where(before[:, :1] == after[..., :1], U_TURN_COST * (before != after), hop)
        through = costs[:count, :, None] + hop
        came_from[visits], costs[:count] = through.argmin(axis=1), through.min(axis=1)
    taken, roads = costs.argmin(axis=1), trips.roads.copy()
    for position, count in reversed(list(enumerate(reaching))):
        visits = first[:count] + position
        roads[visits] = ways[roads[visits], taken[:count]]
        taken[:count] = came_from[visits, taken[:count]]
    return replace(trips, roads=roads)


def _end_points(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Where each road starts and ends, as complex numbers in degrees of latitude; zero without geometry."""
    if network.vertices is None or network.vertex_counts is None:
        return np.zeros(len(network)), np.zeros(len(network))
    points = network.vertices @ (np.cos(np.radians(network.vertices[:, 1].mean())), 1j)
    past = np.cumsum(network.vertex_counts)
    return points[past - network.vertex_counts], points[past - 1]
