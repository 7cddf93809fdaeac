"""Zones: reading their polygons, and finding the zone that each person belongs to."""

from pathlib import Path
from zipfile import BadZipFile

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from ace.core.errors import InputError
from ace.core.geo import DEGREES, parse_crs
from ace.core.sources import PARQUET_SUFFIXES, Source, layer_address, source_name
from ace.core.tables import read_table
from ace.personas.settings import PersonaSettings
from ace.stays.chains import Role

FEWEST_HOMES = 0.25
POLYGONS = ("Polygon", "MultiPolygon")


def read_zones(source: Source, settings: PersonaSettings) -> gpd.GeoDataFrame:
    """Valid polygons in degrees, with every other column as text."""
    name = source_name(source, "zone file")
    layer = source if isinstance(source, pd.DataFrame) else _read_layer(Path(source).expanduser(), name, settings)
    if not isinstance(layer, gpd.GeoDataFrame) or layer.active_geometry_name is None:
        raise InputError(f"{name} has no geometry. Give polygons, as in a GeoPackage, shapefile or GeoJSON file.")
    layer = layer[layer.geom_type.isin([*POLYGONS, "GeometryCollection"]) & (shapely.area(layer.geometry.array) > 0)]
    if layer.empty:
        raise InputError(f"{name} holds no polygons. Give the zones' outlines, not their centres or borders.")
    shapes = layer.geometry
    if settings.zones_crs:
        shapes = shapes.set_crs(parse_crs(settings.zones_crs, "zones_crs"), allow_override=True)
    # GeoJSON is taken for degrees whatever it holds.
    if (shapes.crs is None or shapes.crs.is_geographic) and np.abs(shapes.total_bounds).max() > 360:
        raise InputError(f"{name} is not in degrees and does not state its CRS. Set zones_crs, as in EPSG:27700.")
    shapes = shapes.set_crs(DEGREES) if shapes.crs is None else shapes.to_crs(DEGREES)
    if not np.isfinite(shapes.total_bounds).all():
        raise InputError(f"{name} has coordinates that do not fit its CRS. Set zones_crs to the right one.")
    others = pd.DataFrame(layer.drop(columns=list(layer.select_dtypes("geometry"))))
    # With the row number first, no zone is taken for a blank line or a footnote.
    others.insert(0, "geometry", np.arange(len(others)))
    table = read_table(others, "zone file")
    columns = {column: pd.array(table.text(column), "str") for column in table.columns if column != "geometry"}
    valid = shapes.force_2d().make_valid(method="structure", keep_collapsed=False)
    return gpd.GeoDataFrame(columns, geometry=valid.to_numpy(), crs=DEGREES)


def _read_layer(path: Path, name: str, settings: PersonaSettings) -> pd.DataFrame:
    if not path.exists():
        raise InputError(f"{name} does not exist. Check the path.")
    try:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            return gpd.read_parquet(path)
        if path.suffix.lower() == ".feather":
            return gpd.read_feather(path)
        address = layer_address(path)
        layers = [layer for layer, geometry in pyogrio.list_layers(address) if geometry]
        if settings.zones_layer not in layers and (settings.zones_layer or len(layers) > 1):
            raise InputError(f"{name} has the layers {', '.join(layers)}. Set zones_layer to the one with the zones.")
        return gpd.read_file(address, layer=settings.zones_layer or next(iter(layers), None))
    except InputError:
        raise
    except (DataSourceError, DataLayerError, BadZipFile, pa.ArrowException, ValueError, OSError):
        raise InputError(f"{name} cannot be read as a map layer. Save it as GeoPackage or GeoJSON.") from None


def anchor_points(places: pd.DataFrame, people: int, locate_by: str | None) -> tuple[str, np.ndarray]:
    """Which place stands for a person, and its (people, 2) longitude and latitude; NaN for those without one."""
    anchor = locate_by or ("home" if places.is_home.sum() >= FEWEST_HOMES * people else "main_place")
    theirs = places[places.role == (Role.HOME if anchor == "home" else Role.MAIN)]
    points = np.full((people, 2), np.nan)
    points[theirs.person] = theirs[["longitude", "latitude"]]
    return anchor, points


def zone_of(points: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The row of `shapes` that holds each point, or -1. Where zones overlap, the smallest wins."""
    known = np.flatnonzero(np.isfinite(points).all(axis=1))
    by_size = np.argsort(shapely.area(shapes), kind="stable")
    rank, point = shapely.STRtree(shapely.points(points[known])).query(shapes[by_size], predicate="intersects")
    best = np.full(len(points), len(shapes))
    np.minimum.at(best, known[point], rank)
    return np.append(by_size, -1)[best]
