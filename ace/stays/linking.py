"""Linking one person's nearby stays into locations: exact single linkage, in near-linear time."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

# With cells of radius / 1.5, all the points of a cell are linked, and a link reaches two cells at most.
CELLS_PER_RADIUS = 1.5
NEIGHBOURS = [(east, north) for east in range(3) for north in range(-2, 3) if (east, north) > (0, 0)]
# A cell's key packs its group and two coordinates into 63 bits.
AXIS_BITS = 25
GROUPS_PER_BLOCK = 4096


def link(group: np.ndarray, x: np.ndarray, y: np.ndarray, radius: float) -> np.ndarray:
    """Number the connected components of points in one group no more than `radius` apart. `group` is sorted.

    >>> link(np.array([0, 0, 0, 1]), np.array([0.0, 90, 300, 0]), np.zeros(4), 100).tolist()
    [0, 0, 1, 2]
    """
    component = np.empty(len(group), dtype=np.int64)
    found = 0
    starts = np.flatnonzero(np.diff(group // GROUPS_PER_BLOCK, prepend=-1))
    for start, stop in zip(starts, [*starts[1:], len(group)], strict=True):
        rows = slice(start, stop)
        component[rows] = found + _link_block(group[rows] % GROUPS_PER_BLOCK, x[rows], y[rows], radius)
        found = component[rows].max() + 1
    return component


def _link_block(group: np.ndarray, x: np.ndarray, y: np.ndarray, radius: float) -> np.ndarray:
    east, north = (np.floor(axis * CELLS_PER_RADIUS / radius).astype(np.int64) for axis in (x, y))
    key = (group.astype(np.int64) << 2 * AXIS_BITS) + (east << AXIS_BITS) + north
    cells, sample, cell = np.unique(key, return_index=True, return_inverse=True)
    pairs = []
    for step_east, step_north in NEIGHBOURS:
        wanted = cells + (step_east << AXIS_BITS) + step_north
        at = np.searchsorted(cells, wanted).clip(max=len(cells) - 1)
        exists = np.flatnonzero(cells[at] == wanted)
        pairs.append(np.stack([exists, at[exists]]))
    near, far = np.concatenate(pairs, axis=1)

    # One point of each cell settles most pairs; only the rest need a search.
    linked = np.hypot(x[sample[near]] - x[sample[far]], y[sample[near]] - y[sample[far]]) <= radius
    component = _components(near[linked], far[linked], len(cells))
    open_pairs = np.flatnonzero(component[near] != component[far])
    if len(open_pairs):
        linked[open_pairs] = _any_within(near[open_pairs], far[open_pairs], cell, x, y, radius)
        component = _components(near[linked], far[linked], len(cells))
    return component[cell]


def _components(near: np.ndarray, far: np.ndarray, n_cells: int) -> np.ndarray:
    links = coo_array((np.ones(len(near), dtype=bool), (near, far)), shape=(n_cells, n_cells))
    return connected_components(links, directed=False)[1]


def _any_within(
    near: np.ndarray, far: np.ndarray, cell: np.ndarray, x: np.ndarray, y: np.ndarray, radius: float
) -> np.ndarray:
    """For each pair of cells, whether some point of one is within `radius` of some point of the other."""
    rows = np.flatnonzero(np.isin(cell, np.concatenate([near, far])))
    # Each cell is lifted to a height of its own, so that one tree can search any single cell. A tree cannot split
    # repeated points, so they go.
    height = 4 * radius
    points = np.unique(np.column_stack([cell[rows] * height, x[rows], y[rows]]), axis=0)
    first = np.searchsorted(points[:, 0], near * height)
    counts = np.searchsorted(points[:, 0], near * height, side="right") - first
    pair = np.repeat(np.arange(len(near)), counts)
    queries = points[np.arange(len(pair)) + (first - (np.cumsum(counts) - counts))[pair]]
    queries[:, 0] = far[pair] * height
    distance, _ = KDTree(points).query(queries, distance_upper_bound=radius * 1.001)
    return np.bincount(pair, distance <= radius, len(near)) > 0
