"""Points of interest: reading them, and counting those around a point."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ace.core.errors import InputError
from ace.core.geo import metric_crs
from ace.core.tables import Source, read_table
from ace.places.digest import digest
from ace.places.locations import cell_of, in_metres
from ace.places.settings import PlaceSettings

log = logging.getLogger(__name__)

CATEGORY_ALIASES = ("category", "poi_category", "top_category", "categories", "fclass", "class", "amenity", "type")
MAX_CATEGORIES = 2000
DECIMALS = 7  # of a degree, about 1 cm: below what any source records, above what a change of CRS disturbs
POINTS_PER_PASS = 500_000
PAIRS_PER_CHUNK = 500_000
CELLS_PER_CHUNK = 2_000_000


@dataclass(frozen=True, eq=False)
class Pois:
    longitude: np.ndarray  # (pois,) float64
    latitude: np.ndarray  # (pois,) float64
    category: np.ndarray  # (pois,) int32, index into `names`
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.category)

    @cached_property
    def crs(self) -> str:
        """The CRS in which distances are measured. It follows the POIs, so it is the same for any stays."""
        return metric_crs(self.longitude, self.latitude)

    @cached_property
    def points(self) -> np.ndarray:
        """(pois, 2) in `crs`."""
        return self.in_metres(self.longitude, self.latitude)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    def in_metres(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        return in_metres(longitude, latitude, self.crs)

    def digest(self) -> str:
        return digest(self.longitude, self.latitude, self.category, self.names)


def read_pois(source: Source, settings: PlaceSettings) -> Pois:
    """The POIs that have a position and a category, in an order that does not depend on the file's."""
    table = read_table(source, "POI table")
    aliases = (settings.poi_category_column,) if settings.poi_category_column else CATEGORY_ALIASES
    column = table.require(*aliases, way_out="Set poi_category_column to the one that holds the kind of place.")
    longitude, latitude = (np.round(axis, DECIMALS) + 0.0 for axis in table.points(settings.poi_crs, "poi_crs"))
    text = table.labels(column)
    placed = np.isfinite(longitude) & np.isfinite(latitude)
    keep = placed & pd.notna(text)
    lost = f"{(~placed).sum():,} have no position and {(placed & ~keep).sum():,} have a blank {column!r}"
    if not keep.any():
        raise InputError(f"{table.name} has no usable row: {lost}. Check poi_category_column and poi_crs.")
    if not keep.all():
        log.warning("%s: of %s rows, %s; they are left out.", table.name, f"{len(keep):,}", lost)
    category, names = pd.factorize(text[keep], sort=True)
    if len(names) > MAX_CATEGORIES:
        raise InputError(
            f"{table.name} has {len(names):,} distinct values in {column!r}, such as {names[0]!r}; the limit is "
            f"{MAX_CATEGORIES:,}. Set poi_category_column to a column that holds kinds of place, not names or ids."
        )
    longitude, latitude = longitude[keep], latitude[keep]
    order = np.lexsort((category, latitude, longitude))
    return Pois(longitude[order], latitude[order], category[order].astype(np.int32), tuple(names))


def poi_counts(pois: Pois, longitude: np.ndarray, latitude: np.ndarray, radius: float) -> np.ndarray:
    """(points, categories) int32: how many POIs of each category lie within `radius` metres of each point."""
    counts = np.zeros((len(longitude), len(pois.names)), np.int32)
    for members, totals in sum_nearby(pois, pois.in_metres(longitude, latitude), radius):
        counts[members] = totals
    return counts


def sum_nearby(
    pois: Pois, points: np.ndarray, radius: float, weight: Callable[[np.ndarray], np.ndarray] | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the positions of some `points` (in metres) with POIs within `radius`, and their (points, categories) sums.

    POIs are counted, or summed by `weight(distance)`. Only one chunk's pairs of point and POI are held at a time.
    """
    categories = len(pois.names)
    order = np.argsort(cell_of(points), kind="stable")  # near points together, so that the search prunes well
    for first in range(0, len(order), POINTS_PER_PASS):
        batch = order[first : first + POINTS_PER_PASS]
        pairs = pois.tree.query_ball_point(points[batch], radius, return_length=True)
        chunk = np.cumsum(pairs / PAIRS_PER_CHUNK + categories / CELLS_PER_CHUNK).astype(np.int64)
        for members in np.split(batch, np.flatnonzero(np.diff(chunk)) + 1):
            near = KDTree(points[members]).sparse_distance_matrix(pois.tree, radius, output_type="ndarray")
            cell = near["i"] * categories + pois.category[near["j"]]
            totals = np.bincount(cell, weight(near["v"]) if weight else None, len(members) * categories)
            totals = totals.reshape(-1, categories)
            found = totals.any(axis=1)
            yield members[found], totals[found]
