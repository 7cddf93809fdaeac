import json

import numpy as np
import pandas as pd
import pytest
from pyproj import Geod, Transformer

from ace.core.errors import InputError
from ace.places import poi_mix, pois
from ace.places.poi_mix import PoiSource
from ace.places.pois import poi_counts, read_pois
from ace.places.settings import PlaceSettings

EARTH = Geod(ellps="WGS84")
SETTINGS = PlaceSettings()


def east_of_origin(*metres):
    """Points along the middle of a UTM zone, where its metres are true."""
    return Transformer.from_crs(32631, 4326, always_xy=True).transform(
        500_000 + np.array(metres), np.full(len(metres), 5_000_000)
    )


def frame(longitude, latitude, category):
    return pd.DataFrame({"longitude": longitude, "latitude": latitude, "category": category})


def scattered(count, seed=0):
    rng = np.random.default_rng(seed)
    longitude, latitude = rng.uniform((3, 45), (3.01, 45.01), (count, 2)).round(6).T
    return frame(longitude, latitude, rng.choice(["café", "NA", "007", "shop"], count))


def test_counts_agree_with_geodesic_distances(monkeypatch):
    monkeypatch.setattr(pois, "PAIRS_PER_CHUNK", 50)
    table, points = scattered(300), scattered(80, seed=1)
    read = read_pois(table, SETTINGS)
    counts = poi_counts(read, np.append(points.longitude, np.nan), np.append(points.latitude, np.nan), 150)
    assert read.names == ("007", "NA", "café", "shop")
    for point, found in zip(points.itertuples(), counts, strict=False):
        distance = EARTH.inv([point.longitude] * 300, [point.latitude] * 300, table.longitude, table.latitude)[2]
        for name, count in zip(read.names, found, strict=True):
            own = distance[table.category == name]
            assert (own <= 149.9).sum() <= count <= (own <= 150.1).sum()
    assert counts[:-1].sum() > 500
    assert counts[-1].sum() == 0


def test_the_mix_worked_on_paper(make_chains):
    read = read_pois(frame(*east_of_origin(0, 10, -30, 200), ["bar", "shop", "shop", "park"]), SETTINGS)
    found = PoiSource(read, 150).vectors(make_chains(*east_of_origin(0, 0.2, 340, 360)))
    assert found.names == ("bar", "park", "shop")
    assert found.index.tolist() == [0, 0, 1, -1]
    np.testing.assert_allclose(found.table, [np.array([1, 0, 0.5 + 0.1]) / 1.6, [0, 1, 0]], atol=1e-3)


def test_a_stays_mix_does_not_depend_on_the_other_stays(make_chains):
    source, points = PoiSource(read_pois(scattered(300), SETTINGS), 150), scattered(50, seed=1)
    together = source.vectors(make_chains(points.longitude, points.latitude))
    alone = source.vectors(make_chains(points.longitude[:1], points.latitude[:1]))
    np.testing.assert_allclose(alone.table[0], together.table[together.index[0]], rtol=1e-6)


def test_identity_ignores_order_format_and_crs(tmp_path):
    def identity(source, radius=150, **settings):
        return json.dumps(PoiSource(read_pois(source, PlaceSettings(**settings)), radius).identity())

    table = scattered(200)
    shuffled = table.sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    x, y = Transformer.from_crs(4326, 2154, always_xy=True).transform(shuffled.longitude, shuffled.latitude)
    pd.DataFrame({"X": x, "Y": y, "sort": shuffled.category}).to_parquet(tmp_path / "b.parquet")
    assert identity(table) == identity(tmp_path / "a.csv")
    assert identity(table) == identity(tmp_path / "b.parquet", poi_crs="EPSG:2154", poi_category_column="sort")
    assert len({identity(table), identity(table[1:]), identity(table, radius=100)}) == 3


def test_rows_without_a_category_or_position_are_counted_and_left_out(caplog):
    read = read_pois(frame([3, 3, 3, 0, np.nan], [45, 45, 45, 0, 45], ["bar", " ", None, "sea", "lost"]), SETTINGS)
    assert (len(read), read.names) == (1, ("bar",))
    assert "2 have no position and 2 have a blank 'category'" in caplog.text


@pytest.mark.parametrize(
    "table, message",
    [
        (scattered(5).rename(columns={"category": "what"}), "poi_category_column"),
        (scattered(5).assign(category=" "), "no usable row"),
        (scattered(2001).assign(category=range(2001)), "the limit is 2,000"),
        (frame([530_000], [180_000], ["bar"]), "poi_crs"),
    ],
)
def test_unusable_tables_name_the_setting(table, message):
    with pytest.raises(InputError, match=message):
        read_pois(table, SETTINGS)


def test_rare_categories_share_a_column(make_chains, monkeypatch):
    monkeypatch.setattr(poi_mix, "MAX_COLUMNS", 2)
    read = read_pois(frame(*east_of_origin(0, 0, 0, 0), ["a", "b", "b", "c"]), SETTINGS)
    found = PoiSource(read, 150).vectors(make_chains(*east_of_origin(0)))
    assert (found.names, found.table.tolist()) == (("b", "Other categories"), [[0.5, 0.5]])


def test_stays_near_no_poi_stop_with_the_cause(make_chains):
    table = scattered(20)
    source = PoiSource(read_pois(table, SETTINGS), 150)
    with pytest.raises(InputError, match="swapped"):
        source.vectors(make_chains(table.latitude, table.longitude))
    with pytest.raises(InputError, match="more than 150 m from every POI"):
        source.vectors(make_chains(table.longitude + 90, table.latitude * 0))
