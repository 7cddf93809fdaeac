"""Kinds of place, and the routine profiles that rest on them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from ace.core.arrays import unit_rows
from ace.encoder.swap import PlaceSwap
from ace.encoder.targets import RoutineTargets
from ace.places.kinds import find_kinds
from ace.places.vectors import PlaceVectors
from ace.stays.chains import Role
from ace.stays.routines import SLOTS, Activities
from benchmarks.random_chains import random_chains

CHAINS = random_chains(300)[0]


def test_kinds_follow_land_use_where_the_neighbourhood_is_louder():
    rng = np.random.default_rng(0)
    places = CHAINS.place.max() + 1
    use, district = rng.integers(1, 5, places), rng.integers(8, size=places)
    use[CHAINS.place[CHAINS.role == Role.HOME]] = 0
    table = rng.normal(size=(5, 48))[use] + 2 * rng.normal(size=(8, 48))[district] + rng.normal(0, 0.3, (places, 48))
    kinds = find_kinds(CHAINS, PlaceVectors(table.astype(np.float32), CHAINS.place), 0)
    assert adjusted_rand_score(use[CHAINS.place], kinds.of_stay) > 0.99


def test_labels_are_their_own_kinds_and_unknown_is_one_more():
    label = np.random.default_rng(0).integers(-1, 3, len(CHAINS.start)).astype(np.int32)
    kinds = find_kinds(CHAINS, PlaceVectors(np.eye(3, dtype=np.float32), label, ("a", "b", "c")), 0)
    assert adjusted_rand_score(label, kinds.of_stay) == 1


def test_an_unknown_place_says_nothing_about_a_person():
    label = np.random.default_rng(0).choice([-1, 0, 1], len(CHAINS.start), p=[0.08, 0.72, 0.2]).astype(np.int32)
    kinds = find_kinds(CHAINS, PlaceVectors(np.eye(2, dtype=np.float32), label, ("a", "b")), 0)
    swapped = label[PlaceSwap(kinds)(np.arange(len(label)), np.random.default_rng(1))]
    assert np.mean(swapped[label < 0] < 0) == pytest.approx(np.mean(swapped[label >= 0] < 0), abs=0.04)
    assert (swapped == label)[(label >= 0) & (swapped >= 0)].all()
    activities, away = kinds.activities(CHAINS), CHAINS.role == Role.ELSEWHERE
    signature = activities.signature[activities.of_stay]
    usual = np.average(signature[away & (label >= 0)], axis=0, weights=CHAINS.duration[away & (label >= 0)])
    assert signature[away & (label < 0)][0] == pytest.approx(usual)


def test_an_unobserved_hour_reads_as_typical():
    mornings = replace(CHAINS, start=CHAINS.start // 3, end=CHAINS.end // 3)
    activities = Activities(mornings, mornings.role.astype(int), np.eye(3))
    profiles = activities.profiles(mornings.person, mornings.n_people).reshape(-1, 3, SLOTS + 1)
    assert np.abs(profiles[:, :, 13:19]).max() < 1e-4
    assert np.abs(profiles[:, :, :8]).max() > 0.3


def test_targets_keep_the_cosines_of_profiles():
    activities = Activities(CHAINS, CHAINS.role.astype(int), np.eye(3))
    targets = RoutineTargets(activities, CHAINS.person.astype(np.int64), 80, np.random.default_rng(0))
    profiles = activities.profiles(CHAINS.person, CHAINS.n_people, targets.totals_weight)
    chosen = np.arange(0, 400, 7)
    expected, found = unit_rows(profiles - profiles.mean(axis=0))[CHAINS.person[chosen]], unit_rows(targets.of(chosen))
    assert found @ found.T == pytest.approx(expected @ expected.T, abs=1e-4)
