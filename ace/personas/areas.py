"""Areas: neighbouring zones joined until each holds enough people to map."""

import numpy as np


def join_zones(centres: np.ndarray, people: np.ndarray, fewest: float) -> np.ndarray:
    """Each zone's area. The (zones, 2) centres are cut in two, again and again, while both sides keep `fewest` people.

    >>> join_zones(np.array([[0, 0], [1, 0], [5, 0], [6, 0]]), np.array([30, 2, 9, 9]), 16).tolist()
    [0, 1, 1, 1]
    """
    area, areas = np.zeros(len(people), np.int64), 0
    waiting = [np.arange(len(people))]
    while waiting:
        zones = waiting.pop()
        if halves := _halves(zones, centres, people, fewest):
            waiting += halves[::-1]
        else:
            area[zones], areas = areas, areas + 1
    return area


def _halves(zones: np.ndarray, centres: np.ndarray, people: np.ndarray, fewest: float) -> list[np.ndarray]:
    total = people[zones].sum()
    if len(zones) < 2 or total < 2 * fewest:
        return []
    # Aim at a whole number of areas on each side, with some people to spare.
    parts = max(2, int(total / fewest / 1.15))
    for axis in np.argsort(-np.ptp(centres[zones], axis=0), kind="stable"):
        ordered = zones[np.argsort(centres[zones, axis], kind="stable")]
        before = np.cumsum(people[ordered])[:-1]
        miss = np.where(
            np.minimum(before, total - before) >= fewest, abs(before - total * (parts // 2) / parts), np.inf
        )
        if np.isfinite(miss.min()):
            return np.split(ordered, [miss.argmin() + 1])
    return []
