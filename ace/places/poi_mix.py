"""Place vectors from POIs: the mix of categories around each stay, with the nearest POIs counting most."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from ace.core.errors import InputError
from ace.core.progress import Progress, silent
from ace.places.locations import distinct_metres, rows_of_known
from ace.places.pois import Pois, sum_nearby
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

    def __init__(self, pois: Pois, radius: float) -> None:
        self.pois, self.radius = _pool_rare_categories(pois), float(radius)

    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, "pois": len(self.pois), "radius": self.radius, "digest": self.pois.digest()}

    def vectors(self, chains: Chains, progress: Progress = silent) -> PlaceVectors:
        locations, location_of_stay = distinct_metres(self.pois.in_metres(chains.longitude, chains.latitude))
        mix = sum_nearby(self.pois, locations, self.radius, nearness, progress)
        total = mix.sum(axis=1)
        known = total > 0
        index = rows_of_known(known)[location_of_stay]
        self._refuse_swapped(chains, index >= 0)
        table = mix[known]
        table /= total[known, None]
        return require_known(
            PlaceVectors(table, index, self.pois.names),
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
