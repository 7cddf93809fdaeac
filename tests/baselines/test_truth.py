import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from ace.baselines import truth
from ace.core.errors import InputError

IDS = np.array(["007", "7", "NA", "blank", "absent"], dtype=object)


def test_ids_are_text_and_people_without_a_group_are_unknown(tmp_path):
    file = tmp_path / "truth.csv"
    file.write_text("\ufeffUser ID;Job\n7;b\n007;a\nNA;A \nblank;\n7;b\nstranger;a\n", encoding="utf-8")
    found = truth.read_truth(file, None, IDS)
    assert (found.column, found.group.tolist()) == ("Job", [0, 1, 0, -1, -1])


@pytest.mark.parametrize(
    ("columns", "column", "message"),
    [
        ({"user_id": ["7"], "job": "a", "age": "b"}, None, "Name one with --truth-column"),
        ({"user_id": ["7"], "job": "a"}, "age", "no column 'age'"),
        ({"name": ["7"], "job": "a"}, "job", "no column 'user_id'"),
        ({"user_id": ["7", "7"], "job": ["a", "b"]}, "job", "'7' more than one"),
        ({"user_id": ["u7"], "job": "a"}, "job", "look like 'u7' and the run's like '007'"),
        ({"user_id": range(2000), "weight": range(2000)}, "weight", "2,000 distinct values"),
    ],
)
def test_bad_truth_is_refused(columns, column, message):
    with pytest.raises(InputError, match=message):
        truth.read_truth(pd.DataFrame(columns), column, IDS)


def test_unassigned_people_count_as_a_segment_and_unknown_ones_not_at_all():
    group, segments = np.array([0, 0, 0, 1, 1, 1, -1]), np.array([0, 0, -1, 1, 1, -1, 0])
    # Of 15 pairs, 6 share a group, 3 a segment and 2 both: (2 - 1.2) / (4.5 - 1.2).
    assert truth.score(group, segments, np.eye(7), 0)["ari"] == pytest.approx(0.8 / 3.3)


def test_neighbour_accuracy_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(truth, "VOTERS", 9)  # no ties between two groups
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=80)
    vectors = rng.normal(size=(80, 4)) + group[:, None]
    expected = cross_val_score(KNeighborsClassifier(9, metric="cosine"), vectors, group, cv=LeaveOneOut()).mean()
    assert truth.neighbour_accuracy(group, vectors, 0) == pytest.approx(expected)
