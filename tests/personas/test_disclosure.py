from itertools import product

import numpy as np
import pytest

from ace.core.reporting.disclosure import Disclosure, cross_count
from ace.personas.maps import density
from tests.personas.handmade import HOME_ALL_DAY, crowd, findings, out, prepare

RULES = Disclosure(16)
WORK = out("work", 8, 17)


def cuts(counts):
    """The cells that each sum and difference of row and column totals isolates."""
    for sides in product((0, 1), repeat=sum(counts.shape)):
        yield np.not_equal.outer(sides[: len(counts)], sides[len(counts) :])


@pytest.mark.parametrize("seed", range(12))
def test_no_totals_isolate_a_small_withheld_cell(seed):
    rng = np.random.default_rng(seed)
    counts = rng.choice([0, 1, 5, 15, 16, 30, 200], (4, 4)) + 20 * np.eye(4, dtype=int)
    hidden = RULES.withheld(counts)
    assert hidden[counts < 16].all()
    for cut in cuts(counts):
        if (cut & ~hidden).any():
            assert not 0 < counts[cut & hidden].sum() < 16


@pytest.mark.parametrize("seed", range(12))
def test_two_groupings_never_differ_by_few_people(seed):
    rng = np.random.default_rng(seed)
    first = rng.integers(0, 4, 150)
    second = np.where(rng.random(150) < 0.05 * seed, rng.integers(0, 4, 150), first)
    kept = ~RULES.isolated(first, second, np.ones(150, dtype=bool))
    counts = cross_count(first[kept], second[kept], 4, 4)
    assert kept.sum() > 100
    assert not any(0 < counts[cut].sum() < 16 for cut in cuts(counts))


def test_a_safe_table_loses_nothing():
    assert not RULES.withheld(np.array([[16, 40], [30, 17]])).any()


def everything(found):
    return {name: table.to_csv() for name, table in found.tables.items() if name != "data_check"}


@pytest.mark.parametrize(
    "labels",
    [
        {"weekday": [0] * 40 + [1] * 40 + [-1]},
        {"weekday": [0] * 40 + [1] * 40 + [2]},
        {"weekday": [0] * 40 + [1] * 41, "overall": [0] * 40 + [1] * 40 + [0]},
    ],
    ids=["unassigned", "tiny segment", "in another overall segment"],
)
def test_a_person_whom_subtraction_could_isolate_leaves_no_trace(labels):
    usual = crowd(40, WORK) + crowd(40, HOME_ALL_DAY)
    one, other = (findings(prepare(usual + crowd(1, day)), labels) for day in (out("work", 5, 23), HOME_ALL_DAY))
    assert everything(one) == everything(other)


def test_a_few_unassigned_cannot_be_counted():
    prepared = prepare(crowd(100, WORK) + crowd(100, HOME_ALL_DAY))
    table = findings(prepared, {"weekday": [0] * 93 + [-1] * 14 + [1] * 93}).table("personas")
    assert table.people.tolist() == [100, 100]


def test_a_rare_visit_shows_in_no_cell_total_chain_or_name():
    people = crowd(97, WORK) + crowd(3, [("home", 0, 8), ("work", 8, 17), ("clinic", 17, 19), ("home", 19, 24)])
    found = findings(prepare(people + crowd(50, HOME_ALL_DAY)), {"weekday": [0] * 100 + [1] * 50})
    assert not any("clinic" in text for text in everything(found).values())
    workers = found.table("profiles").query("segment == 0").set_index("function")
    assert workers.loc[["home", "All else"], "18:00"].tolist() == pytest.approx([1, np.nan], nan_ok=True)
    assert found.table("chains").query("segment == 0").share_of_days.isna().all()


def test_a_large_remainder_of_few_people_is_covered():
    people = crowd(40, WORK) + crowd(20, out("shop", 8, 17)) + crowd(12, HOME_ALL_DAY)
    noon = findings(prepare(people), {"weekday": [0] * 72}).table("profiles").set_index("function")["12:00"]
    assert noon[["home", "shop"]].isna().all()
    assert noon[["work", "All else"]].tolist() == [0.55, 0.45]


def test_a_few_peoples_weekend_is_not_described():
    people = crowd(40, WORK) + crowd(37, HOME_ALL_DAY) + crowd(3, HOME_ALL_DAY, WORK)
    labels = [0] * 40 + [1] * 40
    found = findings(prepare(people), {"weekday": labels, "overall": labels, "weekend": [-1] * 80})
    assert set(found.table("profiles").days) == {"weekday"}
    assert set(found.table("evidence").day_type) == {"weekday", "overall"}


def test_flows_withhold_a_small_cell_with_its_cover():
    prepared = prepare(crowd(300, WORK, HOME_ALL_DAY))
    weekend = np.repeat([0, 1, 2] * 3, [60, 37, 3, 30, 30, 40, 20, 40, 40])
    flows = findings(prepared, {"weekday": np.repeat([0, 1, 2], 100), "weekend": weekend}).table("flows")
    people = flows.dropna(subset="weekend_segment").people.to_numpy().reshape(3, 3)
    assert np.isnan(people[0, 2]) and people[0, 0] == 60
    assert 1 not in (*np.isnan(people).sum(axis=0), *np.isnan(people).sum(axis=1))


def test_density_has_no_small_square():
    found = findings(prepare(crowd(80, WORK)), {"weekday": [0] * 40 + [1] * 37 + [2] * 3})
    counts = density(found.analysis.sets["weekday"], RULES)
    assert counts.any() and counts[counts > 0].min() >= 16
