"""Finding segments in vectors whose groups are known."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from ace.core.errors import InputError
from ace.segments.find import find_segments
from ace.segments.settings import SegmentSettings

pytestmark = pytest.mark.slow


def nested(people=900):
    """Two families of three groups. The families are the top DBCV; the groups are the useful level."""
    rng = np.random.default_rng(0)
    truth = rng.choice(6, people, p=[0.3, 0.25, 0.2, 0.12, 0.08, 0.05])
    centres = np.hstack([np.eye(2)[np.arange(6) % 2], 0.6 * np.eye(6), np.zeros((6, 8))])
    return (centres[truth] + rng.normal(0, 0.07, (people, 16))).astype(np.float32), truth


def find(vectors, seed=0, **settings):
    return find_segments(vectors, SegmentSettings(resamples=2, **settings), seed)


def test_the_useful_level_is_found_and_repeats():
    vectors, truth = nested()
    found = find(vectors)
    assert adjusted_rand_score(truth, found.labels) > 0.98
    assert (np.diff(found.sizes) <= 0).all()
    assert found.jaccard.min() > 0.9
    assert found.grid.chosen.sum() == 1
    assert (found.assigner.assign(vectors)[0] == found.labels).all()
    assert (find(vectors).labels == found.labels).all()


def test_identical_people_are_never_parted():
    assert len(set(find(np.ones((200, 8), np.float32)).labels)) == 1


def test_people_beyond_the_fitted_sample_are_assigned():
    vectors, truth = nested(3000)
    found = find(vectors, max_fitted_people=500)
    assert len(found.fitted) == 500
    assert adjusted_rand_score(truth, found.labels) > 0.97


def test_the_user_can_override_the_choice():
    vectors, truth = nested()
    assert adjusted_rand_score(truth % 2, find(vectors, segments=2).labels) > 0.98
    assert len(find(vectors, segments=8).sizes) == 8
    grid = find(vectors, min_cluster_size=40, min_samples=10).grid
    assert set(zip(grid.min_cluster_size, grid.min_samples, strict=True)) == {(40, 10)}
    with pytest.raises(InputError, match="Ask for fewer"):
        find(vectors, segments=90)


@pytest.mark.parametrize(
    ("vectors", "settings", "segments"),
    [
        (np.repeat(np.eye(3, dtype=np.float32), 70, axis=0), {}, 3),
        (nested(200)[0], {"min_cluster_size": 150}, 0),
        (nested(200)[0], {"min_samples": 5000, "min_cluster_size": 5000}, 0),
        (nested(30)[0], {}, 0),
        (nested(0)[0], {}, 0),
    ],
)
def test_one_group_or_none_is_a_result(vectors, settings, segments):
    found = find(vectors, **settings)
    assert len(found.sizes) == segments
    assert len(found.labels) == len(vectors)
