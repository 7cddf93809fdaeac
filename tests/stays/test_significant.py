import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from ace.core.errors import InputError
from ace.core.geo import project
from ace.stays import linking
from ace.stays.chains import Role


def slow_components(group, x, y, radius):
    points = np.column_stack([x, y])
    return connected_components((cdist(points, points) <= radius) & (group[:, None] == group))[1]


def in_order_of_appearance(numbers):
    return pd.factorize(numbers)[0].tolist()


@pytest.mark.parametrize(("seed", "side"), list(enumerate([300, 800, 1200, 2000, 4000])))
def test_linking_equals_comparing_every_pair(monkeypatch, seed, side):
    monkeypatch.setattr(linking, "GROUPS_PER_BLOCK", 2)
    rng = np.random.default_rng(seed)
    group = np.sort(rng.choice([0, 1, 2, 9], 600))
    x, y = rng.integers(-side // 20, side // 20, (2, 600)) * 10.0  # on a grid, so that some pairs are just 100 apart
    found = linking.link(group, x, y, 100)
    assert in_order_of_appearance(found) == in_order_of_appearance(slow_components(group, x, y, 100))


@pytest.mark.parametrize("seed", range(4))
def test_places_and_roles_equal_a_slow_version(diary, load, prepare, seed):
    rng = np.random.default_rng(seed)
    edges = np.sort(rng.choice(7 * 96, (12, 14), replace=False)) / 4
    spots = rng.choice([0, 300, 600, 900], (12, 14)) + rng.integers(0, 150, (12, 14))
    frame = diary(
        *(
            (f"p{p:02}", edges[p, s], min(edges[p, s + 1], edges[p, s] + 7), spots[p, s])
            for p in range(12)
            for s in range(13)
        )
    )
    stays, prepared = load(frame), prepare(frame)
    x, y = project(stays.longitude, stays.latitude, prepared.crs)
    place = np.array(in_order_of_appearance(slow_components(stays.person, x, y, 100)))

    rows = []
    for number in range(place.max() + 1):
        here = np.flatnonzero(place == number)
        minutes = pd.to_datetime(np.concatenate([np.arange(stays.start[s], stays.end[s], 60) for s in here]), unit="s")
        hour = minutes.hour.to_numpy()
        night = (hour >= 22) | (hour < 7)
        seen_asleep = np.isin(hour, [3, 4]).any() or (
            np.isin(hour, [22, 23, 0, 1, 2]).any() and np.isin(hour, [5, 6]).any()
        )
        rows.append(
            {
                "person": stays.person[here[0]],
                "y": np.median(y[here]),
                "night": night.sum(),
                "working": (~night & (minutes.day_of_week < 5)).sum(),
                "minutes": len(minutes),
                "slept": night.sum() >= 120 and seen_asleep,
            }
        )
    slow = pd.DataFrame(rows).assign(role=Role.ELSEWHERE)
    for role, eligible, score in ((Role.HOME, "slept", "night"), (Role.MAIN, "role != 0", "working")):
        ranked = slow.query(eligible).sort_values([score, "minutes"], ascending=False, kind="stable")
        slow.loc[ranked.groupby("person").head(1).index, "role"] = role
    np.testing.assert_allclose(prepared.places.cluster_y, slow.y, rtol=1e-12)
    assert prepared.places.role.tolist() == slow.role.tolist()
    assert prepared.places.seconds.tolist() == (slow.minutes * 60).tolist()
    assert prepared.chains.role.tolist() == slow.role[prepared.chains.place].tolist()


def test_one_location_with_two_labels_is_two_places(diary, prepare):
    frame = diary(("a", 0, 8, 0, "home"), ("a", 9, 17, 0, "work"), ("a", 18, 24, 0, "home"))
    assert prepare(frame, label_column="purpose").chains.role.tolist() == [Role.HOME, Role.MAIN, Role.HOME]
    assert prepare(frame).chains.role.tolist() == [Role.HOME] * 3


@pytest.mark.parametrize(
    ("hours", "nights", "is_home"),
    [
        ([(9, 17)], 5, False),
        ([(21, 26)], 5, False),  # a bar
        ([(5, 13)], 5, False),  # an early shift
        ([(4, 7)], 1, True),  # the start of a survey diary
        ([(22, 24), (30, 31)], 1, True),  # a phone that is off at night
        ([(23, None)], 9, False),
        ([(3, None)], 9, False),
        ([(21, None), (33, None)], 9, False),  # long days at the office
        ([(25, None), (27, None), (28.5, None)], 9, False),  # a club
        ([(hour, None) for hour in range(20, 32)], 3, True),  # a record every hour
        ([(23, None), (30, None)], 2, False),
        ([(23, None), (30, None)], 3, True),
    ],
)
def test_home_needs_evidence_of_nights(diary, prepare, hours, nights, is_home):
    rows = [("a", 24 * day + start, end and 24 * day + end, 0) for day in range(nights) for start, end in hours]
    assert prepare(diary(*rows)).places.is_home.tolist() == [is_home]


@pytest.fixture
def commuters(diary):
    return diary(*(row for id in ("007", "7") for row in [(id, 0, 8, 0), (id, 9, 12, 900), (id, 13, 17, 2000)]))


def test_the_users_own_places_and_homes_replace_ours(commuters, prepare, tmp_path):
    (tmp_path / "homes.csv").write_text("user_id;significant_place;is_home\n007;A;FALSE\n007;B;TRUE\n7;A;0\n")
    frame = commuters.assign(significant_place=["A", "B", "B", "A", "-1", "-1"])
    prepared = prepare(frame, home_table_path=str(tmp_path / "homes.csv"))
    assert prepared.chains.place.tolist() == [0, 1, 1, 2, 3, 4]
    assert prepared.places.query("is_home")[["person", "significant_place"]].to_numpy().tolist() == [[0, "B"]]


def test_stays_with_no_place_of_the_users_are_not_one_place(commuters, prepare):
    assert len(prepare(commuters.assign(significant_place=["1", "NA", "NA"] * 2)).places) == 6


def test_homes_can_be_given_as_points(commuters, prepare, tmp_path):
    homes = tmp_path / "homes.csv"
    homes.write_text(f"user_id,home_lon,home_lat\n7,-0.125,{commuters.latitude[1] + 0.0003}\n")
    assert np.flatnonzero(prepare(commuters, home_table_path=str(homes)).places.is_home).tolist() == [4]
    homes.write_text("user_id,home_lon,home_lat\n07,-0.125,51.5\n")
    with pytest.raises(InputError, match="no home that matches"):
        prepare(commuters, home_table_path=str(homes))
