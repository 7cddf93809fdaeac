import numpy as np
import pandas as pd
import pytest

from ace.core.errors import InputError
from ace.roads.network import Network
from ace.roads.reading.settings import ReadingSettings
from ace.roads.reading.trips import read_trips

NETWORK = Network(np.array(["10", "7", "3", "5"], object), np.array([[0, 1]]), np.ones(1), np.empty((4, 0), int))
T = 1_540_000_000  # 2018-10-20 01:46:40 UTC
PATHS = [[10, 7, 7, 3], [5], [3, 10]]
TIMES = [[T, T + 5, T + 8, T + 8], [T + 60], [T + 9, T + 30]]


def frame(paths=PATHS, times=TIMES, **columns):
    return pd.DataFrame({"path": paths, "tlist": times, **columns})


def read(source, zone=None, need_times=True, **settings):
    return read_trips(source, NETWORK, zone, ReadingSettings(**settings), need_times=need_times)


def written(times, form, shift=0):
    return [",".join(pd.to_datetime(np.add(row, shift), unit="s").strftime(form)) for row in times]


def visits():
    long = frame(trip_id=list("abc"), driver=["1", "02", "1"]).explode(["path", "tlist"])
    return long.rename(columns={"path": "road_id", "tlist": "time"}).reset_index(drop=True)


WHO = {"id": list("abc"), "usr_id": ["1", "02", "1"]}
JOINED = [",".join(map(str, path)) for path in PATHS]
FORMS = {
    "lists": frame(**WHO),
    "arrays": frame([np.array(path) for path in PATHS], [np.array(times) for times in TIMES], **WHO),
    "numpy numbers": frame([list(np.array(path)) for path in PATHS], **WHO),
    "floats": frame(*([list(map(float, row)) for row in rows] for rows in (PATHS, TIMES)), **WHO),
    "text ids": frame([list(map(str, path)) for path in PATHS], **WHO),
    "milliseconds": frame(times=[[time * 1000 for time in times] for times in TIMES], **WHO),
    "timestamps": frame(times=[list(pd.to_datetime(times, unit="s", utc=True)) for times in TIMES], **WHO),
    "local clock": frame(times=written(TIMES, "%d/%m/%Y %H:%M:%S", 8 * 3600), **WHO),
    "hoser": pd.DataFrame(
        {"mm_id": WHO["id"], "entity_id": WHO["usr_id"], "traj_id": [0, 0, 1], "rid_list": JOINED}
    ).assign(time_list=written(TIMES, "%Y-%m-%dT%H:%M:%SZ")),
    "visits": visits(),
    "visits in any order": visits().assign(seq=range(7)).iloc[[3, 2, 4, 6, 0, 5, 1]],
    "newest first": visits().iloc[[3, 2, 1, 0, 4, 6, 5]],
    "position along the road": visits().assign(position=[0.9, 0.2, 0.7, 0.1, 0, 0.5, 0.4]),
    "trip_id before id": frame(**WHO | {"id": [7, 8, 9], "trip_id": WHO["id"]}),
    "route_id": frame(route_id=WHO["id"], usr_id=WHO["usr_id"]),
    "mixed visits": visits().iloc[[1, 4, 6, 0, 2, 5, 3]],
}


@pytest.mark.parametrize("saved", ["frame", ";", ",", "parquet"])
@pytest.mark.parametrize("form", FORMS)
def test_every_layout_gives_the_same_trips(tmp_path, form, saved):
    source = FORMS[form]
    if saved == "parquet":
        source.to_parquet(source := tmp_path / "trips.parquet", index=False)
    elif saved != "frame":
        source.to_csv(source := tmp_path / "trips.csv", sep=saved, index=False)
    trips = read(source, "Asia/Shanghai")
    assert (trips.ids.tolist(), trips.labels.tolist()) == (WHO["id"], WHO["usr_id"])
    assert trips.counts.tolist() == [3, 1, 2]
    assert trips.roads.tolist() == [0, 1, 2, 3, 2, 0]
    assert (trips.seconds - T).tolist() == [0, 5, 8, 60, 9, 30]
    assert (trips.journeys.tolist(), trips.parts.tolist()) == ([0, 1, 2], [-1] * 3)
    assert trips.observed.all()


def test_flags_split_and_label():
    trips = read(
        frame(filled=[[0, 1, 0, 1], [0], None], source_split=["Train", "valid", "test"], vflag=["1.0", "0.0", None]),
        label_column="vflag",
    )
    assert trips.observed.tolist() == [True, True, False, True, True, True]
    assert trips.parts.tolist() == [0, 1, 2]
    assert trips.labels.tolist() == ["1", "0", None]
    assert trips.ids.tolist() == ["1", "2", "3"]
    with pytest.raises(InputError, match=r"data row 2.*not train, valid or test"):
        read(frame(split=["train", "other", "test"]))


def test_file_names_give_the_split(tmp_path):
    for row, name in enumerate(["train", "val", "test"]):
        frame(mm_id=0)[row : row + 1].to_csv(tmp_path / f"{name}.csv", index=False)
    trips = read(tmp_path / "{train,val,test}.csv")
    assert dict(zip(trips.counts.tolist(), trips.parts.tolist(), strict=True)) == {3: 0, 1: 1, 2: 2}
    assert len(set(trips.ids)) == 3
    assert read(tmp_path / "test.csv").parts.tolist() == [-1]
    (tmp_path / "val.csv").rename(tmp_path / "more.csv")
    with pytest.raises(InputError, match=r"more\.csv has no train, val or test"):
        read(tmp_path)


def test_a_trip_s_visits_may_lie_in_several_files_and_its_id_count_within_its_driver(tmp_path):
    long = visits().drop(columns="trip_id").assign(traj_id=[0, 0, 0, 0, 0, 1, 1])
    long[:2].to_csv(tmp_path / "part-0.csv")
    long[2:].to_csv(tmp_path / "part-1.csv")
    assert read(tmp_path).counts.tolist() == [3, 1, 2]


def test_pieces_and_copies_stay_together_in_the_earliest_part():
    starts = [0, 100, 200, 100, 3 * 86_400, 300, 400]
    trips = frame([[10, 7]] * 7, [[T + start, T + start + 9] for start in starts])
    trips = trips.assign(usr_id=list("aabcaaa"), traj_id=[1, 1, 1, 5, 1, None, None])
    read_ = read(trips.assign(split=["test", "train", "test", "val", "test", "val", "test"]))
    assert read_.journeys.tolist() == [0, 0, 1, 0, 2, 3, 4]
    assert read_.parts.tolist() == [0, 0, 2, 0, 2, 1, 2]
    with pytest.raises(InputError, match="most of them"):
        read(trips[:2].assign(split=["train", "test"]))


def test_a_trip_runs_on_while_the_clocks_go_back():
    trips = read(frame([[10, 7]], ["2018-10-28 01:59:50,2018-10-28 01:00:10"]), "Europe/Lisbon")
    assert trips.seconds[0] == pd.Timestamp("2018-10-28 00:59:50Z").timestamp()
    assert trips.durations[0] == 20


@pytest.mark.parametrize("times", [[f"{T}", f"{T + 1}"], ["2018-10-20T01:46:40Z", "2018-10-20T01:46:41Z"]])
def test_bad_trips_are_reported_by_row_or_left_out(times, caplog):
    early, late = times
    rows = [
        ("10,7", f"{early},{late}", None),
        ("10,99", f"{early},{late}", "a road that is not in the network"),
        ("10,7", f"{late},{early}", "time running backwards"),
        ("10,7,3", f"{early},{late}", "lists of roads and times of unequal length"),
        ("[]", "[]", "an empty path"),
        ("10,7", f"{early},soon", "a time that cannot be read"),
        ("3,5", f"{early},{early}", None),
    ]
    source = pd.DataFrame(rows, columns=["path", "tlist", "cause"])
    with pytest.raises(InputError, match=r"(?s)5 of 7 trips.*skip_bad_trips=true") as error:
        read(source)
    trips = read(source, skip_bad_trips=True)
    for row, cause in source.cause.dropna().items():
        assert f"1 with {cause}: data row {row + 1}" in str(error.value)
        assert f"1 with {cause}: data row {row + 1}" in caplog.text
    assert (trips.ids.tolist(), trips.roads.tolist()) == (["1", "7"], [0, 1, 2, 3])
    assert (trips.seconds - T).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (visits().iloc[[0, 3, 1, 4]], "time running backwards: data row 3"),
        (frame(times=[[T, T, T, T], [0], [T, T]]), "cannot be read: data row 2"),
        (frame(times=[[0, 5, 8, 8], [60], [9, 30]]), "not a date and time"),
        (frame(times=[str(np.array(times, float) + 1234) for times in TIMES]), "rounded"),
        (visits().assign(driver=list("aAaabcc")), "data row 2.*two drivers"),
        (frame([[10]], ["03/04/2018 10:00"]), "date_order"),
        (frame(filled=[[0], [0], [0, 2]]), r"(?s)unequal length: data row 1.*not 0 or 1: data row 3"),
        (frame(times=[[T, None, T, T], [T], [T, T]]), r"data row 1 \(blank\)"),
        (frame([[(1, 2, 0), (2, 3, 0)]], [[T, T]]), "OSMnx"),
        (frame(["[(10, 7, 3)]"], [[T, T, T]]), "OSMnx"),
        (frame([[], [], []]), "3 with an empty path"),
        (frame()[["path"]], "has no times"),
        (frame()[["tlist"]], "no column of roads"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


def test_predictions_need_no_times():
    assert np.isnan(read(frame()[["path"]], need_times=False).seconds).all()
    source = frame(times=[[T], None, []], start_time=["2018-10-20", "2018-10-20 09:47:40", None])
    seconds = read(source, "Asia/Shanghai", need_times=False).seconds
    np.testing.assert_array_equal(seconds - T, [0, np.nan, np.nan, 60, np.nan, np.nan])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (visits().assign(position=np.linspace(0, 1, 7)), "data row 2.*different whole numbers"),
        (visits().assign(seq=[1, 2, 2, 3, 1, 1, 2]), "data row 3.*different whole numbers"),
        (visits().sort_values("road_id"), "order of the visits is unknown"),
        (visits().assign(rank=1, probability=0.5), "not routes"),
    ],
)
def test_untimed_visits_need_an_order(source, message):
    with pytest.raises(InputError, match=message):
        read(source.drop(columns="time"), need_times=False)


@pytest.mark.parametrize("name", ["time", "timestamp", "depart", "start"])
def test_two_ends_and_a_departure_are_a_trip_to_predict(name, caplog):
    caplog.set_level("INFO")
    source = pd.DataFrame({"origin": [10, 3], "destination": ["5", "7"], name: [T, None], "split": "holdout"})
    trips = read(source, need_times=False)
    assert (trips.counts.tolist(), trips.roads.tolist(), trips.seconds[0]) == ([2, 2], [0, 3, 2, 1], T)
    assert caplog.messages == ["1 of 2 trips have no departure time."]


@pytest.mark.parametrize("ids", [{"id": list("ABA")}, {"trip_id": ["A", None, "C"]}, {"OrderID": list("ABC")}])
def test_row_numbers_never_stand_in_silently(ids, caplog):
    assert read(frame(**ids)).ids.tolist() == list("123")
    assert repr(*ids) in caplog.text and "rows from 1" in caplog.text
