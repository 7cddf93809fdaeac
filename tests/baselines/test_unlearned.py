import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ace.baselines import sequence, time_use
from ace.baselines.labels import HOME


def test_time_use_worked_by_hand(diaries):
    people = [[[(0, 0.5, 0)], [(0, 0.25, 1), (0.25, 0.5, 0)]], [[(0, 0.5, 1)]], [[(12, 13, 0)]]]
    made = diaries(people, labels=["home", "work"])
    vectors = time_use.person_vectors(made).reshape(3, -1, 48)
    # In the first slot, everyone together spends half of the observed time at home.
    at_home = [(2700 + 90) / (3600 + 180), 90 / (1800 + 180), 0.5]
    assert vectors[:, HOME, 0] == pytest.approx(at_home)
    assert vectors[:, len(made.labels.names), 0] == pytest.approx(0.5 * np.array(at_home))
    assert not vectors[:, :, 1].any()


@pytest.mark.parametrize("method", [time_use, sequence])
def test_homes_alone_are_enough(diaries, method):
    out, indoors = [[(0, 8, 0), (8, 17, 1), (17, 24, 0)]], [[(0, 24, 0)]]
    first, second, third = method.person_vectors(diaries([out, out, indoors]))
    assert (first == second).all()
    assert not np.allclose(first, third)


def optimal_matching(one, other):
    cost = np.add.outer(np.arange(len(one) + 1), np.arange(len(other) + 1))
    for i, j in np.ndindex(len(one), len(other)):
        cost[i + 1, j + 1] = min(cost[i, j + 1] + 1, cost[i + 1, j] + 1, cost[i, j] + 2 * (one[i] != other[j]))
    return cost[-1, -1]


def test_distances_agree_with_the_textbook():
    days = np.random.default_rng(0).choice(np.array([0, 1, 200], np.uint8), (4, 48))
    assert (sequence.distances(days, days, "optimal_matching") == cdist(days, days, optimal_matching)).all()
    assert (sequence.distances(days, days, "hamming") == (days[:, None] != days).sum(axis=2)).all()


def test_enough_landmarks_keep_every_hamming_distance(monkeypatch):
    monkeypatch.setattr(sequence, "CELLS_AT_ONCE", 1000)
    days = np.random.default_rng(0).integers(2, size=(150, 48), dtype=np.uint8)
    points = sequence.embed(days, days[:80], "hamming")
    np.testing.assert_allclose(cdist(points, points, "sqeuclidean"), (days[:, None] != days).sum(axis=2), atol=1e-3)


def test_a_typical_day_fills_gaps_and_outvotes_an_odd_day(diaries):
    usual = [(0, 8, 0), (8, 17, 1), (17, 24, 0)]
    people = [[usual], [usual[:2], usual[1:]], [usual, usual, [(0, 24, 0)]], [[(0, 24, 0)]]]
    vectors = sequence.person_vectors(diaries(people, labels=["home", "work"], sequence_distance="hamming"))
    assert np.square(vectors - vectors[0]).sum(axis=1) == pytest.approx([0, 0, 0, 18], abs=1e-4)
