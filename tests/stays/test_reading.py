import geopandas
import numpy as np
import pytest

from ace.core.errors import InputError

TIMES = ["start_time", "end_time"]
IDS = ["007", "7", "9007199254740993", "NA", "Zoë"]


@pytest.fixture
def clean(diary):
    return diary(*(row for id in IDS for row in [(id, 8.5, 17, 900), (id, 18, 31, 0), (id, 81, 82.25, 400)]))


def wkt(frame):
    return "POINT (" + frame.longitude.astype(str) + " " + frame.latitude.astype(str) + ")"


def utc(times, zone="Europe/London"):
    return times.dt.tz_localize(zone).dt.tz_convert("UTC")


def epoch(times, unit="s"):
    return utc(times).dt.as_unit(unit).astype("int64")


def minutes(frame):
    return (frame.end_time - frame.start_time).dt.total_seconds() / 60


def rewritten(frame, write):
    return frame.assign(**{name: write(frame[name]) for name in TIMES})


def renamed(frame, names):
    return frame.set_axis(names.split(), axis=1)


FORMS = {
    "trackintel": lambda f: renamed(
        rewritten(f, utc).iloc[:, :3].assign(geom=wkt(f)), "user_id started_at finished_at geom"
    ),
    "scikit-mobility": lambda f: renamed(f, "uid datetime leaving_datetime lng lat"),
    "mobilkit": lambda f: renamed(f, "uid datetime leaving_datetime lng lat").assign(duration=minutes(f) * 60),
    "MovingPandas": lambda f: renamed(f.iloc[:, :3].assign(geometry=wkt(f)), "traj_id start_time end_time geometry"),
    "upper case": lambda f: f.rename(columns=str.upper),
    "epoch seconds": lambda f: rewritten(f, epoch),
    "epoch milliseconds": lambda f: rewritten(f, lambda times: epoch(times, "ms")),
    "mixed offsets": lambda f: f.assign(start_time=utc(f.start_time), end_time=utc(f.end_time).dt.tz_convert("Japan")),
    "day first": lambda f: rewritten(f, lambda times: times.dt.strftime("%d/%m/%y %H:%M")),
    "month first": lambda f: rewritten(f, lambda times: times.dt.strftime("%m/%d/%Y %I:%M %p")),
    "minutes": lambda f: f.drop(columns="end_time").assign(duration_min=minutes(f)),
    "blank ends": lambda f: f.assign(end_time=None, duration_min=minutes(f)),
    "time spans": lambda f: f.drop(columns="end_time").assign(duration=f.end_time - f.start_time),
    "one date column": lambda f: rewritten(f, lambda times: times.dt.time).assign(date=f.start_time.dt.date),
    "two date columns": lambda f: rewritten(f, lambda times: times.dt.strftime("%H:%M")).assign(
        start_date=f.start_time.dt.normalize(), end_date=f.end_time.dt.strftime("%Y%m%d")
    ),
    "a spare date column": lambda f: f.assign(date="2030-01-01"),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_tools_columns_and_times_give_the_same_chains(clean, prepare, assert_same, tmp_path, form):
    FORMS[form](clean).to_csv(tmp_path / "stays.csv", index=False)
    expected = prepare(clean)
    assert expected.chains.user_ids.tolist() == IDS
    assert_same(prepare(tmp_path / "stays.csv"), expected)
    assert_same(prepare(FORMS[form](clean)), expected)


def test_every_file_format_gives_the_same_chains(clean, prepare, assert_same, tmp_path):
    layer = geopandas.GeoDataFrame(clean.iloc[:, :3], geometry=geopandas.GeoSeries.from_wkt(wkt(clean)), crs=4326)
    layer.to_file(tmp_path / "a.gpkg")
    layer.to_file(tmp_path / "a.geojson", coordinate_precision=17)
    clean.to_parquet(tmp_path / "a.parquet")
    clean.to_parquet(tmp_path / "folder", partition_cols=["user_id"])
    clean.to_csv(tmp_path / "a.tsv.gz", sep="\t")
    text = clean.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    (tmp_path / "a.csv").write_bytes(f"\ufeffStays;;;;\r\n\r\n{text};;;;\r\n(15 rows)".encode())
    for source in [*tmp_path.iterdir(), layer]:
        prepared = prepare(source)
        assert prepared.check.rows_read == 15
        assert_same(prepared, prepare(clean))


def test_a_setting_maps_other_names(clean, prepare, assert_same):
    frame = renamed(clean, "imei von bis a b")
    with pytest.raises(InputError, match=r"no user_id column; its columns are 'imei'.*stay_columns"):
        prepare(frame)
    with pytest.raises(InputError, match="did you mean 'user_id'"):
        prepare(frame, stay_columns={"user": "imei"})
    assert_same(prepare(frame, stay_columns=dict(zip(clean, frame, strict=True))), prepare(clean))


@pytest.mark.parametrize("name", ["visitEnd", "exit_ts", "dur"])
def test_an_end_under_an_unknown_name_is_not_taken_for_check_ins(clean, load, name):
    frame = clean.rename(columns={"end_time": name}).assign(gender="f", weekend=0)
    with pytest.raises(InputError, match=f"'{name}' might be one"):
        load(frame)
    assert load(frame, stay_columns={"end_time": ""}).inferred.all()
    assert load(frame.drop(columns=name)).inferred.all()


def test_nomad_needs_the_unit_of_its_duration_and_knows_its_offset(clean, prepare, assert_same):
    frame = clean.drop(columns=TIMES).assign(
        start_timestamp=epoch(clean.start_time) - 3600, duration=minutes(clean), tz_offset=3600
    )
    with pytest.raises(InputError, match="Set duration_unit"):
        prepare(frame)
    prepared = prepare(frame, duration_unit="minutes")
    assert prepared.check.timezone_source == "the tz_offset column"
    assert_same(prepared, prepare(clean))


def test_instants_go_to_the_zone_of_the_setting_else_of_the_points(diary, prepare):
    frame = rewritten(diary(("a", 14, 15, 0)), utc).assign(longitude=-73.98, latitude=40.75)
    found, given = prepare(frame), prepare(frame, timezone="asia/tokyo")
    assert (found.timezone, found.chains.start.tolist()) == ("America/New_York", [9 * 3600])
    assert (given.timezone, given.chains.start.tolist()) == ("Asia/Tokyo", [23 * 3600])
    with pytest.raises(InputError, match="such as Europe/London"):
        prepare(frame, timezone="Europe/Londn")


def test_local_times_stay_as_written_in_any_zone(clean, prepare, assert_same):
    assert_same(prepare(clean, timezone="Asia/Tokyo"), prepare(clean))


def test_ambiguous_times_are_refused(diary, load):
    frame = diary(("a", 1, 9, 0))
    written = rewritten(frame, lambda times: times.dt.strftime("%d/%m/%Y %H:%M"))
    with pytest.raises(InputError, match="date_order"):
        load(written)
    assert load(written, date_order="day_first").start == load(frame).start
    with pytest.raises(InputError, match="not both local"):
        load(frame.assign(end_time=utc(frame.end_time)))
    with pytest.raises(InputError, match="of the calendar or of the survey day"):
        load(FORMS["one date column"](frame), day_start_hour=4)


@pytest.mark.parametrize("ids", [["9.0072E+15", "9.0073E+15"], [9007199254740993.0, 1.0]])
def test_ids_that_were_rounded_are_refused(diary, load, ids):
    with pytest.raises(InputError, match="rounded as a number"):
        load(diary(*((id, 1, 2, 0) for id in ids)))


def test_projected_points_need_their_system(clean, load):
    points = geopandas.points_from_xy(clean.longitude, clean.latitude, crs=4326).to_crs(32630)
    frame = clean.iloc[:, :3].assign(x=points.x, y=points.y)
    with pytest.raises(InputError, match="set input_crs"):
        load(frame)
    np.testing.assert_allclose(load(frame, input_crs="EPSG:32630").latitude, clean.latitude, rtol=1e-10)


def test_swapped_points_never_choose_the_time_zone(clean, prepare):
    swapped = clean.rename(columns={"longitude": "latitude", "latitude": "longitude"})
    with pytest.raises(InputError, match="Europe/London with longitude and latitude swapped"):
        prepare(rewritten(swapped, utc))
    assert "swapped" in prepare(swapped).check.advice[0]


def test_raster_indices_follow_their_stays(diary, prepare):
    chains = prepare(diary(("a", 20, 30, 0), ("a", 1, 2, 0)).assign(row=[5, None], col=[-1, 2])).chains
    np.testing.assert_equal([chains.row, chains.col], [[np.nan, 5, 5], [2, -1, -1]])


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("2025-02-10 08:00", "9999-12-31 23:59:59", r"data row 3, column 'end_time': '9999-12-31.*max_stay_days"),
        ("2025-02-10 08:00", "2026-02-12 08:00", "more than 366 days"),
        ("2025-02-10 08:00", "0001-01-01 00:00", "more than 366 days"),
        ("9999-02-10 08:00", "9999-02-10 09:00", "between the years 1900 and 2200"),
        ("1970-01-01 00:00", "1970-01-01 01:00", r"data row 3, column 'start_time': '1970.*max_span_days"),
    ],
)
def test_dates_past_the_limits_are_refused_before_days_are_cut(diary, load, start, end, message):
    frame = diary(("a", 1, 2, 0), ("a", 3, 4, 0), ("b", 1, 2, 0)).astype(str)
    frame.loc[2, TIMES] = start, end
    with pytest.raises(InputError, match=message):
        load(frame)


def test_limits_can_be_reached_and_raised(diary, prepare):
    assert len(prepare(diary(("a", 0, 366 * 24, 0))).chains) == 366
    assert len(prepare(diary(("a", 0, 400 * 24, 0)), max_stay_days=400).chains) == 400
    busy = diary(*(("a", step / 15, (step + 1) / 15, step % 2 * 500) for step in range(289)))
    with pytest.raises(InputError, match="'a' has 289 stays on 2025-02-10, more than max_stays_per_chain=288"):
        prepare(busy)
    assert prepare(busy[:288]).chains.lengths.tolist() == [288]
