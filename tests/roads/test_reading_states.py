import numpy as np
import pandas as pd
import pytest

from ace.core.errors import InputError
from ace.roads.network import Network
from ace.roads.reading.states import read_sensors, read_states
from ace.series.settings import GraphSettings, SeriesSettings

IDS = ["30", "007", "silent", "4"]
CLOCK = {"start": "2018-10-01", "step": "30min"}
LONDON = "Europe/London"


def roads(ids):
    return Network(np.array(ids, object), np.empty((0, 2), int), np.empty(0), np.empty((len(ids), 0), int))


def read(source, zone=None, ids=IDS, **settings):
    return read_states(source, roads(ids), zone, SeriesSettings(**settings))


def sensors(source, graph, zone=None, drop_unlinked=False, **settings):
    return read_sensors(source, graph, zone, SeriesSettings(**settings), GraphSettings(drop_unlinked=drop_unlinked))


def speeds(start="2018-10-01", step="30min", zone=None):
    times = pd.date_range(start, periods=12, freq=step, tz=zone, name="time")
    table = pd.DataFrame(np.arange(1.0, 37).reshape(12, 3), times, ["4", "30", "007"])
    table.iloc[2, 1] = np.nan
    return table


def long(table):
    return table.melt(ignore_index=False, var_name="road_id", value_name="speed").reset_index()


def dyna(table):
    rows = long(table).fillna({"speed": 0}).set_axis(["time", "entity_id", "traffic_speed"], axis=1)
    return rows.assign(dyna_id=rows.index, type="state")[["dyna_id", "type", "time", "entity_id", "traffic_speed"]]


def assert_holds(states, table, ids=IDS):
    """Each reading is in the slot that holds its instant."""
    expected = {
        (row.road_id, (row.time.timestamp() - states.start) // states.step): row.speed
        for row in long(table).dropna().itertuples()
    }
    assert len(states) == len(expected) == table.count().sum()
    assert (
        dict(zip(zip(np.array(ids)[states.roads], states.slots, strict=True), states.values, strict=True)) == expected
    )
    assert states.slots.min() == 0
    assert (np.diff(states.keys) > 0).all()


SAVED = {
    "libcity.dyna": lambda table, path: dyna(table).to_csv(path, index=False, date_format="%Y-%m-%dT%H:%M:%SZ"),
    "shuffled.dyna.gz": lambda table, path: dyna(table).assign(flow=1).sample(frac=1, random_state=0).to_csv(path),
    "repeated.dyna": lambda table, path: pd.concat([dyna(table)] * 2).to_csv(path, index=False),
    "bigcity.dyna": lambda table, path: dyna(table).drop(columns="time").query("traffic_speed > 0").to_csv(path),
    "dyna.parquet": lambda table, path: dyna(table).to_parquet(path),
    "wide.csv": lambda table, path: table.to_csv(path),
    "no_times.csv": lambda table, path: table.to_csv(path, index=False),
    "long.csv": lambda table, path: long(table).to_csv(path, index=False),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_states(tmp_path, name):
    SAVED[name](speeds(), tmp_path / name)
    states = read(tmp_path / name, **CLOCK)
    assert (states.start, states.step) == (1_538_352_000, 1800)
    assert_holds(states, speeds())


def test_a_flow_of_zero_is_a_reading():
    assert read(dyna(speeds()).assign(traffic_flow=0), channel="traffic_flow").values.tolist() == [0] * 36


def test_slots_are_exact_for_large_ids_and_start_is_local():
    rows = dyna(speeds()).drop(columns="time")
    rows["dyna_id"] += 12 * 2**30
    assert_holds(read(rows, "Asia/Shanghai", **CLOCK), speeds(zone="Asia/Shanghai"))


def test_only_the_readings_count_towards_the_limit():
    ids = list(map(str, range(40_000)))
    times = pd.date_range("2018-10-01", periods=4000, freq="30min").repeat(10)
    states = read(pd.DataFrame({"time": times, "road": ids, "speed": 9}), ids=ids)
    assert states.slots.tolist() == [road // 10 for road in range(40_000)]


@pytest.mark.parametrize("layout", [lambda table: table, lambda table: table[::-1], dyna])
@pytest.mark.parametrize(
    ("start", "step"),
    [("2025-03-29 23:00", "30min"), ("2025-10-25 23:00", "30min"), ("2025-03-25", "1D"), ("2025-10-20", "1D")],
)
def test_clock_changes(start, step, layout):
    table = speeds(start, step, LONDON)
    assert_holds(read(layout(table)), table)
    assert_holds(read(layout(table.tz_convert("UTC")), LONDON), table)
    assert_holds(read(layout(table.tz_localize(None)), LONDON), table)


def test_a_skipped_hour_may_be_in_the_file_if_it_is_empty():
    table = speeds("2025-03-29 23:00")
    with pytest.raises(InputError, match=r"row 5 .*clocks skipped"):
        read(table, LONDON)
    table.iloc[4:6] = np.nan
    assert_holds(read(table, LONDON), table.dropna(how="all").tz_localize(LONDON))


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (lambda d: d.replace({"entity_id": {"007": "7"}}), {}, r"row 25 \(and 11 more\).*'7' is not a road"),
        (lambda d: speeds().rename(columns={"4": "x"}), {}, "column 'x', which is not a road"),
        (lambda d: d.assign(type="trajectory").drop(columns="traffic_speed"), {}, "trips, not traffic states"),
        (lambda d: d.drop(columns="time"), {}, "start=2018-10-01"),
        (lambda d: d.drop(columns="time").assign(dyna_id=d.dyna_id + 1), CLOCK, "does not count from 0"),
        (lambda d: d.sort_values("time").drop(columns="time").assign(dyna_id=range(36)), CLOCK, "road after road"),
        (lambda d: d.drop(columns="time").assign(dyna_id=d.dyna_id / 2), CLOCK, "row 2.*whole number"),
        (lambda d: d.drop(columns="time").replace({"dyna_id": {3: 4}}), CLOCK, "row 4: its dyna_id occurs twice"),
        (lambda d: pd.concat([d, d[3:4].assign(traffic_speed=99)]), {}, "row 4.*twice with different readings"),
        (lambda d: d.rename(columns={"traffic_speed": "a"}).assign(b=1), {}, "channel=COLUMN"),
        (lambda d: d.assign(traffic_speed=0), {}, "no readings"),
        (lambda d: d[:0], {}, "no rows"),
    ],
)
def test_bad_states_are_refused_with_the_cause(spoil, settings, message):
    with pytest.raises(InputError, match=message):
        read(spoil(dyna(speeds())), **settings)


def test_sensors_become_roads_linked_both_ways():
    links = pd.DataFrame({"from": ["4", "007"], "to": ["30", "30"], "weight": [8, 2]})
    network, states, zone = sensors(speeds(), links)
    assert network.links.tolist() == [[0, 1], [1, 0], [1, 2], [2, 1]]
    assert network.weights.tolist() == [1, 1, 0.25, 0.25]
    assert (network.features.shape, network.lengths, zone) == ((3, 0), None, None)
    assert_holds(states, speeds(), network.ids)

    network, states, _ = sensors(speeds(), links[1:], drop_unlinked=True)
    assert (network.ids.tolist(), network.links.tolist()) == (["30", "007"], [[0, 1], [1, 0]])
    assert_holds(states, speeds().drop(columns="4"), network.ids)


def test_sensors_without_times():
    _, states, zone = sensors(speeds().to_numpy(), np.ones((3, 3)))
    assert np.isnan(states.start)
    assert (states.step, states.slots.max(), zone) == (1, 11, None)


def test_the_zone_of_sensors(tmp_path):
    graph, path = np.ones((3, 3)), tmp_path / "s.csv"
    assert sensors(speeds(zone="Asia/Kolkata"), graph)[2] == "Asia/Kolkata"
    assert sensors(speeds().to_numpy(), graph, start="2018-10-01T00:00-07:00", step="1h")[2] == "Etc/GMT+7"
    speeds(zone="Asia/Tokyo").to_csv(path)
    network, states, zone = sensors(path, graph)
    assert pd.Timestamp(states.start, unit="s", tz=zone).hour == 0
    assert_holds(states, speeds(zone="Asia/Tokyo"), network.ids)
    for table in (speeds(zone="Asia/Kolkata"), speeds("2025-10-26", zone=LONDON)):
        table.to_csv(path)
        with pytest.raises(InputError, match="Set timezone"):
            sensors(path, graph)
    assert sensors(path, graph, "europe/london")[2] == LONDON


@pytest.mark.slow
def test_los_loop(real_data):
    table, graph = (real_data / "los_loop" / name for name in ("los_speed.csv", "los_adj.csv"))
    network, states, _ = sensors(table, graph, start="2012-03-01", step="5min")
    np.testing.assert_array_equal(states.values.reshape(207, -1).T, pd.read_csv(table).astype(np.float32))
    weights = np.loadtxt(graph, delimiter=",") * (1 - np.eye(207))
    np.testing.assert_allclose(network.weights, weights[weights > 0], rtol=1e-6)
