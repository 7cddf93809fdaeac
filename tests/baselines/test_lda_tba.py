import numpy as np
import pytest

from ace.baselines import lda_tba

THEMES = (["desk", "bank"], ["pub", "cafe"], ["tree", "pond"], ["ward", "drug"])


def test_time_budgets_worked_by_hand(diaries):
    people = [
        [[(0, 12, 0), (12, 18, 1), (18, 24, 2)], [(0, 6, 0)]],  # 18 h, 6 h, and 6 h at a place without POIs
        [[(0, 24, 2)]],
    ]
    made = diaries(people, [["a", "a"], ["b"], []])
    mix = np.zeros((3, 2))
    mix[made.documents.of_place[:2]] = [[0.8, 0.2], [0.0, 1.0]]
    budgets = lda_tba.time_budgets(made, mix)
    assert budgets[0] == pytest.approx([0.75 * 0.8, 0.75 * 0.2 + 0.25])
    assert np.isnan(budgets[1]).all()


def test_with_a_label_column_cosine_gives_the_hellinger_distance_of_time_shares(diaries):
    people = [[[(0, 18, 0), (18, 24, 1)]], [[(0, 6, 0), (6, 24, 1)]]]
    one, other = lda_tba.person_vectors(diaries(people, labels=["home", "work"]))
    assert 1 - one @ other == pytest.approx((0.75**0.5 - 0.25**0.5) ** 2, rel=1e-5)


def themed(diaries, places, themes, **settings):
    rng = np.random.default_rng(0)
    around = [list(rng.choice(THEMES[place % themes], 20)) for place in range(places)]
    return diaries([[[(0, 18, 0), (18, 24, 1)]], [[(0, 24, places)]]], [*around, []], **settings)


def test_planted_topics_are_found_and_repeat(diaries):
    made = themed(diaries, 200, 2, lda_topics=2)
    topics = lda_tba.find_topics(made)
    office = topics.words.desk.idxmax()
    assert topics.words.loc[office, ["desk", "bank"]].tolist() == pytest.approx([0.5, 0.5], abs=0.05)
    vectors = lda_tba.person_vectors(made)
    assert vectors[0, office] ** 2 == pytest.approx(0.75, abs=0.03)
    assert np.isnan(vectors[1]).all()
    np.testing.assert_array_equal(vectors, lda_tba.person_vectors(made))


def test_the_scan_reaches_the_perplexity_of_the_planted_topics(diaries):
    # With its theme known, a POI is one of two classes; with two topics for four themes, one of four at best.
    topics = lda_tba.find_topics(themed(diaries, 200, 4))
    assert topics.perplexity[2] > 3.9
    assert topics.perplexity.min() == pytest.approx(2.1, abs=0.15)
    assert len(topics.words) == topics.perplexity.idxmin() >= 4
