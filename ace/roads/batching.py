"""Trips in batches, and cut to the length that the model reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ace.core.arrays import ragged_range
from ace.roads.model.units import Units
from ace.roads.states import States
from ace.roads.trips import Trips

ANSWERING_UNITS = 4096  # in a batch that is not trained on


@dataclass(frozen=True)
class Pieces:
    """Trips cut to the model's length. Each piece begins with the visit that ends the one before."""

    trips: Trips
    counts: np.ndarray  # (pieces,)
    trip_of: np.ndarray  # (pieces,)
    visits: np.ndarray  # (units,)

    @classmethod
    def of(cls, trips: Trips, length: int) -> "Pieces":
        trip, rank = ragged_range(np.maximum(-((1 - trips.counts) // (length - 1)), 1))
        first = trips.first[trip] + rank * (length - 1)
        counts = np.minimum(trips.last[trip] - first + 1, length)
        piece, position = ragged_range(counts)
        return cls(trips, counts, trip, first[piece] + position)

    @property
    def ends(self) -> np.ndarray:
        """(pieces,) each one's last unit."""
        return np.cumsum(self.counts) - 1

    def units_of(self, visits: np.ndarray) -> np.ndarray:
        """Each visit's unit; of two, the one that begins a piece, after which the next visit is in view."""
        return np.searchsorted(self.visits, visits, side="right") - 1

    def units(self, states: States, seconds: np.ndarray | None = None) -> Units:
        """States are as they stood at departure, so that a trip's own speeds are never among them."""
        trips = self.trips
        seconds, slots = trips.seconds if seconds is None else seconds, states.slot_of(trips.departures) - 1
        return Units(self.counts, trips.roads[self.visits], seconds[self.visits], slots[self.visits])


def grouped(trips: Trips, units: int, order: np.ndarray | None = None) -> list[np.ndarray]:
    """The trips' numbers in groups of about so many visits; by default of like length, which saves padding."""
    order = np.argsort(trips.counts, kind="stable") if order is None else order
    group = (np.cumsum(trips.counts[order]) - 1) // units
    return np.split(order, np.flatnonzero(np.diff(group)) + 1) if len(trips) else []


def shuffled(trips: Trips, units: int, rng: np.random.Generator, key: np.ndarray | None = None) -> Iterator[Trips]:
    """Batches of trips that are alike in length, or in `key`."""
    groups = grouped(trips, units, np.lexsort((rng.random(len(trips)), trips.counts if key is None else key)))
    return (trips.take(groups[index]) for index in rng.permutation(len(groups)))


def at_most(trips: Trips, count: int, rng: np.random.Generator) -> Trips:
    return trips.take(np.sort(rng.permutation(len(trips))[:count]))


def by_trip(trips: Trips, answer: Callable[[Trips], Tensor]) -> np.ndarray:
    """`answer(some trips)` gives a row for each; these are the rows of all, in their order."""
    groups = grouped(trips, ANSWERING_UNITS)
    rows = np.concatenate([answer(trips.take(group)).cpu().numpy() for group in groups])
    return rows[np.argsort(np.concatenate(groups))]
