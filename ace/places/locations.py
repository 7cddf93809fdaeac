"""Points in projected metres, and the cells that they fall in."""

import numpy as np

from ace.core.geo import project

FAR_METRES = 10**9
CELL_METRES = 1000


def in_metres(longitude: np.ndarray, latitude: np.ndarray, crs: str) -> np.ndarray:
    """(points, 2) in `crs`. Points that it cannot hold are put far from everything."""
    points = np.column_stack(project(longitude, latitude, crs))
    points[~((points > -FAR_METRES) & (points < FAR_METRES))] = FAR_METRES
    return points


def cell_of(points: np.ndarray) -> np.ndarray:
    """A number for the 1 km square that each point is in."""
    return pack(*(points // CELL_METRES).T)


def near_cells(points: np.ndarray) -> np.ndarray:
    """The sorted squares that hold a point or touch one that does."""
    steps = (-CELL_METRES, 0, CELL_METRES)
    return np.unique([cell_of(points + np.array([east, north])) for east in steps for north in steps])


def pack(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pairs of whole numbers up to `FAR_METRES` as one positive int64 each, which sorts as the pairs do."""
    keys = first.astype(np.int64)
    keys <<= 32
    keys += second.astype(np.int32)
    keys += FAR_METRES << 32 | FAR_METRES
    return keys


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32) - FAR_METRES, keys.astype(np.int32) - FAR_METRES
