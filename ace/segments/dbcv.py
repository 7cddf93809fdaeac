"""Density-based clustering validation (Moulavi et al., 2014) in linear memory, equal to `hdbscan.validity`."""

import numba
import numpy as np

# Everything but the promise of finite values, as infinity marks what is out of reach.
FAST = {"nsz", "arcp", "contract", "afn", "reassoc"}


class Validity:
    """Scores labellings of one layout. A cluster that several of them share is measured once."""

    def __init__(self, layout: np.ndarray) -> None:
        self.layout = layout.astype(np.float64)
        self._measured: dict[bytes, tuple[np.ndarray, np.ndarray, float]] = {}

    def score(self, labels: np.ndarray) -> float:
        """From -1 to 1: the mean over people of (separation - sparseness) / the larger. NaN with under two clusters."""
        members = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
        if len(members) < 2:
            return np.nan
        clusters = [self._measure(rows) for rows in members]
        total = 0.0
        for rows, cluster in zip(members, clusters, strict=True):
            points, core, sparseness = cluster
            separation = np.inf
            others = [other for other in clusters if other is not cluster]
            for other in sorted(others, key=lambda other: np.linalg.norm(other[0][0] - points[0])):
                separation = _separation(points, core, other[0], other[1], separation)
            total += len(rows) * (separation - sparseness) / (max(separation, sparseness) or 1)
        return total / len(labels)

    def _measure(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """A cluster's inner points, their core distances, and the longest edge between two of them."""
        if (key := rows.tobytes()) not in self._measured:
            points = self.layout[rows]
            core = _core_distances(points.T.copy())
            parent, length = _spanning_tree(points.T.copy(), core)
            inner = np.bincount(parent[1:], minlength=len(rows)) + (np.arange(len(rows)) > 0) > 1
            inner_edge = (inner & inner[parent])[1:]
            edges = length[1:][inner_edge] if inner_edge.any() else length
            inner[0] |= not inner.any()
            self._measured[key] = points[inner], core[inner], float(edges.max())
        return self._measured[key]


@numba.njit(cache=True, fastmath=FAST, inline="always")
def _squared_distances(columns: np.ndarray, point: np.ndarray, count: int, out: np.ndarray) -> None:
    out[:count] = 0
    for axis in range(len(columns)):
        column, value = columns[axis], point[axis]
        for j in range(count):
            out[j] += (column[j] - value) ** 2


@numba.njit(cache=True, fastmath=FAST, parallel=True, error_model="numpy")
def _core_distances(columns: np.ndarray) -> np.ndarray:
    """(the mean, over the other points, of distance^-d)^(-1/d), in d dimensions."""
    dimensions, count = columns.shape
    core = np.zeros(count)
    for i in numba.prange(count):
        inverse, power = np.empty(count), np.ones(count)
        _squared_distances(columns, columns[:, i], count, inverse)
        for j in range(count):
            inverse[j] = 1 / np.sqrt(inverse[j]) if inverse[j] > 0 else 0.0
        for _ in range(dimensions):
            for j in range(count):
                power[j] *= inverse[j]
        total = 0.0
        for j in range(count):
            total += power[j]
        if total > 0:
            core[i] = (total / (count - 1)) ** (-1 / dimensions)
    return core


@numba.njit(cache=True, fastmath=FAST)
def _spanning_tree(columns: np.ndarray, core: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Prim's tree under mutual reachability, from point 0: each point's parent and the length of that edge.

    Equal edges are common, and which is taken changes the score, so ties go to the lowest index.
    """
    count = len(core)
    parent, length = np.zeros(count, np.int64), np.zeros(count)
    # The points outside the tree are kept at the front of these.
    name, floor, best, source = np.arange(count), core**2, np.full(count, np.inf), np.zeros(count, np.int64)
    squared, at = np.empty(count), 0
    for left in range(count - 1, 0, -1):
        joined, point, joined_floor = name[at], columns[:, at].copy(), floor[at]
        name[at], floor[at], best[at], source[at] = name[left], floor[left], best[left], source[left]
        columns[:, at] = columns[:, left]
        _squared_distances(columns, point, left, squared)
        for j in range(left):
            reach = max(squared[j], floor[j], joined_floor)
            closer = (reach < best[j]) | ((reach == best[j]) & (joined < source[j]))
            source[j] = joined if closer else source[j]
            best[j] = reach if closer else best[j]
        at, shortest = 0, best[0]
        for j in range(left):
            if best[j] <= shortest and (best[j] < shortest or name[j] < name[at]):
                at, shortest = j, best[j]
        parent[name[at]], length[name[at]] = source[at], np.sqrt(shortest)
    return parent, length


@numba.njit(cache=True, fastmath=FAST)
def _separation(points: np.ndarray, core: np.ndarray, others: np.ndarray, other_core: np.ndarray, best: float) -> float:
    """The least mutual reachability between two sets of points, if it is below `best`."""
    columns, squared = others.T.copy(), np.empty(len(others))
    # No other point is nearer than the box around them all, which rules out most points unseen.
    bound = np.zeros(len(points))
    for axis in range(len(columns)):
        along = points[:, axis]
        bound += np.maximum(np.maximum(columns[axis].min() - along, along - columns[axis].max()), 0) ** 2
    bound, best = np.maximum(bound, core**2), best**2
    for i in np.argsort(bound):
        if bound[i] >= best:
            break
        _squared_distances(columns, points[i], len(others), squared)
        for j in range(len(others)):
            best = min(best, max(squared[j], other_core[j] ** 2, core[i] ** 2))
    return np.sqrt(best)
