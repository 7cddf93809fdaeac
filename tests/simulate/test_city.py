import tracemalloc
from dataclasses import astuple, replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from pyproj import Transformer
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import adjusted_mutual_info_score

from ace.simulate import city as city_module
from ace.simulate.city import simulate
from ace.simulate.settings import CitySettings
from ace.stays.prepare import load_and_prepare_stays
from ace.stays.settings import StaySettings

SMALL = CitySettings(users=60, city_km=2, bands=4)
MONDAY = pd.Timestamp("2025-05-05")


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("city"), CitySettings(users=2000, seed=11, bands=32))


def read_stays(files):
    return pd.read_csv(files.stays, parse_dates=["start_time", "end_time"])


def pixels_at(path, table):
    with rasterio.open(path) as raster:
        x, y = Transformer.from_crs(4326, raster.crs, always_xy=True).transform(table.longitude, table.latitude)
        rows, columns = rasterio.transform.rowcol(raster.transform, x, y)
        assert min(rows.min(), columns.min()) >= 0
        return raster.read()[:, rows, columns].T, np.array(raster.descriptions)


def function_at(files, table):
    probabilities, names = pixels_at(files.functions, table)
    return names[probabilities.argmax(axis=1)]


def stays_a_chain(stays):
    midnights = pd.date_range(MONDAY, stays.end_time.max())
    today = [(stays.start_time < day + pd.Timedelta(days=1)) & (stays.end_time > day) for day in midnights]
    counts = pd.concat([stays.user_id[rows].value_counts() for rows in today])
    return counts[counts >= 2]


def stays_at(stays, day, hour):
    moment = MONDAY + pd.Timedelta(days=day, hours=hour)
    return stays[(stays.start_time <= moment) & (stays.end_time > moment)]


def test_the_panel_is_shaped_like_the_published_study(city):
    stays = read_stays(city)
    chains = stays_a_chain(stays)
    prepared = load_and_prepare_stays(city.stays, StaySettings(min_stays_per_chain=2)).chains
    assert (len(prepared), prepared.lengths.sum()) == pytest.approx((len(chains), chains.sum()), rel=0.02)
    assert list(stays) == ["user_id", "start_time", "end_time", "longitude", "latitude"]
    assert stays.start_time.min() == MONDAY
    assert 4.2 < chains.mean() < 4.8
    assert 6.3 < len(chains) / 2000 < 7.7
    assert (stays.start_time.dt.date < stays.end_time.dt.date).mean() > 0.1
    assert np.ptp(chains.groupby(level=0).size().quantile([0.1, 0.9])) >= 6


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"users": 1, "days": 1},
        {"days": 1, "gaps": 3, "deviation": 3, "users": 500},
        {"routines": 12, "deviation": 3, "errands": 60, "zoning": 1},
        {"routines": 1, "deviation": 0, "errands": 0, "gaps": 0, "zoning": 0, "character": 0, "pixel_noise": 0},
    ],
)
def test_everyone_has_ordered_stays_that_never_overlap(tmp_path, monkeypatch, changes):
    monkeypatch.setattr(city_module, "PERSON_DAYS_PER_CHUNK", 350)
    settings = replace(SMALL, **changes)
    files = simulate(tmp_path, settings)
    stays, truth = read_stays(files), pd.read_csv(files.truth)
    assert len(truth) == settings.users
    assert list(stays.user_id.unique()) == list(truth.user_id)
    assert (stays.end_time - stays.start_time).min() > pd.Timedelta(minutes=2)
    assert not (stays.start_time < stays.groupby("user_id").end_time.shift()).any()
    assert stays.start_time.min() >= MONDAY
    assert stays.end_time.max() <= MONDAY + pd.Timedelta(days=settings.days)


def test_without_gaps_only_travel_is_unseen_and_nobody_teleports(tmp_path):
    stays = read_stays(simulate(tmp_path, replace(SMALL, gaps=0, city_km=8, errands=3)))
    before = stays.groupby("user_id").shift()
    hours = ((stays.start_time - before.end_time).dt.total_seconds() / 3600).dropna()
    km = np.hypot((stays.longitude - before.longitude) * 67.7, (stays.latitude - before.latitude) * 111.3).dropna()
    assert 0 < hours.min() < hours.max() < 1.6
    assert (km / hours).max() < 21


def test_more_errands_give_long_chains(tmp_path):
    assert stays_a_chain(read_stays(simulate(tmp_path, replace(SMALL, errands=40)))).mean() > 15


def test_routine_is_unrelated_to_home_and_to_being_seen(city):
    truth = pd.read_csv(city.truth, index_col="user_id")
    days_seen = (
        read_stays(city).groupby("user_id").start_time.agg(lambda times: np.unique(times.values.astype("M8[D]")).size)
    )
    assert truth.routine.nunique() == 8
    assert truth.routine.value_counts(normalize=True).min() > 0.04
    assert adjusted_mutual_info_score(truth.routine, truth.home_district) < 0.01
    assert adjusted_mutual_info_score(truth.routine, days_seen[truth.index]) < 0.01
    assert 0.01 < adjusted_mutual_info_score(truth.routine, truth.weekend_routine) < 0.2


@pytest.mark.parametrize(
    ("routine", "hour", "function"),
    [
        ("early shift", 8, "industry"),
        ("early shift", 23, "residential"),
        ("late shift", 20, "retail"),
        ("school day", 10.5, "education"),
        ("night shift", 4, "transport"),
        ("night shift", 11, "residential"),
    ],
)
def test_people_are_where_their_routine_says(city, routine, hour, function):
    stays = stays_at(read_stays(city), 2, hour).merge(pd.read_csv(city.truth))
    assert (function_at(city, stays[stays.routine == routine]) == function).mean() > 0.8


def test_one_routine_means_one_weekend_too(tmp_path):
    truth = pd.read_csv(simulate(tmp_path, replace(SMALL, routines=1)).truth)
    assert len(truth[["routine", "weekend_routine"]].drop_duplicates()) == 1


def test_the_raster_shows_both_land_use_and_neighbourhood(city):
    stays = read_stays(city)
    pixels, functions = pixels_at(city.raster, stays[:6000])[0], function_at(city, stays[:6000])
    assert pixels.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(pixels, axis=1), 1, atol=1e-5)
    assert RidgeClassifier().fit(pixels[:4000], functions[:4000]).score(pixels[4000:], functions[4000:]) > 0.9

    sleepers = stays_at(stays, 6, 4).merge(pd.read_csv(city.truth))
    groups = KMeans(12, random_state=0).fit_predict(pixels_at(city.raster, sleepers)[0])
    assert adjusted_mutual_info_score(sleepers.home_district, groups) > 0.6


def test_tiles_and_strips_hold_the_same_picture(tmp_path):
    pictures = []
    for tiled in (True, False):
        files = simulate(tmp_path, replace(SMALL, pixel_metres=7, tiled=tiled))
        with rasterio.open(files.raster) as raster:
            assert (raster.block_shapes[0] == (256, 256)) == tiled
            assert raster.shape == (286, 286)
            pictures.append(raster.read())
    np.testing.assert_allclose(*pictures, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("tiled", [True, False])
def test_memory_does_not_grow_with_the_raster(tmp_path, tiled):
    def peak(pixel_metres):
        tracemalloc.start()
        try:
            simulate(tmp_path, replace(SMALL, pixel_metres=pixel_metres, bands=16, tiled=tiled))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    extra_raster_bytes = (1250**2 - 625**2) * 16 * 4
    assert peak(1.6) - peak(3.2) < 0.05 * extra_raster_bytes


def test_pois_are_informative_but_noisy(city):
    pois = pd.read_csv(city.pois)
    probabilities, names = pixels_at(city.functions, pois)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert len(names) == 11
    assert set(pois.category) == set(names)
    assert 0.5 < (pois.category == function_at(city, pois)).mean() < 0.85


def test_zones_cover_the_city_once_and_match_the_census(city):
    zones, census = gpd.read_file(city.zones), pd.read_csv(city.census, index_col="zone_id")
    assert zones.is_valid.all()
    assert zones.area.sum() == zones.union_all().area == 12_000**2
    assert list(zones.zone_id) == list(census.index)
    assert census.pop("population").min() > 0
    assert ((census > 0) & (census < 1)).all(axis=None)


def test_one_seed_gives_the_same_bytes_and_another_changes_every_file(tmp_path):
    def contents(name, **changes):
        return [path.read_bytes() for path in astuple(simulate(tmp_path / name, replace(SMALL, **changes)))]

    first = contents("first")
    assert contents("again") == first
    assert all(ours != theirs for ours, theirs in zip(first, contents("other", seed=1), strict=True))
    assert contents("finer", bands=8, pixel_metres=25, character=2)[0] == first[0]
