import numpy as np
import pandas as pd
import pytest

from ace.core.errors import InputError
from ace.series.series import read_series
from ace.series.settings import SeriesSettings

CLOCK = {"start": "2025-05-13", "step": "1h"}


@pytest.fixture
def clean():
    """Thirty hours at six sensors, with a lone gap and a whole step missing."""
    times = pd.date_range("2025-05-13", periods=30, freq="1h", name="time")
    table = pd.DataFrame(
        np.random.default_rng(0).normal(50, 8, (30, 6)).round(1), times, ["007", "12", "b", "c", "d", "=e"]
    )
    table.iloc[3, 1] = table.iloc[5] = np.nan
    return table


def read(source, **settings):
    return read_series(source, SeriesSettings(**settings))


def long(table):
    return table.melt(ignore_index=False, var_name="Sensor ID", value_name="speed").dropna().reset_index()


def in_two_columns(table):
    return table.assign(Date=table.index.strftime("%d/%m/%Y"), Time=table.index.strftime("%H:%M"))


def assert_same(series, expected, named=True):
    np.testing.assert_array_equal(series, expected.astype(np.float32))
    assert series.index.tolist() == expected.index.tolist()
    assert series.columns.tolist() == (expected.columns.tolist() if named else list("012345"))


SAVED = {
    "plain.csv": lambda table, path: table.to_csv(path),
    "nameless_index.csv": lambda table, path: table.rename_axis(None).to_csv(path),
    "odd_name.csv": lambda table, path: table.rename_axis("Zeit").to_csv(path, na_rep="NA"),
    "excel.csv": lambda table, path: table.to_csv(
        path, sep=";", decimal=",", encoding="utf-8-sig", date_format="%d.%m.%Y %H:%M", lineterminator=";\r\n"
    ),
    "reversed_without_empty_row.csv.gz": lambda table, path: table.dropna(how="all")[::-1].to_csv(path),
    "repeated_rows.csv": lambda table, path: pd.concat([table, table[:4]]).to_csv(path),
    "date_and_time.csv": lambda table, path: in_two_columns(table).to_csv(path, index=False),
    "long.csv": lambda table, path: long(table)[::-1].to_csv(path, index=False),
    "long_with_index.csv": lambda table, path: long(table).to_csv(path),
    "wide.parquet": lambda table, path: table.rename_axis(None).to_parquet(path),
    "long.parquet": lambda table, path: long(table).to_parquet(path),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_series(clean, tmp_path, name):
    SAVED[name](clean, tmp_path / name)
    series = read(tmp_path / name)
    assert len(series.columns) == 6
    assert_same(series[clean.columns], clean)


def test_data_frames(clean):
    for frame in (clean, clean.rename_axis(None), clean.reset_index(), long(clean).set_index(["time", "Sensor ID"])):
        assert_same(read(frame)[clean.columns], clean)


@pytest.mark.parametrize(("header", "index"), [(True, False), (False, False), (True, True)])
def test_without_times_an_empty_row_keeps_its_place(clean, tmp_path, header, index):
    clean.reset_index(drop=True).to_csv(tmp_path / "s.csv", header=header, index=index)
    assert_same(read(tmp_path / "s.csv", **CLOCK), clean, named=header)


def test_times_without_a_header(clean, tmp_path):
    clean.to_csv(tmp_path / "s.csv", header=False)
    assert_same(read(tmp_path / "s.csv"), clean, named=False)


def test_pems_and_knowair_arrays(clean, tmp_path):
    channels = np.stack([clean.fillna(0), clean + 1, clean + 2], axis=-1)
    np.savez(tmp_path / "pems.npz", data=channels, other=[1])
    np.save(tmp_path / "air.npy", channels)
    (tmp_path / "ids.txt").write_text("\n".join(clean.columns))
    assert_same(read(tmp_path / "pems.npz", missing_value=0, node_ids_path=tmp_path / "ids.txt", **CLOCK), clean)
    assert_same(read(tmp_path / "air.npy", channel="-1", **CLOCK), clean + 2, named=False)
    assert read(channels).index.tolist() == list(range(30))


def test_a_pickled_array_is_not_opened(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="Python objects"):
        read(tmp_path / "objects.npy")


@pytest.mark.parametrize("step", ["30s", "7min", "1D", "7D"])
def test_any_regular_step(clean, tmp_path, step):
    clean.index = pd.date_range("2025-01-01", periods=30, freq=step, name="date")
    clean.to_csv(tmp_path / "s.csv")
    assert_same(read(tmp_path / "s.csv"), clean)


def test_days_stay_regular_when_the_clocks_change(clean):
    clean.index = pd.date_range("2025-03-20", periods=30, tz="Europe/London")
    assert_same(read(clean), clean.tz_localize(None))


def test_the_night_that_the_clocks_go_back(clean, tmp_path):
    clean.index = pd.date_range("2025-10-25 12:00", periods=30, freq="1h", tz="Europe/London", name="time")
    clean.to_csv(tmp_path / "s.csv")
    assert_same(read(tmp_path / "s.csv"), clean)
    for series in (read(clean), read(tmp_path / "s.csv", timezone="europe/london")):
        assert series.index.hour.tolist() == clean.index.hour.tolist()
    local = clean.tz_localize(None)
    with pytest.raises(InputError, match="set timezone"):
        read(local)
    assert_same(read(local, timezone="Europe/London"), local[~local.index.duplicated()])


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (lambda t: t.rename(index={t.index[4]: t.index[4] + pd.Timedelta("7min")}), {}, "row 5.*off the series' step"),
        (lambda t: t.rename(index={t.index[4]: pd.Timestamp("1970-01-01")}), {}, "1970.*far from the rest"),
        (lambda t: t.astype(object).replace({t.iloc[0, 0]: "slow"}), {}, "'slow' is not a number"),
        (lambda t: t.rename(columns={"b": "c"}), {}, "more than one column named 'c'"),
        (lambda t: t.reset_index(drop=True).dropna(), {}, "'4' does not follow the row before"),
        (lambda t: t.fillna(-9999), {}, "Set missing_value=-9999"),
        (lambda t: t.fillna(9.96921e36), {}, r"Set missing_value=9.96921e\+36"),
        (lambda t: t * np.nan, {}, "no readings"),
        (lambda t: long(t).assign(flow=1), {}, "channel=COLUMN"),
        (lambda t: long(t).drop(columns="time"), {}, "no column 'time'"),
        (lambda t: t, {"step": "5min"}, "step of 1h, not 5min"),
        (lambda t: t, {"start": "2020-01-01"}, "its own times"),
        (np.asarray, {"start": "2020-01-01"}, "needs both"),
        (np.asarray, {"start": "03/04/2020", "step": "1h"}, "start is"),
        (np.asarray, {"start": "2020-01-01", "step": "5"}, "with its unit"),
        (np.asarray, {"channel": "3"}, "channel is"),
        (lambda t: np.broadcast_to(0, (10**6, 1000)), {}, "limit is 100,000,000"),
    ],
)
def test_bad_series_are_refused_with_the_cause(clean, spoil, settings, message):
    with pytest.raises(InputError, match=message):
        read(spoil(clean), **settings)


@pytest.fixture
def limit(monkeypatch):
    for module in ("series", "timeline"):
        monkeypatch.setattr(f"ace.series.{module}.MOST_READINGS", 180)


def test_a_long_table_may_reach_the_limit(clean, limit, tmp_path):
    table = clean.reset_index().melt("time", var_name="node").assign(flow=1, occupancy=2, lanes=3)
    table.to_csv(tmp_path / "long.csv", index=False)
    table.to_parquet(tmp_path / "by_node", partition_cols=["node"], index=False)
    for source in (table, tmp_path / "long.csv", tmp_path / "by_node"):
        assert read(source, channel="value").shape == (30, 6)
    with pytest.raises(InputError, match="too many rows"):
        read(pd.concat([table, table[:1]]), channel="value")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_reading_stops_at_the_file_that_passes_the_limit(clean, limit, tmp_path, suffix):
    table = clean.reset_index().melt("time", var_name="node")
    for name, rows in (("a", table[:100]), ("b", table[:81])):
        getattr(rows, f"to_{suffix}")(tmp_path / f"{name}.{suffix}", index=False)
    (tmp_path / "c.parquet").write_text("damaged, but never opened")
    with pytest.raises(InputError, match="too many rows: with these columns the limit is 180"):
        read(tmp_path)


def test_a_map_layer_has_the_same_limit(limit, tmp_path):
    import pyogrio

    pyogrio.write_dataframe(pd.DataFrame({"time": "2025-05-13", "node": range(181), "value": 1}), tmp_path / "a.gpkg")
    with pytest.raises(InputError, match="too many rows"):
        read(tmp_path / "a.gpkg")
