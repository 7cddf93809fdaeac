"""Dijkstra's search with a stopping rule. SciPy's needs its limit in advance, so it would search several times."""

from heapq import heappop, heappush

import numba
import numpy as np

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@numba.njit(cache=True, nogil=True)
def search(
    graph: tuple[np.ndarray, np.ndarray, np.ndarray],
    source: int,
    target: int,
    stretch: float,
    slack: float,
    ahead: np.ndarray,
    costs: np.ndarray,
    before: np.ndarray,
) -> None:
    """Write each node's least cost from `source`, and the node before it, up to `stretch * target's cost + slack`.

    `graph` is a CSR matrix's arrays. `ahead` is each node's least cost to the target, or zeros if that is unknown; it
    counts towards the limit. Other nodes' costs, and all if the target is out of reach, are infinite.
    """
    first, neighbours, lengths = graph
    best, limit = np.full(len(costs), np.inf), np.inf
    costs[:], best[source], before[source] = np.inf, 0, -1
    heap = [(np.float64(ahead[source]), np.int64(source))]
    while heap and heap[0][0] <= limit:
        node = heappop(heap)[1]
        if costs[node] < np.inf:
            continue
        costs[node] = best[node]
        if node == target:
            limit = stretch * best[node] + slack
        for link in range(first[node], first[node + 1]):
            other, cost = neighbours[link], best[node] + lengths[link]
            if cost < best[other] and ahead[other] < np.inf:
                best[other], before[other] = cost, node
                heappush(heap, (cost + ahead[other], np.int64(other)))
    if limit == np.inf:
        costs[:], before[target] = np.inf, -1
