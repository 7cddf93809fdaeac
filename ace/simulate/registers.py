"""What a city keeps on record: points of interest, zones and a census."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from scipy.spatial import KDTree
from scipy.special import expit, logit

from ace.simulate.land import (
    BLOCK_METRES,
    CRS,
    FUNCTIONS,
    NORTH,
    RESIDENTIAL,
    WEST,
    Land,
    SmoothFields,
    longitude_latitude,
)
from ace.simulate.settings import CitySettings

POIS_PER_BLOCK = 7
POIS_PER_RESIDENTIAL_BLOCK = 2
STRAY_POI_SHARE = 0.15
BLOCKS_PER_ZONE = 50
RESIDENTS_PER_BLOCK = 150
CENSUS_SHARES = {
    "aged_under_18": 0.21,
    "aged_65_and_over": 0.16,
    "has_degree": 0.38,
    "rents_home": 0.42,
    "has_no_car": 0.30,
    "lives_alone": 0.14,
}


def draw_pois(land: Land, rng: np.random.Generator) -> pd.DataFrame:
    """Categories follow each block's mix of functions, but some are strays and some blocks are barely mapped."""
    expected = np.where(land.use == RESIDENTIAL, POIS_PER_RESIDENTIAL_BLOCK, POIS_PER_BLOCK)
    mapped = rng.gamma(4, 1 / 4, len(expected))
    odds = (1 - STRAY_POI_SHARE) * land.mix + STRAY_POI_SHARE / len(FUNCTIONS)
    counts = rng.poisson((expected * mapped)[:, None] * odds)
    blocks, functions = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(FUNCTIONS))
    points = land.addresses(blocks, rng)
    return pd.DataFrame({**longitude_latitude(points), "category": np.array(FUNCTIONS)[functions]})


def draw_zones(land: Land, settings: CitySettings, rng: np.random.Generator) -> gpd.GeoDataFrame:
    """Zones that cover the city, smaller where more people live, each with its population and census shares."""
    count = len(land.use) // BLOCKS_PER_ZONE
    seats = land.centres[np.sort(rng.choice(len(land.use), count, replace=False, p=land.residents))]
    zone_of_block = KDTree(seats).query(land.centres)[1]
    x, y = WEST + land.centres[:, 0], NORTH - land.centres[:, 1]
    half = BLOCK_METRES / 2
    blocks = gpd.GeoDataFrame(geometry=shapely.box(x - half, y - half, x + half, y + half), crs=CRS)
    zones = blocks.dissolve(by=zone_of_block, method="coverage").reset_index(drop=True)

    zones["zone_id"] = [f"Z{number:04d}" for number in range(1, count + 1)]
    population = max(RESIDENTS_PER_BLOCK * len(land.use), 10 * settings.users)
    zones["population"] = np.ceil(population * np.bincount(zone_of_block, land.residents)).astype(int)
    leanings = SmoothFields.draw(len(CENSUS_SHARES), land.metres / 6, rng).at(seats)
    log_odds = logit(list(CENSUS_SHARES.values())) + 0.45 * leanings + rng.normal(0, 0.15, leanings.shape)
    zones[list(CENSUS_SHARES)] = expit(log_odds).round(4)
    return zones


def write_zones(path: Path, zones: gpd.GeoDataFrame) -> None:
    # A GeoPackage records when it was written; a fixed date lets one seed give one file.
    before = pyogrio.get_gdal_config_option("OGR_CURRENT_DATE")
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": "2025-01-01T00:00:00.000Z"})
    try:
        zones[["zone_id", "geometry"]].to_file(path, layer="zones", engine="pyogrio", promote_to_multi=True)
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": before})
