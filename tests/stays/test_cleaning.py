import numpy as np
import pandas as pd
import pytest

from ace.core.errors import InputError
from ace.stays.prepare import write_clean
from ace.stays.records import Loss

MONDAY = pd.Timestamp("2025-02-10").timestamp()
MINUTE = 1 / 60


def spans(stays):
    return np.round((np.column_stack([stays.start, stays.end]) - MONDAY) / 3600, 3).tolist()


@pytest.mark.parametrize(
    ("rule", "row", "people"),
    [
        ("no_person", (None, 20, 21, 0), 0),
        ("no_start", ("b", None, 21, 0), 1),
        ("no_position", ("a", 20, 21, None), 0),
        ("negative_duration", ("b", 21, 20, 0), 1),
        ("zero_duration", ("a", 20, 20, 0), 0),
        ("duplicate", ("a", 1, 8, 0), 0),
        ("overlapped", ("a", 10, 11, 0), 0),
        ("too_short", ("b", 20, 20 + 119 / 3600, 0), 1),
    ],
)
def test_each_rule_removes_its_row_and_counts_it(diary, load, rule, row, people):
    stays = load(diary(("a", 9, 17, 900), row, ("a", 1, 8, 0)))
    assert spans(stays) == [[1, 8], [9, 17]]
    assert stays.losses == {rule: Loss(1, people)}


def test_points_at_zero_are_dropped_but_the_meridian_is_kept(diary, load):
    frame = diary(("a", 1, 2, 0), ("a", 3, 4, 0)).assign(longitude=0, latitude=[0, 51.5])
    assert load(frame).losses == {"at_zero": Loss(1, 0)}


def test_the_earlier_stay_keeps_shared_time(diary, load):
    stays = load(diary(("a", 7, 12, 900), ("a", 1, 8, 0), ("b", 2, 3, 0)))
    assert (spans(stays), stays.trimmed) == ([[1, 8], [8, 12], [2, 3]], 1)


def test_pieces_of_a_visit_are_joined_at_the_longest(diary, load):
    rows = [(1, 2, 0), (2 + MINUTE, 6, 60), (6, 7, 20), (7, 8, 500), (8 + 2 * MINUTE, 9, 500), (9, 12, 510)]
    frame = diary(*(("a", *row) for row in rows), ("b", 12, 13, 510))
    stays = load(frame)
    assert spans(stays) == [[1, 7], [7, 8], [8.033, 12], [12, 13]]
    assert stays.latitude.tolist() == frame.latitude[[1, 3, 5, 6]].tolist()
    assert stays.losses == {"merged": Loss(3, 0)}


def test_a_blip_does_not_split_a_visit(diary, load):
    assert spans(load(diary(("a", 1, 2, 0), ("a", 2, 2.01, 900), ("a", 2.01, 3, 0)))) == [[1, 3]]


def test_stays_with_different_labels_never_merge(diary, load):
    frame = diary(("a", 1, 2, 0, "home"), ("a", 2, 3, 0, "work"), ("a", 3, 4, 0, None))
    assert load(frame, label_column="purpose").label.tolist() == [0, 1, -1]


def test_a_check_in_lasts_until_the_next_or_the_cap(diary, load):
    frame = diary(("a", 8, None, 0), ("a", 8.01, None, 0), ("a", 9, None, 900), ("b", 9.5, None, 0))
    assert spans(load(frame.drop(columns="end_time"))) == [[8, 8.01], [8.01, 9], [9, 11], [9.5, 11.5]]
    assert spans(load(frame, checkin_cap_seconds=1800)) == [[8, 8.01], [8.01, 8.51], [9, 9.5], [9.5, 10]]


def test_losing_most_of_the_file_stops_and_names_the_rule(diary, load):
    with pytest.raises(InputError, match=r"loses 2 of its 3 rows.*ends before it starts \(2\).*swapped"):
        load(diary(("a", 2, 1, 0), ("a", 4, 3, 0), ("a", 5, 6, 0)))
    with pytest.raises(InputError, match=r"no start time \(1\)"):
        load(diary(("a", None, None, 0)))
    assert len(load(diary(*[("a", 1, 2, 0)] * 9))) == 1


@pytest.mark.parametrize("seed", range(8))
def test_nothing_overlaps_and_every_row_is_accounted_for(messy, load, seed):
    frame = messy(seed)
    stays = load(frame, label_column="purpose")
    assert (stays.end > stays.start).all()
    assert (np.diff(stays.person) >= 0).all()
    assert (stays.start[1:] >= stays.end[:-1])[np.diff(stays.person) == 0].all()
    assert len(stays) + sum(loss.rows for loss in stays.losses.values()) == len(frame)


@pytest.mark.parametrize("seed", range(8))
def test_cleaning_keeps_exactly_the_seconds_that_were_observed(messy, load, seed):
    def observed(frame):
        seconds = {person: np.zeros(11 * 86_400, dtype=bool) for person in ["007", "7", "NA", "Zoë"]}
        for person, start, end, *_ in frame.itertuples(index=False):
            seconds[person][int(start.timestamp() - MONDAY) : int(end.timestamp() - MONDAY)] = True
        return np.array(list(seconds.values()))

    frame = messy(seed).dropna(subset="end_time")
    stays = load(frame, min_stay_seconds=0, merge_gap_seconds=0)
    assert np.array_equal(observed(stays.to_frame()), observed(frame))
    assert (stays.end - stays.start).sum() == observed(frame).sum()


@pytest.mark.parametrize("seed", range(5))
def test_row_order_does_not_matter(messy, prepare, assert_same, seed):
    frame = messy(seed)
    one, other = (prepare(rows, label_column="purpose") for rows in (frame, frame.sample(frac=1, random_state=seed)))
    assert_same(one, other)
    assert one.check == other.check


@pytest.mark.parametrize("name", ["clean.csv", "clean.tsv.gz", "clean.parquet"])
@pytest.mark.parametrize("zone", [None, "Europe/London"])
def test_written_stays_read_back_as_the_same_chains(messy, load, prepare, assert_same, tmp_path, name, zone):
    frame = messy(len(name)).dropna(subset="end_time")
    write_clean(load(frame, label_column="purpose", timezone=zone), tmp_path / name)
    again = prepare(tmp_path / name, label_column="purpose")
    assert_same(again, prepare(frame, label_column="purpose", timezone=zone))
    assert not again.check.lost


def test_written_stays_are_sorted_and_in_local_time(load, tmp_path):
    (tmp_path / "in.csv").write_text(
        "lat,lng,uid,start,end\n40.75,-73.98,NA,2025-02-10T14:00Z,2025-02-10T15:00Z\n"
        "40.75,-73.98,007,2025-02-10T02:00Z,2025-02-10T09:00Z\n"
    )
    write_clean(load(tmp_path / "in.csv"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "user_id,start_time,end_time,longitude,latitude",
        "007,2025-02-09 21:00:00,2025-02-10 04:00:00,-73.98,40.75",
        "NA,2025-02-10 09:00:00,2025-02-10 10:00:00,-73.98,40.75",
    ]
    with pytest.raises(InputError, match=r"End the name in \.csv"):
        write_clean(load(tmp_path / "in.csv"), tmp_path / "out.xlsx")
