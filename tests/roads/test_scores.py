from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import label_ranking_average_precision_score, ndcg_score

from ace.roads.baselines import class_likeness, markov_ranks, overlap, road_sets
from ace.roads.scores import class_scores, hit_rates, ranking_scores, ranks_within
from ace.roads.tasks.recovery import kept_visits, route_scores


def paths(trips):
    return [tuple(path.tolist()) for path in np.split(trips.roads, trips.first[1:])]


def test_ranking_scores_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    scores, right = rng.random((50, 5)), np.eye(5, dtype=bool)[rng.integers(5, size=50)]
    ours = ranking_scores(ranks_within(np.arange(50).repeat(5), scores.ravel())[right.ravel()])
    assert ours["ndcg_at_5"] == pytest.approx(ndcg_score(right, scores, k=5))
    assert ours["mrr_at_5"] == pytest.approx(label_ranking_average_precision_score(right, scores))


def test_a_tie_counts_for_its_chance_of_a_hit():
    assert hit_rates(np.array([0, 4]), np.array([3, 1])) == {"hr_at_1": 0.125, "hr_at_5": 0.75, "hr_at_10": 1}


def test_class_scores_on_paper():
    scores = np.array([[3, 1, 0], [1, 2, 0], [2, 3, 0], [0, 4, 0]])
    assert class_scores(scores, np.array([0, 0, 1, 1])) == pytest.approx(
        {"acc": 0.75, "macro_f1": (2 / 3 + 4 / 5) / 2, "auc": (0.75 + 1) / 2}
    )


def test_the_markov_table_is_a_plain_back_off(town_data):
    training, trips, network = town_data.training.trips, town_data.parts["test"].trips, town_data.network
    seen = Counter(p[i - k : i + 1] for p in paths(training) for i in range(len(p)) for k in range(1, min(i, 6) + 1))
    expected = []
    for path in paths(trips):
        for i in range(1, len(path)):
            turns = network.links[network.links[:, 0] == path[i - 1], 1].tolist()
            counts = {turn: [-seen[(*path[i - k : i], turn)] for k in range(min(i, 6), 0, -1)] for turn in turns}
            expected += [sorted(turns, key=counts.get).index(turn) + 1 for turn in turns]
    ranks = markov_ranks(training, np.flatnonzero(training.goes_on), trips, np.flatnonzero(trips.goes_on), network)
    assert ranks.tolist() == expected


def test_overlap_and_the_most_similar_driver(trips_of):
    training, trips = trips_of([0, 1, 2], [0, 1, 0], [0, 3, 4]), trips_of([0, 1], [0, 4])
    assert overlap(road_sets(trips, 5), road_sets(training, 5))[0].tolist() == pytest.approx([2 / 3, 1, 1 / 4])
    assert class_likeness(training, np.array([0, 0, 1]), trips, 5).argmax(axis=1).tolist() == [0, 1]


def test_recovery_scores_count_observed_visits_only(trips_of):
    trips = replace(trips_of([0, 1, 2, 3, 4]), observed=np.array([1, 1, 0, 1, 1], bool))
    scores = route_scores(trips, trips.ends, (np.array([4]), np.array([1, 2, 7, 8])))
    assert scores == {"acc": 1 / 2, "precision": 1 / 3, "macro_f1": 1 / 4}


def test_masking_keeps_the_ends_and_no_filled_visit(trips_of):
    trips = trips_of(range(40), range(3))
    trips = replace(trips, observed=trips.ends | (trips.roads % 2 == 0))
    kept = kept_visits(trips, 0.85, np.random.default_rng(0))
    assert np.bincount(trips.trip_of[kept]).tolist() == [6, 2]
    assert kept[trips.ends].all()
    assert trips.observed[kept].all()
