"""The roads' geometry: LibCity's lists of coordinates, WKT or WKB, as flat arrays in degrees."""

import json
import logging
from typing import NoReturn

import numpy as np
import pyarrow.compute as pc
import pyproj

from ace.core.columns import Column, is_text, matches
from ace.core.errors import InputError
from ace.core.geo import parse_crs, unproject

log = logging.getLogger(__name__)

SHORTEST_METRES = 0.1


def read_lines(column: Column, crs: str | None, strict: bool) -> tuple[np.ndarray, np.ndarray]:
    """The vertices, NaN where off the globe, and each road's count of them, 0 where it is blank or unreadable."""
    is_json = is_text(column.values) and matches(column.values, r"^[\[(]").any()
    vertices, counts = _from_json(column) if is_json else _from_shapes(column)
    if crs:
        try:
            vertices = np.column_stack(unproject(vertices[:, 0], vertices[:, 1], parse_crs(crs, "roads_crs").to_wkt()))
        except pyproj.exceptions.ProjError:
            raise InputError("The roads' coordinate system is not tied to the globe. Set roads_crs.") from None
    off_globe = ~(np.abs(vertices) <= (180, 90)).all(axis=1)
    advice = "Correct or remove the road."
    if 2 * off_globe.sum() > len(vertices):
        swapped = (np.abs(vertices[off_globe]) <= (90, 180)).all(axis=1).mean() > 0.5
        advice = "Put longitude before latitude." if swapped else "Set roads_crs to its CRS, as in EPSG:27700."
        if not strict:
            log.warning("Most of the road file's coordinates are not on the globe. %s", advice)
    if strict and not counts.all():
        _refuse(
            column, counts == 0, "is not a line such as [[-8.61, 41.15], [-8.62, 41.16]]. Correct or remove the road."
        )
    if strict and off_globe.any():
        broken = np.logical_or.reduceat(off_globe, np.cumsum(counts) - counts)
        _refuse(column, broken, f"has a point that is not a longitude and latitude. {advice}")
    vertices[off_globe] = np.nan
    return vertices, counts


def metres_along(vertices: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each road's length on the ellipsoid, leaving out any stretch with an unknown end."""
    road = np.repeat(np.arange(len(counts)), counts)
    steps = pyproj.Geod(ellps="WGS84").inv(*vertices[:-1].T, *vertices[1:].T)[2]
    within = (np.diff(road) == 0) & np.isfinite(steps)
    return np.bincount(road[1:][within], steps[within], len(counts)).clip(min=SHORTEST_METRES)


def _refuse(column: Column, rows: np.ndarray, problem: str) -> NoReturn:
    """Binary geometry is not quoted, as it means nothing to a reader."""
    if is_text(column.values):
        column.refuse(rows, problem)
    more = f" (and {rows.sum() - 1:,} more)" * int(rows.sum() > 1)
    raise InputError(f"{column.where(int(rows.argmax()))}{more}: the geometry {problem}")


def _from_json(column: Column) -> tuple[np.ndarray, np.ndarray]:
    # Python writes pairs in round brackets. The parts of a MultiLineString are joined end to end.
    text = pc.replace_substring(pc.replace_substring(column.values, "(", "["), ")", "]")
    text = pc.replace_substring_regex(text, r"\]\s*\]\s*,\s*\[\s*\[", "],[")
    lines = [_json_line(cell) for cell in text.to_pylist()]
    return np.concatenate(lines), np.array([len(line) for line in lines])


def _json_line(cell: str | None) -> np.ndarray:
    try:
        numbers = np.array(json.loads(cell or ""), dtype=np.float64)
        if numbers.ndim and 2 <= numbers.shape[-1] <= (4 if numbers.ndim > 1 else 3):
            return numbers.reshape(-1, numbers.shape[-1])[:, :2]
    except (ValueError, TypeError, OverflowError, RecursionError):
        pass
    return np.empty((0, 2))


def _from_shapes(column: Column) -> tuple[np.ndarray, np.ndarray]:
    import shapely

    values, read = column.values, shapely.from_wkb
    if is_text(values) and not matches(values, "^0[01]").any():
        values, read = pc.replace_substring_regex(values, r"^SRID=\d+;", ""), shapely.from_wkt
    try:
        with np.errstate(invalid="ignore"):
            shapes = read(values.to_numpy(zero_copy_only=False), on_invalid="ignore")
    except (TypeError, NotImplementedError):
        _refuse(column, np.ones(1, dtype=bool), "is not a line in WKT or WKB. Save the roads as GeoPackage.")
    dimensions = shapely.get_dimensions(shapes)
    if (others := np.isin(dimensions, (0, 2))).sum() > (dimensions == 1).sum():
        _refuse(column, others, "is a point or an area. Give the roads as lines.")
    shapes[others] = None
    # Parts may be stored in any order; those drawn head to tail keep their direction.
    for directed in (True, False):
        several = shapely.get_num_geometries(shapes) > 1
        shapes[several] = shapely.line_merge(shapes[several], directed=directed)
    return shapely.get_coordinates(shapes), shapely.get_num_coordinates(shapes).astype(np.int64)
