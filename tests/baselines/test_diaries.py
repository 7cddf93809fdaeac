import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer

from ace.baselines import diaries as module
from ace.baselines import documents
from ace.baselines.diaries import Unavailable
from ace.baselines.labels import top_words
from ace.core.errors import InputError

EVERYWHERE = [[[(hour, hour + 1, hour) for hour in range(6)]]]


def names(diaries):
    return [diaries.labels.names[label] for label in diaries.labels.of_place]


def test_a_place_takes_its_most_telling_poi_class(diaries):
    around = [
        ["shop", "shop"],
        # Shops are at four of six places and schools at two: 1 x 1.85 beats 1 x 1.34, but not 2 x 1.34.
        ["shop", "school"],
        ["shop", "shop", "school"],
        [],
        ["shop", "shop", "zoo", "bar", "gym"],  # the zoo is rarer, but seen once among five
        ["bar", "gym", "park", "pool", "bank"],
    ]
    assert names(diaries(EVERYWHERE, around)) == ["Home", "school", "shop", "Other", "shop", "Other"]


def test_a_class_seen_once_counts_only_among_fewer_than_five(diaries):
    common = [["shop", "bar", "gym"]] * 20
    few, many = ["shop", "shop", "zoo", "bar"], ["shop", "shop", "church", "bar", "gym"]
    assert names(diaries(EVERYWHERE, [[], few, many, *common]))[1:3] == ["zoo", "shop"]


def test_tf_idf_agrees_with_scikit_learn_on_every_place(diaries, monkeypatch):
    monkeypatch.setattr(documents, "CELLS_AT_ONCE", 50)
    rng = np.random.default_rng(1)
    around = [list(rng.choice(list("abcde"), rng.integers(1, 5), p=[0.4, 0.3, 0.15, 0.1, 0.05])) for _ in range(200)]
    found = diaries(EVERYWHERE, around).documents
    counts = np.array([[words.count(word) for word in "abcde"] for words in around])
    assert found.counts.shape[0] == len(np.unique(counts, axis=0)) < 100
    assert (found.counts.toarray()[found.of_place] == counts).all()
    assert (top_words(found)[found.of_place] == TfidfTransformer().fit_transform(counts).toarray().argmax(1)).all()


def test_a_label_column_that_names_homes_is_believed(diaries):
    labels = ["work", "HOME", None, "other", "unknown", "shop"]
    assert names(diaries(EVERYWHERE, labels=labels)) == ["work", "Home", "Other", "Other", "Other", "shop"]
    labels[1] = "bar"
    assert names(diaries(EVERYWHERE, labels=labels))[:2] == ["Home", "bar"]


def test_labels_with_little_time_become_other(diaries):
    day = [(0, 8, 0), (8, 9, 1), (9, 17, 2)]
    assert names(diaries([[day]], labels=["home", "bar", "work"], baseline_max_labels=1)) == ["Home", "Other", "work"]


def test_the_source_of_labels_can_be_chosen(diaries):
    inputs = {"people": [[[(0, 8, 0), (8, 9, 1)]]], "around": [[], ["park"]], "labels": ["home", "work"]}
    assert names(diaries(**inputs))[1] == "work"
    assert names(diaries(**inputs, baseline_labels="pois"))[1] == "park"
    with pytest.raises(InputError, match="no --pois"):
        diaries(**inputs | {"around": None}, baseline_labels="pois")
    with pytest.raises(Unavailable, match="--pois or --label-column"):
        diaries(inputs["people"]).require_documents()


def test_slots_agree_with_counting_minutes(diaries, monkeypatch):
    monkeypatch.setattr(module, "GROUPS_AT_ONCE", 7)
    rng = np.random.default_rng(2)
    edges = np.sort([rng.choice(1441, 12, replace=False) for _ in range(30)]).reshape(30, 6, 2)
    days = [[(start / 60, end / 60, rng.integers(3)) for start, end in day] for day in edges]
    made = diaries([[day, day] for day in days], labels=["home", "work", "shop"])
    minutes = np.zeros((30, 1440, len(made.labels.names)))
    for number, day in enumerate(days):
        for start, end, place in day:
            minutes[number, round(start * 60) : round(end * 60), made.labels.of_place[place]] = 1
    expected = minutes.reshape(30, 48, 30, -1).sum(axis=2).argmax(axis=2)
    assert (made.days.slots[made.days.of_chain[::2]] == expected).all()
    assert made.days.repeats.tolist() == [2] * 30
    assert made.labels.names[0] == "Unknown"
