"""Place vectors from POIs: the mix of categories around each stay, with the nearest POIs counting most."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from ace.core.errors import InputError
from ace.core.progress import Progress, silent
from ace.places.pois import Pois, sum_nearby
from ace.places.settings import TABLE_GB
from ace.places.spots import distinct_metres
from ace.places.unknown import require_known
from ace.places.vectors import PlaceVectors
from ace.stays.chains import Chains

log = logging.getLogger(__name__)

HALF_WEIGHT_METRES = 10.0
MAX_COLUMNS = 128
POOLED_NAME = "Other categories"


def nearness(distance: np.ndarray) -> np.ndarray:
    """1 / (1 + (d / 10 m)^2). At a venue, the venue leads; between venues, the whole neighbourhood shows."""
    return 1 / (1 + (distance / HALF_WEIGHT_METRES) ** 2)


class PoiSource:
    kind = "pois"

    def __init__(self, pois: Pois, radius: float, table_gb: float = TABLE_GB) -> None:
        self.pois, self.radius, self.table_gb = _pool_rare_categories(pois), float(radius), table_gb

    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, "pois": len(self.pois), "radius": self.radius, "digest": self.pois.digest()}

    def vectors(self, chains: Chains, progress: Progress = silent) -> PlaceVectors:
        size = len(self.pois.names)
        spots = distinct_metres(self.pois.in_metres(chains.longitude, chains.latitude), size, self.table_gb)
        table = np.empty((len(spots), size), np.float32)
        table_row = np.full(len(spots), -1, np.int32)
        filled = 0
        for found, sums in sum_nearby(self.pois, spots.points(), self.radius, nearness):
            table[filled : filled + len(found)] = sums / sums.sum(axis=1, keepdims=True)
            table_row[found] = np.arange(filled, filled + len(found))
            filled += len(found)
            progress("Finding nearby POIs", filled, len(spots))
        progress("Finding nearby POIs", len(spots), len(spots))
        index = table_row[spots.of_stay]
        self._refuse_swapped(chains, index >= 0)
        return require_known(
            PlaceVectors(table[:filled], index, self.pois.names),
            f"more than {self.radius:g} m from every POI",
            "Check that the POIs cover the study area, and poi_crs; where POIs are sparse, raise poi_radius.",
        )

    def _refuse_swapped(self, chains: Chains, known: np.ndarray) -> None:
        swapped = self.pois.in_metres(chains.latitude[~known], chains.longitude[~known])
        near = int(np.isfinite(self.pois.tree.query(swapped, distance_upper_bound=self.radius)[0]).sum())
        if near > known.sum():
            raise InputError(
                f"{near:,} of {len(known):,} stays are near no POI, but would be with longitude and latitude swapped. "
                "Exchange the names of the two columns in the stay file or the POI table, whichever is wrong."
            )


def _pool_rare_categories(pois: Pois) -> Pois:
    """Keep a place vector no longer than a raster's, by giving the rarest categories one column."""
    if len(pois.names) <= MAX_COLUMNS:
        return pois
    kept = np.sort(np.argsort(-np.bincount(pois.category), kind="stable")[: MAX_COLUMNS - 1])
    column = np.full(len(pois.names), len(kept), np.int32)
    column[kept] = np.arange(len(kept))
    log.info("The %s rarest POI categories share the column %r.", len(pois.names) - len(kept), POOLED_NAME)
    return replace(pois, category=column[pois.category], names=(*(pois.names[name] for name in kept), POOLED_NAME))
