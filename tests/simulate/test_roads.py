"""The road city, judged from its files alone."""

import json
from dataclasses import replace
from itertools import combinations, pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyproj
import pytest
import typer
import tzfpy
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from typer.testing import CliRunner

from ace.cli.roads_simulate import simulate
from ace.core.errors import InputError
from ace.simulate.roads import RoadCitySettings, simulate_roads

TINY = RoadCitySettings(roads=100, drivers=6, days=5)


def read(files):
    roads = pd.read_csv(files.roads, converters={"coordinates": json.loads})
    lines = np.array(roads.coordinates.tolist())
    states = pd.read_csv(files.speeds, parse_dates=["time"])
    speeds = states.pivot(index="time", columns="entity_id", values="traffic_speed")
    return SimpleNamespace(
        roads=roads,
        lines=lines,
        links=pd.read_csv(files.links)[["origin_id", "destination_id"]].to_numpy(),
        trips=pd.read_csv(files.trips, sep=";", converters={"path": json.loads, "tlist": json.loads}),
        states=states,
        speeds=speeds.tz_convert(tzfpy.get_tz(*lines[0, 0])),
    )


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return read(simulate_roads(tmp_path_factory.mktemp("roads"), RoadCitySettings(roads=400, drivers=24, days=14)))


@pytest.mark.parametrize(("seed", "roads"), [(0, 60), (1, 60), (2, 100), (3, 100), (4, 300), (5, 700)])
def test_trips_follow_real_links_in_one_connected_town(tmp_path, seed, roads):
    city = read(simulate_roads(tmp_path, replace(TINY, seed=seed, roads=roads, days=2)))
    assert len(city.roads) == pytest.approx(roads, rel=0.2)
    u, v = city.roads.u.tolist(), city.roads.v.tolist()
    links = set()
    for road in range(len(u)):
        leaving = [other for other in range(len(u)) if u[other] == v[road]]
        links |= {(road, other) for other in [other for other in leaving if v[other] != u[road]] or leaving}
    assert set(map(tuple, city.links.tolist())) == links
    assert connected_components(coo_array((np.ones(len(links)), city.links.T)), connection="strong")[0] == 1
    assert (city.lines[city.links[:, 0], -1] == city.lines[city.links[:, 1], 0]).all()
    assert city.trips.usr_id.nunique() == 6
    for trip in city.trips.itertuples():
        assert set(pairwise(trip.path)) <= links
        assert len(trip.tlist) == len(trip.path)
    for _, own in city.trips.groupby("usr_id"):
        times = np.concatenate(own.tlist.tolist())
        assert (np.diff(times) > 0).all()
        assert city.speeds.index[0].timestamp() <= times[0] < times[-1] < city.speeds.index[-1].timestamp() + 1800


def test_files_have_the_public_layouts_and_true_lengths(city):
    assert ",".join(city.roads) == "geo_id,type,coordinates,highway,lanes,length,maxspeed,u,v"
    assert ";".join(city.trips) == "id;path;tlist;usr_id;traj_id"
    assert ",".join(city.states) == "dyna_id,type,time,entity_id,traffic_speed"
    assert (city.states.entity_id == city.states.dyna_id // (14 * 48)).all()
    assert set(np.diff(city.speeds.index)) == {pd.Timedelta("30min")}
    metres = pyproj.Geod(ellps="WGS84").inv(*city.lines[:, 0].T, *city.lines[:, 1].T)[2]
    np.testing.assert_allclose(city.roads.length, metres, rtol=0.001)


def test_rush_hours_keep_the_local_clock_and_have_a_direction(city):
    clock = city.speeds.index
    assert abs(clock[0].utcoffset()) > pd.Timedelta("3h")
    relative = city.speeds / city.speeds[clock.hour < 4].mean()
    weekday, weekend = (
        days.groupby(days.index.hour).mean()
        for days in (relative[clock.day_of_week < 5], relative[clock.day_of_week >= 5])
    )
    for rush in (8, 17):
        assert weekday.loc[rush].mean() < 0.9 * min(weekday.loc[12].mean(), weekend.loc[rush].mean())
    radius = np.linalg.norm(city.lines - city.lines.mean(axis=(0, 1)), axis=2)
    inbound, outbound = radius[:, 1] < radius[:, 0] - 0.001, radius[:, 1] > radius[:, 0] + 0.001
    assert weekday.loc[8][inbound].mean() < 0.9 * weekday.loc[8][outbound].mean()
    assert weekday.loc[17][outbound].mean() < 0.9 * weekday.loc[17][inbound].mean()


def test_incidents_pass_and_spread_upstream(tmp_path):
    calm, city = (read(simulate_roads(tmp_path, replace(TINY, incidents=rate))) for rate in (0, 0.7))
    left = (city.speeds / calm.speeds).to_numpy()
    assert 0 < (left < 0.95).mean() < 0.05
    slot, road = np.unravel_index(left.argmin(), left.shape)
    assert left[slot, road] < 0.5
    assert left[slot - 5, road] == left[slot + 5, road] == 1
    assert (left[slot, city.links[city.links[:, 1] == road, 0]] < 0.9).all()


def test_durations_follow_the_speeds_at_the_time_of_passing(city):
    speeds, length, first = city.speeds.to_numpy(), city.roads.length.to_numpy(), city.speeds.index[0].timestamp()
    taken, then, on_average = [], [], []
    for trip in city.trips.itertuples():
        roads, slots = trip.path[:-1], [int((time - first) // 1800) for time in trip.tlist[:-1]]
        taken.append(trip.tlist[-1] - trip.tlist[0])
        then.append((3.6 * length[roads] / speeds[slots, roads]).sum())
        on_average.append((3.6 * length[roads] / speeds[:, roads].mean(axis=0)).sum())
    excess = np.log(np.divide(taken, then))
    assert 0.05 < np.median(excess) < 0.3  # the waits at junctions
    assert excess.std() < 0.85 * np.log(np.divide(taken, on_average)).std()
    assert pd.Series(excess).groupby(city.trips.usr_id).mean().std() > 0.04  # each driver's pace


def test_drivers_keep_their_own_routes_between_the_same_ends(city):
    trips = city.trips.assign(
        origin=[city.roads.u[path[0]] for path in city.trips.path],
        destination=[city.roads.v[path[-1]] for path in city.trips.path],
    )
    own, others = [], []
    for _, alike in trips.groupby(["origin", "destination"]):
        for a, b in combinations(alike.itertuples(), 2):
            (own if a.usr_id == b.usr_id else others).append(a.path == b.path)
    assert len(others) > 200
    assert np.mean(others) + 0.1 < np.mean(own) < 0.9


def test_one_seed_gives_the_same_bytes(tmp_path):
    first, again, other = (
        [path.read_bytes() for path in simulate_roads(tmp_path, replace(TINY, seed=seed))] for seed in (0, 0, 1)
    )
    assert first == again
    assert not set(first) & set(other)


def test_a_users_own_file_is_kept(tmp_path):
    files = simulate_roads(tmp_path, TINY)
    files.trips.write_text("mine")
    with pytest.raises(InputError, match=r"would overwrite trips\.csv,"):
        simulate_roads(tmp_path, TINY)
    assert files.trips.read_text() == "mine"
    assert all(path.exists() for path in files)


def test_the_command_takes_settings_and_names_the_next_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(simulate)
    result = CliRunner().invoke(app, ["my town", "--drivers", "2", "--set", "roads=100", "--set", "days=1"])
    assert "Next: ace roads train 'my town' --out 'my town/model'" in result.output
    assert set(pd.read_csv("my town/trips.csv", sep=";").usr_id) == {0, 1}
    assert "drivers is 0" in str(CliRunner().invoke(app, ["town", "--drivers", "0"]).exception)
