"""Longitude and latitude from a pair of columns or from a geometry."""

from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ace.core.columns import Column, is_text, to_floats
from ace.core.delimited import ROWS_PER_BATCH, connect
from ace.core.geo import parse_crs, unproject

LONGITUDE_NAMES = ("longitude", "lon", "lng", "long", "centroid_lon", "center_lon", "stop_lon", "stay_lon", "home_lon")
LATITUDE_NAMES = ("latitude", "lat", "centroid_lat", "center_lat", "stop_lat", "stay_lat", "home_lat")
GEOMETRY_NAMES = ("geometry", "geom", "the_geom", "wkt", "wkb_geometry", "center")
X_NAMES = ("x", "easting", "cluster_x")
Y_NAMES = ("y", "northing", "cluster_y")
POINT_NAMES = LONGITUDE_NAMES + LATITUDE_NAMES + GEOMETRY_NAMES + X_NAMES + Y_NAMES

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
WKT_POINT = rf"(?i)^(?:SRID=\d+;)?POINT ?Z?M? ?\( *(?P<x>{_NUMBER}) +(?P<y>{_NUMBER})(?: [^()]*)?\)$"


def read_points(
    columns: list[Column], stated_crs: str | None, given_crs: str | None, setting: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Longitude and latitude, NaN where blank or off the globe, and which rows lie at 0, 0.

    `stated_crs` is the file's own, which describes its geometry; `given_crs` comes from the user's `setting`.
    """
    if len(columns) == 1:
        x, y = _geometry_points(columns[0])
        crs = stated_crs or given_crs
    else:
        x, y = (column.numbers() for column in columns)
        crs = given_crs
    at_zero = (x == 0) & (y == 0)
    given = np.isfinite(x) & np.isfinite(y) & ~at_zero

    def mostly(rows: np.ndarray) -> bool:
        return bool(2 * (rows & given).sum() > given.sum())

    # One setting serves all of a user's tables, some of which may be in degrees.
    in_degrees = mostly(_on_globe(x, y))
    if in_degrees and not crs and columns[0].name.lower() in X_NAMES and not mostly((x % 1 > 0) | (y % 1 > 0)):
        columns[0].refuse(
            given, f"looks like the number of a grid cell. Give longitude and latitude, or set {setting}."
        )
    if crs and (parse_crs(crs, setting).is_geographic or not in_degrees or crs == stated_crs):
        x, y = unproject(x, y, crs)
    elif not in_degrees and mostly((np.abs(y) <= 90) & (x >= -180) & (x <= 360)):
        x = np.where((x > 180) & (x <= 360), x - 360, x)
    on_globe = _on_globe(x, y)
    if mostly(~on_globe):
        if mostly(_on_globe(y, x)):
            problem = "has a latitude beyond 90 degrees, so longitude and latitude look swapped. Swap them back."
        elif crs:
            problem = f"is not on the globe in the coordinate system {crs[:40]}. Check {setting}."
        else:
            problem = f"is not in degrees. If the points are projected, set {setting}, as in {setting}=EPSG:27700."
        columns[-1].refuse(given & ~on_globe, problem)
    x[~on_globe] = y[~on_globe] = np.nan
    return x, y, at_zero


def _on_globe(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    return (np.abs(longitude) <= 180) & (np.abs(latitude) <= 90)


def _geometry_points(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Points are read without an object for each; other shapes give a point inside them."""
    if not is_text(column.values):
        try:
            with connect() as connection:
                shapes = connection.from_arrow(pa.table({"shape": column.values}))
                written = shapes.select("ST_AsText(ST_GeomFromWKB(shape))").to_arrow_reader(ROWS_PER_BATCH)
                column = replace(column, values=written.read_all()[0])
        except (duckdb.Error, OSError):
            column.refuse(np.ones(1, dtype=bool), "is not a WKT or WKB geometry. Give longitude and latitude columns.")
    text = column.present()
    points = pc.extract_regex(text, WKT_POINT)
    x, y = (to_floats(pc.struct_field(points, axis)) for axis in "xy")
    others = np.isnan(x) & text.is_valid().to_numpy(zero_copy_only=False)
    if others.any():
        import shapely

        written = pc.replace_substring_regex(text.filter(others), r"^SRID=\d+;", "").to_numpy(zero_copy_only=False)
        read = shapely.from_wkb if written[0].startswith("0") else shapely.from_wkt
        inside = shapely.point_on_surface(read(written, on_invalid="ignore"))
        if shapely.is_missing(inside).any():
            others[others] = shapely.is_missing(inside)
            column.refuse(others, "is not a geometry such as POINT (-0.12 51.5). Correct it, or leave the cell empty.")
        x[others], y[others] = shapely.bounds(inside)[:, :2].T
    return x, y
