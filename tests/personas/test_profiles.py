import numpy as np
import pytest

from ace.personas.night_work import with_night_workers_homes
from ace.stays.chains import Role
from tests.personas.handmade import HOME_ALL_DAY, crowd, findings, out, prepare


def profile(found, name="Everyone"):
    table = found.table("profiles", "weekday")
    return table[table.name == name].set_index("function")


def test_heatmap_of_a_case_worked_on_paper():
    # A is at work from 08:05. B has two days: home throughout, and at work 08:00-08:10 and then unseen until 09:00.
    b_second_day = [("home", 0, 8), ("work", 8, 8 + 10 / 60), ("home", 9, 24)]
    people = [{0: out("work", 8 + 5 / 60, 17)}, {0: HOME_ALL_DAY, 1: b_second_day}]
    table = profile(findings(prepare(people), {"weekday": [0, 0]}, min_cell_size=1))
    # 08:00: home 5 + 15/2 minutes, work 10 + 10/2. 08:15: home 15/2, work 15.
    assert table.loc[["home", "work"], "08:00"].tolist() == pytest.approx([12.5 / 27.5, 15 / 27.5], abs=1e-12)
    assert table.loc[["home", "work"], "08:15"].tolist() == pytest.approx([1 / 3, 2 / 3], abs=1e-12)
    assert table.loc["(share of time observed)", ["07:45", "08:15"]].tolist() == pytest.approx([1, 0.75])
    assert table.loc["home", "17:00"] == 1


def test_profiles_match_a_count_minute_by_minute():
    rng, labels = np.random.default_rng(1), ["home", "a", "b"]
    people, minutes = [], np.zeros((3, 1440))
    for _ in range(12):
        days = {}
        count = rng.integers(1, 4)
        for day in range(count):
            edges = np.sort(rng.choice(np.arange(240, 1440, 3), 8, replace=False))
            spans = [(0, 0, 237), *((rng.integers(3), *edges[at : at + 2]) for at in range(0, 8, 2))]
            days[day] = [(labels[kind], start / 60, end / 60) for kind, start, end in spans]
            for kind, start, end in spans:
                minutes[kind, start:end] += 1 / count
        people.append(days)
    slots = minutes.reshape(3, 96, 15).sum(axis=2)
    table = profile(findings(prepare(people), {"weekday": [0] * 12}, min_cell_size=1))
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(slots / slots.sum(axis=0))
    assert table.loc[labels, "00:00":].fillna(0).to_numpy() == pytest.approx(expected, abs=1e-9)


def test_habits_and_chains():
    found = findings(prepare(crowd(30, out("work", 8, 17)) + crowd(20, HOME_ALL_DAY)), {"weekday": [0] * 30 + [1] * 20})
    workers, at_home = found.table("habits").query("segment >= 0").to_dict("records")
    assert (workers["leaves"], workers["returns"], workers["hours_away"], workers["stays"]) == ("08:00", "17:00", 9, 3)
    # Work is 1.11 km from home; two of three visits are at home.
    assert (workers["distance_km"], workers["gyration_km"]) == (2.2, round(1.11 * 2**0.5 / 3, 1))
    assert (at_home["hours_away"], at_home["commonest_chain"]) == (0, "home")
    everyone = found.table("chains").query("name == 'Everyone'")
    assert everyone[["chain", "share_of_days"]].to_numpy().tolist() == [["home > work > home", 0.6], ["home", 0.4]]


def test_times_follow_a_day_that_starts_at_four():
    day = [("home", 4, 20), ("bar", 20, 25), ("home", 25, 28)]
    found = findings(
        prepare([{0: day}] * 20 + [{0: [("home", 4, 28)]}] * 20, day_start_hour=4), {"weekday": [0] * 20 + [1] * 20}
    )
    assert found.table("habits").query("segment == 0")[["leaves", "returns"]].to_numpy().tolist() == [
        ["20:00", "01:00"]
    ]
    assert found.table("personas").name[0] == "Nights out, 20:00\u201301:00"
    assert found.table("profiles").columns[5] == "04:00"


def test_a_night_workers_home_is_not_the_workplace():
    nights = dict.fromkeys(range(5), (("depot", 0, 6), ("home", 6.5, 21.5), ("depot", 22, 24)))
    prepared = prepare([nights | {5: HOME_ALL_DAY, 6: HOME_ALL_DAY}, dict.fromkeys(range(5), out("depot", 6, 21))])
    chains, places = with_night_workers_homes(prepared.chains, prepared.places)
    at_home = np.array(chains.label_names)[chains.label] == "home"
    assert ((chains.role == Role.HOME) == at_home).all()
    assert places.is_home.sum() == 2
