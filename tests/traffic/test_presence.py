import shutil
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from ace import traffic
from ace.core.errors import InputError
from ace.core.reporting.disclosure import Disclosure
from ace.pipeline.presence import forecast_presence
from ace.simulate.city import simulate
from ace.simulate.settings import CitySettings
from ace.stays.prepare import load_stays, prepare_activity_chain_index
from ace.stays.settings import StaySettings
from ace.traffic.presence import Presence, count_presence

ZONES = gpd.GeoSeries([shapely.box(x, 0, x + 1, 1) for x in range(3)], ["west", "middle", "east"], crs=4326)
PLACES = pd.DataFrame({"longitude": [0.5, 1.5, 2.5, 9], "latitude": 0.5})
HOUR = 3600


@pytest.fixture
def chains():
    """Forty people with two stays a day, on days that start at 04:00. Nobody is seen on the second day."""
    rng = np.random.default_rng(0)
    edges = np.sort(rng.integers(0, 24 * HOUR, (80, 4)), axis=1)
    return SimpleNamespace(
        person=np.arange(40).repeat(2),
        day=np.tile([20_000, 20_002], 40),
        day_start_hour=4,
        chain_of_stay=np.arange(80).repeat(2),
        start=edges[:, ::2].ravel(),
        end=edges[:, 1::2].ravel(),
        place=rng.integers(0, 4, 160),
    )


def test_counts_equal_adding_up_each_stay(chains):
    segment, expected = np.arange(40) % 2, np.zeros((12, 4, 2))
    for chain, start, end, place in zip(chains.chain_of_stay, chains.start, chains.end, chains.place, strict=True):
        for slot in range(4):
            overlap = max(0, min(end, (slot + 1) * 6 * HOUR) - max(start, slot * 6 * HOUR))
            expected[4 * (chains.day[chain] - 20_000) + slot, place, segment[chains.person[chain]]] += overlap
    expected[4:8] = np.nan
    presence = count_presence(chains, PLACES, segment, ZONES, 6 * HOUR, 0)
    np.testing.assert_allclose(presence.people, expected[:, :3] / (6 * HOUR), rtol=1e-6)
    assert str(presence.times[1]) == "2024-10-04 10:00:00"
    weights = pd.DataFrame(presence.weights(), *[presence.series().columns] * 2)
    assert weights["west/0"][weights["west/0"] > 0].to_dict() == {"west/1": 0.5, "middle/0": 1}

    joined = count_presence(chains, PLACES, segment, ZONES, 6 * HOUR, 16)
    assert joined.areas[["area", "zones"]].to_numpy().tolist() == [["west +2", "west | middle | east"]]
    np.testing.assert_allclose(joined.people[:, 0], presence.people.sum(axis=1), rtol=1e-5)


def test_a_step_must_divide_the_day(chains):
    with pytest.raises(InputError, match="does not divide a day"):
        count_presence(chains, PLACES, np.zeros(40, int), ZONES, 7 * HOUR, 0)


def test_small_counts_are_withheld_and_cannot_be_had_by_subtraction():
    people = np.array([[62, 35, 3], [41, 22, 3], [np.nan] * 3])[..., None]
    shared = Presence(people, None, None, np.array([0]), np.array([100])).shareable(Disclosure(16))[..., 0]
    # At first all 100 are seen, so 62 and 35 would give the 3 away. Then 34 are unseen, which covers it.
    np.testing.assert_array_equal(shared, [[60, np.nan, np.nan], [40, 20, np.nan], [np.nan] * 3])


@pytest.mark.slow
def test_on_the_default_simulated_city_it_beats_both_simple_forecasts(tmp_path):
    city, settings = simulate(tmp_path, CitySettings(bands=2)), StaySettings()
    prepared = prepare_activity_chain_index(load_stays(city.stays, settings), settings)
    routine = pd.read_csv(city.truth, dtype=str).set_index("user_id").routine[prepared.chains.user_ids].factorize()[0]
    zones = gpd.read_file(city.zones).set_index("zone_id").geometry.to_crs(4326)
    presence = count_presence(prepared.chains, prepared.places, routine, zones, HOUR, 16)
    metrics = traffic.train(presence.series(), presence.weights()).metrics
    for simple in metrics["baselines"].values():
        assert metrics["mae"] < 0.9 * simple["mae"]
        assert metrics["rmse"] < 0.9 * simple["rmse"]


@pytest.mark.slow
def test_counts_and_forecasts_follow_the_disclosure_rule(small_run, tmp_path):
    result = forecast_presence(small_run.path, tmp_path, epochs=1)
    tables = [pd.read_csv(tmp_path / f"share/{name}.csv").people for name in ("counts", "forecast")]
    for people in (*tables, traffic.load(tmp_path).forecast().forecast):
        assert people.min() >= 16
        assert not (people.dropna() % 5).any()
    assert result.forecast.time.min() == result.counts.time.max() + pd.Timedelta("1h")


@pytest.mark.slow
def test_the_command_and_where_it_may_write(small_run, tmp_path, command):
    run = shutil.copytree(small_run.path, tmp_path / "run")
    for out, message in ((run / "share/presence", "for aggregates"), (run, "own folder")):
        status, printed = command("presence", run, "--out", out)
        assert status == 2
        assert message in printed
    (run / "prepared/zones.parquet").unlink()
    (run / "prepared/census.parquet").unlink()
    assert "Add --zones" in command("presence", run)[1]
    quick = ("--set", "epochs=1", "--set", "steps_per_epoch=1", "--day-type", "weekday")
    assert command("presence", run, "--zones", small_run.city.zones, "--keep-zones", *quick)[0] == 0
    counts = pd.read_csv(run / "presence/share/counts.csv")
    assert set(counts["area"]) == set(gpd.read_file(small_run.city.zones).zone_id)
    assert not (counts.people < 16).any()
