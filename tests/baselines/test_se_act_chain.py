import numpy as np
import pytest

from ace.baselines import se_act_chain
from ace.baselines.truth import neighbour_accuracy


def test_pooling_worked_by_hand():
    # p = 3/4 and 1/4, so with a = 1/4 the weights are 1/4 and 1/2. The days are (2, 0) three times and (0, 1) once.
    tokens, vectors = np.array([[0, 0], [1, 1]]), np.array([[8.0, 0.0], [0.0, 2.0]])
    days = se_act_chain.sif_day_vectors(tokens, np.array([3, 1]), vectors, a=0.25)
    assert days == pytest.approx(np.array([[0, 0], [0, 1]]))


def test_people_agree_with_a_loop_over_every_day(workers_and_shoppers):
    made = workers_and_shoppers()
    vectors, a = se_act_chain.token_vectors(made).astype(float), made.settings.sif_a
    chains = made.slot_tokens[made.days.of_chain]
    assert len(made.slot_tokens) < len(chains)
    days = np.array([np.mean([a / (a + np.mean(chains == t)) * vectors[t] for t in chain], axis=0) for chain in chains])
    first = np.linalg.svd(days)[2][0]
    expected = (days - np.outer(days @ first, first)).reshape(40, 3, 20).mean(axis=1)
    found = se_act_chain.person_vectors(made)
    assert found == pytest.approx(expected, abs=1e-4 * np.abs(expected).max())
    assert neighbour_accuracy(np.arange(40) // 20, found, 0) > 0.9


def test_the_seed_decides_the_vectors(workers_and_shoppers):
    first, again, other = (se_act_chain.person_vectors(workers_and_shoppers(seed=seed)) for seed in (1, 1, 2))
    assert (first == again).all()
    assert not np.allclose(first, other)
