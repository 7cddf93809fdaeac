"""The parts of the clustering, each against a library or a case worked out on paper."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.neighbors import NearestNeighbors

from ace.core.arrays import unit_rows
from ace.segments.assign import Assigner
from ace.segments.clustering import representatives
from ace.segments.confounds import areas, dependence
from ace.segments.merge import join_clusters, place_outliers
from ace.segments.neighbours import nearest, neighbour_graph
from ace.segments.stability import Resample, jaccard_stability
from ace.segments.variance import share_explained


def blobs(centres, sizes, spread, seed=0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(0, spread, (len(labels), centres.shape[1]))
    return unit_rows(centres[labels] + noise).astype(np.float32), labels


def test_neighbours_are_those_of_scikit_learn():
    unit = unit_rows(np.random.default_rng(0).normal(size=(300, 12)))
    distances, rows = NearestNeighbors(metric="cosine").fit(unit[:200]).kneighbors(unit[200:], 7)
    found_rows, found_distances = nearest(unit[200:], unit[:200], 7)
    np.testing.assert_array_equal(found_rows, rows)
    np.testing.assert_allclose(found_distances, distances, atol=1e-6)


def test_everyone_is_their_own_first_neighbour_among_twins():
    rows, _ = neighbour_graph(np.repeat(np.eye(2), 20, axis=0), 5)
    assert rows[:, 0].tolist() == list(range(40))
    assert all(len(set(row)) == 5 for row in rows)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_dbcv_equals_the_hdbscan_library(seed):
    from hdbscan.validity import validity_index

    from ace.segments.dbcv import Validity

    rng = np.random.default_rng(seed)
    sizes, dimensions = rng.integers(3, 150, rng.integers(2, 7)), rng.integers(2, 7)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    layout = rng.normal(0, 1 + seed, (len(sizes), dimensions))[labels] + rng.normal(size=(len(labels), dimensions))
    layout = layout.astype(np.float32).astype(np.float64)
    labels[(rng.random(len(labels)) < 0.2) & (sizes[labels] > 20)] = -1
    validity = Validity(layout)
    assert validity.score(labels) == pytest.approx(validity_index(layout, labels), abs=1e-6)
    assert np.isnan(validity.score(np.minimum(labels, 0)))
    labels[np.flatnonzero(labels == 0)[1:]] = -1  # a cluster of one, on which the library fails
    assert -1 <= validity.score(labels) <= 1


def test_share_explained_is_adjusted_r_squared():
    unit, labels = blobs(np.eye(3), [10, 20, 30], 0.4)
    fitted = np.array([unit[labels == label].mean(axis=0) for label in labels])
    plain = r2_score(unit, fitted, multioutput="variance_weighted")
    assert share_explained(unit, labels) == pytest.approx(1 - (1 - plain) * 59 / 57, abs=1e-5)
    assert share_explained(unit, np.zeros(60, int)) == share_explained(unit, np.full(60, -1)) == 0


def test_joining_follows_ward_where_no_pair_is_well_apart(monkeypatch):
    monkeypatch.setattr("ace.segments.merge.MOST_DISCOUNT", 1)
    unit = unit_rows(np.random.default_rng(1).normal(size=(25, 4)))
    for count in (2, 5, 11):
        expected = fcluster(linkage(unit, "ward"), count, "maxclust")
        assert adjusted_rand_score(expected, join_clusters(unit, np.arange(25), 0.01, count)[0]) == 1


def test_a_cloud_cut_in_two_is_joined_and_a_small_distinct_group_is_kept():
    centres = np.eye(8)[:4]
    centres[3] = unit_rows(centres[2] + 0.6 * centres[3])
    unit, truth = blobs(centres, [400, 300, 280, 20], 0.08)
    clusters = np.where((truth == 0) & (unit[:, 7] > 0), 4, truth)
    assert join_clusters(unit, clusters, 0.0035, None)[0].tolist() == [0, 1, 2, 3, 0]


def test_outliers_go_to_the_nearest_mean():
    unit, truth = blobs(np.eye(3), [20, 20, 20], 0.1)
    assert (place_outliers(unit, np.where(np.arange(60) % 3, truth, -1)) == truth).all()


def test_jaccard_by_hand():
    labels = np.array([0, 0, 0, 1, 1, -1])
    resamples = [Resample(np.arange(6), np.array([1, 1, 0, 0, 0, 0])), Resample(np.array([0, 1]), np.array([0, 0]))]
    assert jaccard_stability(labels, resamples) == pytest.approx([(2 / 3 + 1) / 2, 2 / 4])


def test_assigning_places_the_like_and_refuses_the_unlike():
    unit, labels = blobs(np.eye(6)[:2], [100, 100], 0.05)
    assigner = Assigner.fit(unit, labels)
    newcomers = 3 * np.eye(6, dtype=np.float32)[[1, 0, 5]]
    segment, confidence = assigner.assign(newcomers)
    assert (segment.tolist(), confidence.round().tolist()) == ([1, 0, -1], [1, 1, 0])
    assert assigner.assign(newcomers[:1])[0].tolist() == [1]
    assert Assigner.fit(unit, np.full(200, -1)).assign(newcomers)[0].tolist() == [-1] * 3


def test_a_loose_segment_does_not_lend_its_reach_to_a_tight_one():
    tight, loose = blobs(np.eye(6)[:1], [100], 0.01)[0], blobs(np.eye(6)[1:2], [100], 0.25)[0]
    assigner = Assigner.fit(np.vstack([tight, loose]), np.repeat([0, 1], 100))
    assert assigner.assign(np.eye(6)[:2] + 0.3 * np.eye(6)[5])[0].tolist() == [-1, 1]


def test_representatives_are_nearest_to_the_mean():
    vectors = np.array([[1, 0], [1, 1], [0, 1], [-1, 0], [5, 5]], dtype=np.float32)
    table = representatives(vectors, np.array([0, 0, 0, 1, -1]), np.array(list("abcde"), dtype=object))
    assert table.user_id.tolist() == ["b", "a", "c", "d"]
    assert table.cosine.tolist() == pytest.approx([1, 0.5**0.5, 0.5**0.5, 1])


def test_dependence_on_area():
    rng = np.random.default_rng(0)
    district = rng.integers(16, size=800)
    points = np.column_stack(np.divmod(district, 4)) * 1000 + rng.normal(0, 20, (800, 2))
    points[:50] = np.nan
    assert dependence(district, areas(points)) == pytest.approx(1)
    assert abs(dependence(rng.integers(8, size=800), areas(points))) < 0.02
