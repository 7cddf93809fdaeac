from collections import Counter

import numpy as np
import pandas as pd
import pytest

from ace.places.settings import PlaceSettings
from ace.places.sources import load_location_encoder
from ace.places.spots import distinct_metres


def scattered(count=3000):
    return np.random.default_rng(0).normal(0, 15, (count, 2))


def test_with_memory_to_spare_every_stay_keeps_its_metre(caplog):
    points = np.vstack([scattered(), [[1e9, 1e9], [-999_999_999, 5]]])
    spots = distinct_metres(points, size=128, table_gb=1)
    np.testing.assert_array_equal(spots.points()[spots.of_stay], points.round())
    assert len(spots) == len(np.unique(points.round(), axis=0))
    assert not caplog.text


@pytest.mark.parametrize("side", [2, 7])
def test_merging_moves_a_stay_to_the_most_visited_spot_of_its_square(side):
    points = scattered().round().astype(int)
    merged = distinct_metres(points, size=1, table_gb=1).merged(side)
    visits, most = Counter(map(tuple, points)), Counter()
    for (x, y), count in visits.items():
        most[x // side, y // side] = max(most[x // side, y // side], count)
    moved = merged.points()[merged.of_stay]
    np.testing.assert_array_equal(moved // side, points // side)
    assert all(visits[x, y] == most[x // side, y // side] for x, y in moved)
    assert len(merged) == len(most)


def test_any_amount_of_memory_is_enough():
    assert len(distinct_metres(scattered(), size=128, table_gb=1e-12)) <= 4


def test_a_rasters_table_keeps_to_the_setting_and_to_nearby_pixels(make_raster, make_chains, caplog):
    own_position = np.indices((60, 60), np.float32) + 1
    raster = make_raster(own_position)
    pixels = np.indices((60, 60)).reshape(2, -1)
    settings = PlaceSettings(aether_tif_path=str(raster.path), place_table_gb=4000e-9)
    found = load_location_encoder(settings, False).vectors(make_chains(*raster.at(*pixels)))
    assert found.table.nbytes <= 4000
    np.testing.assert_array_equal((found.table[found.index] - 1) // 3, pixels.T // 3)
    assert "3 by 3 pixels" in caplog.text


def test_a_poi_table_keeps_to_the_setting(make_chains):
    pois = pd.DataFrame({"lon": [3, 3.001], "lat": [45, 45], "category": ["bar", "shop"]})
    chains = make_chains(*(np.array([3, 45]) + scattered() / 1e5).T)
    exact, small = (
        load_location_encoder(PlaceSettings(place_table_gb=gb), False, pois=pois).vectors(chains) for gb in (1, 4e-6)
    )
    assert small.table.nbytes <= 4000 < exact.table.nbytes
    assert np.abs(small.table[small.index] - exact.table[exact.index]).mean() < 0.02
