"""Shortest routes between roads, and filling the gaps of trips with routes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from ace.core.arrays import ragged_range
from ace.roads.network import Network
from ace.roads.trips import Trips

# A gap's corridor holds the routes that cost at most this many times the least, plus this many typical roads.
STRETCH, SLACK_ROADS = 1.5, 3
FIRST_REACH_ROADS = 10
MOST_CELLS = 1_000_000  # of a (gaps, roads) table

Routes = tuple[np.ndarray, np.ndarray]
"""For several gaps: how many roads lie strictly between the two ends of each, and those roads end to end."""


class Router:
    """Searches a network in which entering a road has a cost. A search goes only as far as its gap needs."""

    def __init__(self, network: Network, costs: np.ndarray) -> None:
        self.network, self.costs, self.typical = network, costs, float(costs.mean())
        self.onward = graph_of(network.links, costs[network.links[:, 1]], len(network))
        self.backward = self.onward.T.tocsr()
        self.gaps_at_once = max(MOST_CELLS // len(network), 1)

    def horizon(self, least: np.ndarray) -> np.ndarray:
        return STRETCH * least + SLACK_ROADS * self.typical

    def _search(
        self, starts: np.ndarray, goals: np.ndarray, reach: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """(gaps, roads) the least cost to the goal and the next road towards it, as far as `reach(least cost)`."""
        costs, following = (np.empty((len(starts), len(self.network)), kind) for kind in (np.float32, np.int32))
        pending, limit = np.arange(len(starts)), FIRST_REACH_ROADS * self.typical
        while len(pending):
            found = dijkstra(self.backward, indices=goals[pending], limit=limit, return_predecessors=True)
            costs[pending], following[pending] = found
            needed = reach(found[0][np.arange(len(pending)), starts[pending]])
            # A search that stopped well short of its limit has found all that there is.
            open_ended = (np.where(np.isfinite(found[0]), found[0], 0).max(axis=1) + self.costs.max()) > limit
            further = (needed > limit) & open_ended
            pending, limit = pending[further], min(2 * limit, needed[further].max(initial=0))
        return costs, following

    def remaining(self, starts: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """(gaps, roads) the least cost from each road to the goal; infinite beyond the gap's horizon."""
        costs = self._search(starts, goals, self.horizon)[0]
        least = costs[np.arange(len(starts)), starts]
        costs[costs > np.where(np.isfinite(least), self.horizon(least), -1)[:, None]] = np.inf
        return costs

    def corridor(self, starts: np.ndarray, remaining: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gap and the road, for every road on a route within its gap's horizon."""
        horizon = self.horizon(np.nan_to_num(remaining[np.arange(len(starts)), starts], posinf=0))
        spent = dijkstra(self.onward, indices=starts, limit=horizon.max(initial=0))
        gap, road = np.nonzero(spent + remaining <= horizon[:, None])
        return gap, road

    def shortest(self, starts: np.ndarray, goals: np.ndarray) -> Routes:
        ends, gap_of = np.unique(np.column_stack([goals, starts]), axis=0, return_inverse=True)
        found = [(np.empty(0, int), np.empty(0, int))]
        for first in range(0, len(ends), self.gaps_at_once):
            goal, start = ends[first : first + self.gaps_at_once].T
            found.append(_follow(self._search(start, goal, lambda least: least)[1], start))
        counts, roads = map(np.concatenate, zip(*found, strict=True))
        gap, position = ragged_range(counts[gap_of])
        return counts[gap_of], roads[(np.cumsum(counts) - counts)[gap_of][gap] + position]


def graph_of(links: np.ndarray, costs: np.ndarray, nodes: int) -> csr_array:
    return csr_array((costs.astype(np.float64), tuple(links.T.astype(np.int32))), shape=(nodes, nodes))


def cheapest_routes(
    network: Network, gap: np.ndarray, links: np.ndarray, costs: np.ndarray, starts: np.ndarray, goals: np.ndarray
) -> Routes:
    """Each gap's cheapest route over its own links, with their own costs. A gap that has none stays empty."""
    # Every gap has its own copy of the roads, so one search serves them all. It runs from the goals.
    offsets = np.arange(len(starts)) * len(network)
    graph = graph_of(offsets[gap, None] + network.links[links, ::-1], costs, len(starts) * len(network))
    following = dijkstra(graph, indices=offsets + goals, min_only=True, return_predecessors=True)[1]
    return _follow(following.reshape(len(starts), -1) - offsets[:, None], starts)


def _follow(following: np.ndarray, starts: np.ndarray) -> Routes:
    """`following` is (gaps, roads): the next road towards the goal, or below 0 at the goal and off every route."""
    gap, road = np.arange(len(starts)), following[np.arange(len(starts)), starts]
    steps = [(gap[:0], road[:0])]
    while (between := (road >= 0) & (following[gap, road.clip(min=0)] >= 0)).any():
        gap, road = gap[between], road[between]
        steps.append((gap, road))
        road = following[gap, road]
    gaps, roads = map(np.concatenate, zip(*steps, strict=True))
    return np.bincount(gaps, minlength=len(starts)), roads[np.argsort(gaps, kind="stable")]


def fill(trips: Trips, gaps: np.ndarray, routes: Routes, lengths: np.ndarray) -> Trips:
    """The trips with a route put after each of the visits `gaps`. Time is shared out by length."""
    added = np.zeros(len(trips.roads), int)
    added[gaps] = routes[0]
    before, position = ragged_range(added + 1)
    roads = trips.roads[before]
    roads[position > 0] = routes[1]
    along = np.cumsum(lengths[roads]) - lengths[roads]
    share = (along - along[position == 0][before]) / np.bincount(before, lengths[roads])[before]
    return replace(
        trips,
        counts=np.bincount(trips.trip_of[before], minlength=len(trips)),
        roads=roads,
        seconds=trips.seconds[before] + np.where(position > 0, share * trips.durations[before], 0),
        observed=trips.observed[before] & (position == 0),
    )


def connect(trips: Trips, network: Network) -> Trips:
    """The trips with the shortest route between any two visits that are not linked, where there is one."""
    gaps = np.flatnonzero(trips.goes_on & (trips.links(network) < 0))
    routes = Router(network, network.sizes).shortest(trips.roads[gaps], trips.roads[gaps + 1])
    return fill(trips, gaps, routes, network.sizes)
