from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from ace import traffic
from ace.series.series import read_series
from ace.traffic.homophily import homophily
from ace.traffic.settings import TrafficSettings
from ace.traffic.similarity import dtw_distances, nearest_graph


def slow_dtw(a, b, reach):
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0
    for i in range(len(a)):
        for j in range(max(0, i - reach), min(len(b), i + reach + 1)):
            cost[i + 1, j + 1] = (a[i] - b[j]) ** 2 + min(cost[i, j], cost[i + 1, j], cost[i, j + 1])
    return cost[-1, -1] ** 0.5


def test_dtw_is_between_mean_days(speeds):
    series = read_series(speeds.assign(dead=np.nan))
    distances, days = dtw_distances(series, TrafficSettings()), speeds.groupby(speeds.index.hour).mean().to_numpy().T
    for i, j in combinations(range(6), 2):
        assert distances[i, j] == distances[j, i] == pytest.approx(slow_dtw(days[i], days[j], 1), rel=1e-4)
    assert not nearest_graph(distances, 8)[-1].any()


def test_each_node_is_linked_to_its_nearest():
    position = np.array([0.0, 1, 3, 10, 11])
    distances = np.abs(position[:, None] - position) + np.diag([np.inf] * 5)
    assert np.argwhere(np.triu(nearest_graph(distances, 1))).tolist() == [[0, 1], [1, 2], [3, 4]]


def test_homophily_equals_counting_one_by_one(monkeypatch):
    monkeypatch.setattr("ace.traffic.homophily.READINGS_PER_BLOCK", 80)
    x = np.random.default_rng(0).choice([1, 2, 3, 4, np.nan], (40, 4))
    links, seen = [(0, 1), (1, 2), (0, 3)], {"intra": [], "inter": [], "continuity": []}
    for i, j in links:
        seen["intra"] += [x[t, i] - x[t, j] for t in range(40)]
        for t in range(39):
            seen["inter"] += [x[t, i] - x[t + 1, j], x[t, j] - x[t + 1, i]]
            if abs(x[t, i] - x[t, j]) <= 1:
                seen["continuity"].append(x[t + 1, i] - x[t + 1, j])
    expected = {name: np.mean([abs(d) <= 1 for d in values if not np.isnan(d)]) for name, values in seen.items()}
    assert homophily(x, np.array(links), 1) == pytest.approx(expected)


def test_sub_graphs_are_equal_in_size_and_find_what_is_planted():
    rng, times = np.random.default_rng(0), pd.date_range("2025-05-05", periods=96, freq="1h")
    noise = np.repeat([0.1, 1, 5], 8)
    series = pd.DataFrame(np.tile([0, 0, 0, 0, 40, 40, 40, 40], 3) + noise * rng.normal(size=(96, 24)), times)
    analysis = traffic.analyse(series, np.eye(24, k=1), tolerance=1)
    table = analysis.homophily.set_index("graph")
    assert table.loc[list(analysis.subgraphs), ["nodes", "links"]].to_numpy().tolist() == [[8, 14]] * 3
    assert set(analysis.subgraphs["smooth"].astype(int).to_numpy().flat) == set(range(8))
    assert set(analysis.subgraphs["fluctuating"].astype(int).to_numpy().flat) == set(range(16, 24))
    assert table.intra["smooth"] == pytest.approx(12 / 14)
    assert table.intra["dissimilar"] < table.intra["fluctuating"] < 0.2
    assert table.continuity["fluctuating"] < 0.3 < table.continuity["smooth"]


def test_the_response_of_v_olp_is_known(speeds, road, quick):
    response = traffic.train(speeds, road, variant="V-OLP", **quick).response()
    expected = (1 - response.spatial / 2) ** 11 * (1 - response.temporal / 2) ** 6
    np.testing.assert_allclose(response.gain, expected, atol=1e-9)
