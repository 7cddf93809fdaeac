"""Points in projected metres: the distinct ones, whose vectors are worked out once, and the cells they fall in."""

import numpy as np

from ace.core.geo import project

FAR_METRES = 1e9
CELL_METRES = 1000


def in_metres(longitude: np.ndarray, latitude: np.ndarray, crs: str) -> np.ndarray:
    """(points, 2) in `crs`. Points that it cannot hold are put far from everything."""
    points = np.column_stack(project(longitude, latitude, crs))
    return np.where(np.abs(points) < FAR_METRES, points, FAR_METRES)


def distinct_metres(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct (locations, 2) among points rounded to a metre, and each point's row in them."""
    rounded = np.rint(points)
    _, first, location = np.unique(_key(rounded), return_index=True, return_inverse=True)
    return rounded[first], location


def rows_of_known(known: np.ndarray) -> np.ndarray:
    """Each location's row in a table that holds only the known ones; -1 for the others."""
    return np.where(known, np.cumsum(known) - 1, -1).astype(np.int32)


def cell_of(points: np.ndarray) -> np.ndarray:
    """A number for the 1 km square that each point is in."""
    return _key(points // CELL_METRES)


def near_cells(points: np.ndarray) -> np.ndarray:
    """The sorted squares that hold a point or touch one that does."""
    steps = (-CELL_METRES, 0, CELL_METRES)
    return np.unique([cell_of(points + np.array([east, north])) for east in steps for north in steps])


def _key(whole: np.ndarray) -> np.ndarray:
    x, y = (whole + FAR_METRES).astype(np.int64).T
    return x << 32 | y
