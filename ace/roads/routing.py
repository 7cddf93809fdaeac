"""Shortest routes between roads, and filling the gaps of trips with routes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from ace.core.arrays import ragged_range
from ace.roads.network import Network
from ace.roads.trips import Trips

# A gap's corridor holds the routes that cost at most this many times the least, plus this many typical roads.
STRETCH, SLACK_ROADS = 1.5, 3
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

    def _search(
        self, graph: csr_array, sources: np.ndarray, targets: np.ndarray, wide: bool, ahead: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(gaps, roads) the least cost and the road before, as far as the target or, if `wide`, the gap's horizon."""
        from ace.roads.dijkstra import THREADS, search

        costs, before = (np.empty((len(sources), len(self.network)), kind) for kind in (np.float32, np.int32))
        arrays, unknown = (graph.indptr, graph.indices, graph.data), np.zeros(len(self.network), np.float32)
        reach = (STRETCH, SLACK_ROADS * self.typical) if wide else (1.0, 0.0)

        def search_some(first: int) -> None:
            for gap in range(first, len(sources), THREADS):
                ends, guide = (int(sources[gap]), int(targets[gap])), unknown if ahead is None else ahead[gap]
                search(arrays, *ends, *reach, guide, costs[gap], before[gap])

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(search_some, range(THREADS)))
        return costs, before

    def remaining(self, starts: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """(gaps, roads) the least cost from each road to the goal; infinite beyond the gap's horizon."""
        return self._search(self.backward, goals, starts, wide=True)[0]

    def corridor(self, starts: np.ndarray, goals: np.ndarray, remaining: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gap and the road, for every road on a route within its gap's horizon."""
        spent = self._search(self.onward, starts, goals, wide=True, ahead=remaining)[0]
        return np.divmod(np.flatnonzero(spent < np.inf), len(self.network))

    def shortest(self, starts: np.ndarray, goals: np.ndarray) -> Routes:
        ends, gap_of = np.unique(np.column_stack([goals, starts]), axis=0, return_inverse=True)
        found = [(np.empty(0, int), np.empty(0, int))]
        for first in range(0, len(ends), self.gaps_at_once):
            goal, start = ends[first : first + self.gaps_at_once].T
            found.append(_follow(self._search(self.backward, goal, start, wide=False)[1], start))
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
