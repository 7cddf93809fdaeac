from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from ace.roads.routing import Router, connect


@pytest.fixture(params=range(4))
def maze(request, network_of):
    """Mostly local links, so that routes are long, and some roads that cannot be reached."""
    rng = np.random.default_rng(request.param)
    origins = rng.integers(120, size=330)
    links = np.column_stack([origins, (origins + rng.choice([-3, -2, -1, 1, 2, 3], 330)) % 120])
    network = network_of(links, rng.uniform(1, 100, 120))
    graph = nx.DiGraph()
    graph.add_nodes_from(range(120))
    graph.add_weighted_edges_from((a, b, network.lengths[b]) for a, b in network.links.tolist())
    starts = rng.integers(120, size=60)
    return network, graph, starts, (starts + rng.integers(-25, 25, 60)) % 120


def test_shortest_routes_are_those_of_networkx(maze):
    network, graph, starts, goals = maze
    router = Router(network, network.lengths)
    router.gaps_at_once = 7
    counts, roads = router.shortest(starts, goals)
    assert counts.max() > 5
    for start, goal, route in zip(starts, goals, np.split(roads, np.cumsum(counts)), strict=False):
        expected = nx.dijkstra_path(graph, start, goal)[1:-1] if nx.has_path(graph, start, goal) else []
        assert route.tolist() == expected


def test_a_corridor_holds_the_roads_of_every_route_within_the_horizon(maze):
    network, graph, starts, goals = maze
    router, cost = Router(network, network.lengths), nx.floyd_warshall_numpy(graph)
    gap, road = router.corridor(starts, goals, router.remaining(starts, goals))
    for number, (start, goal) in enumerate(zip(starts, goals, strict=True)):
        through = cost[start] + cost[:, goal]
        expected = np.isfinite(through) & (through <= 1.5 * cost[start, goal] + 3 * network.lengths.mean())
        assert road[gap == number].tolist() == np.flatnonzero(expected).tolist()


def test_a_gap_is_filled_and_its_time_shared_by_length(network_of, trips_of):
    network = network_of(list(pairwise(range(5))), [100, 300, 100, 50, 50, 10])
    whole = connect(trips_of([0, 3, 4], [4, 5], seconds=[0, 50, 60, 70, 80]), network)
    assert whole.counts.tolist() == [5, 2]
    assert whole.roads.tolist() == [0, 1, 2, 3, 4, 4, 5]
    assert whole.seconds.tolist() == pytest.approx([0, 10, 40, 50, 60, 70, 80])
    assert whole.observed.tolist() == [True, False, False, True, True, True, True]
