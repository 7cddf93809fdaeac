"""Where each class's training trips drive, begin and end. Counting sees every trip, however few are trained on."""

import numpy as np
from scipy.sparse import csr_array

from ace.roads.baselines import one_hot, road_sets
from ace.roads.trips import Trips


class Habits:
    def __init__(self, training: Trips, classes: np.ndarray, roads: int) -> None:
        self.roads, self.shares = roads, np.bincount(classes) / len(classes)
        # A journey counts once, with all its pieces and copies.
        (_, its_class), journey = np.unique([training.journeys, classes], axis=1, return_inverse=True)
        pieces, members = one_hot(journey).T, one_hot(its_class)
        self.counts = [((pieces @ used).sign().T @ members).tocsr() for used in self._uses(training)]

    def _uses(self, trips: Trips) -> list[csr_array]:
        """(trips, roads) ones for all of each trip's roads, for its first, and for its last."""
        last = ~trips.goes_on
        return [road_sets(some, self.roads) for some in (trips, trips.keep(np.roll(last, 1)), trips.keep(last))]

    def evidence(self, trips: Trips, counted_as: np.ndarray | None = None) -> np.ndarray:
        """(trips, classes, 3) naive Bayes log odds, over the root of the number of roads, as those are not independent.

        For training trips, `counted_as` has their classes. Each one's journey is left out, or it would find itself.
        """
        found = []
        for used, counts in zip(self._uses(trips), self.counts, strict=True):
            trip, road = used.nonzero()
            seen = counts[road].tocoo()
            own = 0 if counted_as is None else seen.col == counted_as[trip[seen.row]]
            odds = np.log1p((seen.data - own) / self.shares[seen.col])
            sums = csr_array((odds, (trip[seen.row], seen.col)), (len(trips), len(self.shares)))
            found.append(sums.toarray() / np.sqrt(used.sum(axis=1))[:, None])
        return np.stack(found, axis=-1, dtype=np.float32)
