from collections import Counter
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from ace.core.errors import InputError
from ace.stays import days
from ace.stays.timeuse import time_use

MONDAY = (date(2025, 2, 10) - date(1970, 1, 1)).days


def pieces(chains):
    """(day, start hour, end hour, hours elapsed) for each stay."""
    day = chains.day[chains.chain_of_stay] - MONDAY
    return np.column_stack([day, chains.start / 3600, chains.end / 3600, chains.duration / 3600]).tolist()


def test_days_are_half_open(diary, prepare):
    chains = prepare(diary(("a", 20, 54, 0), ("a", 60, 72, 900), ("b", 24, 25, 0))).chains
    assert pieces(chains) == [[0, 20, 24, 4], [1, 0, 24, 24], [2, 0, 6, 6], [2, 12, 24, 12], [1, 0, 1, 1]]
    assert (chains.person.tolist(), chains.offsets.tolist()) == ([0, 0, 0, 1], [0, 1, 2, 4, 5])


def test_a_survey_day_keeps_its_small_hours(diary, prepare):
    chains = prepare(diary(("a", 100, 110, 0), ("a", 121, 124, 900)), day_start_hour=4).chains
    assert pieces(chains) == [[4, 0, 10, 10], [4, 21, 24, 3]]
    assert not chains.weekend.any()


@pytest.mark.parametrize(("saturday", "elapsed"), [(47, 6), (257, 8)])
def test_a_night_across_a_clock_change(diary, prepare, saturday, elapsed):
    chains = prepare(diary(("a", saturday * 24 + 22, saturday * 24 + 31, 0)), timezone="Europe/London").chains
    assert pieces(chains) == [[saturday, 22, 24, 2], [saturday + 1, 0, 7, elapsed]]


@pytest.mark.parametrize("day_start_hour", [0, 2, 4])
@pytest.mark.parametrize(
    ("zone", "week"),
    [
        ("Europe/Paris", "2025-03-24"),
        ("Europe/Paris", "2025-10-20"),
        ("America/Santiago", "2025-09-01"),  # skips midnight
        ("America/Santiago", "2025-03-31"),
        ("Australia/Lord_Howe", "2025-03-31"),  # by half an hour
    ],
)
def test_each_day_gets_the_time_that_the_standard_library_gives_it(
    messy, load, prepare, monkeypatch, zone, week, day_start_hour
):
    def opens(day):
        return (datetime(1970, 1, 1, day_start_hour, tzinfo=ZoneInfo(zone)) + timedelta(days=day)).timestamp()

    monkeypatch.setattr(days, "PIECES_PER_BLOCK", 7)
    frame = messy(day_start_hour, week)
    frame = frame.assign(**{name: frame[name].dt.tz_localize("UTC") for name in ("start_time", "end_time")})
    stays, chains = load(frame, timezone=zone), prepare(frame, timezone=zone, day_start_hour=day_start_hour).chains
    expected = Counter()
    for person, start, end in zip(stays.person.tolist(), stays.start.tolist(), stays.end.tolist(), strict=True):
        for day in range(start // 86_400 - 2, end // 86_400 + 2):
            expected[person, day] += max(0, min(end, opens(day + 1)) - max(start, opens(day)))
    seconds = np.bincount(chains.chain_of_stay, chains.duration)
    assert dict(zip(zip(chains.person, chains.day, strict=True), seconds, strict=True)) == +expected
    assert chains.duration.sum() == (stays.end - stays.start).sum()
    assert ((chains.start >= 0) & (chains.start < 86_400) & (chains.start <= chains.end) & (chains.end <= 86_400)).all()
    assert (chains.start[1:] >= chains.end[:-1])[np.diff(chains.chain_of_stay) == 0].all()


def test_weekends_and_holidays_are_settings(diary, prepare):
    week = diary(("a", 0, 7 * 24, 0))
    assert np.flatnonzero(prepare(week).chains.weekend).tolist() == [5, 6]
    chains = prepare(week, weekend_days=("Fri", "saturday"), holidays=("2025-02-11",)).chains
    assert chains.day_of_week[chains.weekend].tolist() == [1, 4, 5]
    with pytest.raises(InputError, match="weekend_days has 's'"):
        prepare(week, weekend_days=("s",))
    with pytest.raises(InputError, match="holidays has '11/02/2025'"):
        prepare(week, holidays=("11/02/2025",))


def test_sparse_days_go_but_still_show_where_home_is(diary, prepare):
    frame = diary(("a", 1, 2, 0), ("b", 0, 24, 0), ("b", 33, 34, 900), ("b", 35, 36, 500))
    prepared = prepare(frame, min_stays_per_chain=2)
    assert (prepared.chains.user_ids.tolist(), prepared.chains.place.tolist()) == (["b"], [1, 2])
    assert prepared.places.is_home.tolist() == [True, False, False]
    assert prepared.check.lost == {"sparse_day": {"rows": 2, "people": 1}}
    with pytest.raises(InputError, match="min_stays_per_chain=3"):
        prepare(frame, min_stays_per_chain=3)


def test_selected_chains_keep_their_stays(messy, prepare):
    def as_lists(chains):
        stays = np.column_stack([chains.start, chains.end, chains.place, chains.label, chains.latitude, chains.row])
        ends = zip(chains.person, chains.day, chains.weekend, chains.offsets, chains.offsets[1:], strict=False)
        return [(*about, stays[first:last].tolist()) for *about, first, last in ends]

    chains = prepare(messy(0).assign(row=lambda rows: rows.index, col=0), label_column="purpose").chains
    for keep in (chains.weekend, chains.person == 2, chains.person < 0):
        assert as_lists(chains.select(keep)) == [c for c, kept in zip(as_lists(chains), keep, strict=True) if kept]


@pytest.mark.parametrize("slots", [1, 48, 96])
def test_time_use_equals_a_count_of_every_second(messy, prepare, slots):
    chains, rng = prepare(messy(1)).chains, np.random.default_rng(0)
    category, group = rng.integers(0, 3, len(chains.start)), rng.integers(-1, 2, len(chains))
    weight = rng.random(len(chains))
    seconds = np.zeros((2, 3, 86_400))
    for stay, chain in enumerate(chains.chain_of_stay):
        if group[chain] >= 0:
            seconds[group[chain], category[stay], chains.start[stay] : chains.end[stay]] += weight[chain]
    expected = seconds.reshape(2, 3, slots, -1).sum(axis=-1)
    np.testing.assert_allclose(time_use(chains, category, 3, group, 2, slots, weight), expected, atol=1e-6)
