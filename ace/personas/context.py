"""What personas draw on besides the stays, as read from the user's files."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np

from ace.personas.census import Census
from ace.personas.functions import PlaceClasses


@dataclass(frozen=True, eq=False)
class Context:
    zones: gpd.GeoDataFrame | None = None
    census: Census | None = None
    weights: np.ndarray | None = None  # (people,)
    classes: PlaceClasses | None = None  # of the function raster
