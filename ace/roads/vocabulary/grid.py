"""Roads to the tokens of a grid in degrees, by the rule that HOSER uses to learn from LM-TAD."""

from dataclasses import dataclass

import numpy as np

from ace.core.errors import InputError
from ace.core.settings import setting
from ace.roads.network import Network

NO_TOKEN = -1
ROUNDING_DEGREES = 1e-9  # the mean of equal numbers can fall just beyond them


@dataclass(frozen=True, kw_only=True)
class GridSettings:
    grid_size: float = setting(0.001, "The side of a grid cell, in degrees.", ge=1e-6, le=90)
    downsample: int = setting(1, "Join this many cells along each side into one.", ge=1, le=10**6)
    grid_bounds: tuple[float, ...] = setting((), "A teacher's west, south, east and north; by default the roads' own.")
    grid_shape: tuple[int, ...] = setting((), "The height and width that a teacher declares, to check the grid by.")


@dataclass(frozen=True, eq=False)
class Vocabulary:
    tokens: np.ndarray  # (roads,) row * width + column, with row 0 in the south; NO_TOKEN for a road that has none
    centroids: np.ndarray  # (roads, 2) longitude and latitude; not finite for a road without usable geometry
    height: int
    width: int
    bounds: np.ndarray  # (2, 2) the south-west and north-east corners
    settings: GridSettings

    @property
    def cell_degrees(self) -> float:
        return self.settings.grid_size * self.settings.downsample

    def cells(self, tokens: np.ndarray) -> np.ndarray:
        """(..., 2) the column and row of each token."""
        return np.stack([tokens % self.width, tokens // self.width], axis=-1)


def map_roads(network: Network, settings: GridSettings) -> Vocabulary:
    """Give each road the cell that holds the mean of its vertices. A road outside the bounds gets no token."""
    _check_given_grid(settings)
    vertices, owner = road_vertices(network)
    x, y = vertices.T
    sums = np.stack([np.bincount(owner, axis, len(network)) for axis in (x, y)], axis=1)
    with np.errstate(invalid="ignore"):
        centroids = sums / np.bincount(owner, minlength=len(network))[:, None]
    usable = np.isfinite(centroids.sum(axis=1))
    usable[owner[(np.abs(x) > 180) | (np.abs(y) > 90)]] = False
    if not usable.any():
        raise InputError(
            "No road has a longitude within ±180 and a latitude within ±90, so there is no grid to build. "
            "Give coordinates in degrees, longitude first."
        )
    x, y = x[usable[owner]], y[usable[owner]]
    low, high = bounds = np.array(settings.grid_bounds or (x.min(), y.min(), x.max(), y.max()), float).reshape(2, 2)

    def whole_cells(points: np.ndarray) -> np.ndarray:
        return np.floor((points - low) / settings.grid_size).astype(np.int64)

    size = np.maximum(1, (whole_cells(high) + 1) // settings.downsample)
    inside = usable & ((centroids >= low - ROUNDING_DEGREES) & (centroids <= high + ROUNDING_DEGREES)).all(axis=1)
    # Downsampling leaves a remainder in the north and east, which joins the last row and column.
    columns, rows = np.clip(whole_cells(centroids[inside]) // settings.downsample, 0, size - 1).T
    tokens = np.full(len(network), NO_TOKEN)
    tokens[inside] = rows * size[0] + columns
    return Vocabulary(tokens, centroids, int(size[1]), int(size[0]), bounds, settings)


def road_vertices(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """(vertices, 2) longitude and latitude, and (vertices,) the road of each."""
    if network.vertices is None or network.vertex_counts is None:
        raise InputError("The roads have no coordinates, which a grid needs. Give a .geo file or a line layer.")
    return network.vertices, np.repeat(np.arange(len(network)), network.vertex_counts)


def _check_given_grid(settings: GridSettings) -> None:
    box, shape = settings.grid_bounds, settings.grid_shape
    if box and not (len(box) == 4 and -180 <= box[0] <= box[2] <= 180 and -90 <= box[1] <= box[3] <= 90):
        raise InputError(f"grid_bounds is {box}. Give west, south, east and north in degrees: -8.7,41.1,-8.5,41.2.")
    if shape and not (len(shape) == 2 and min(shape) > 0):
        raise InputError(f"grid_shape is {shape}. Give the height and the width in cells, as in 46,134.")
