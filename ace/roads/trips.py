"""Map-matched trips as flat arrays: the visits to roads of one trip after another."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ace.core.arrays import ragged_range
from ace.roads.network import Network

PARTS = ("training", "validation", "test")


@dataclass(frozen=True, eq=False)
class Trips:
    ids: np.ndarray  # (trips,) text, all different
    journeys: np.ndarray  # (trips,) a number that the pieces of one journey share
    labels: np.ndarray  # (trips,) the driver or another class, as text; None where there is none
    parts: np.ndarray  # (trips,) an index into PARTS; -1 throughout if the file has no split
    counts: np.ndarray  # (trips,) visits, at least one
    roads: np.ndarray  # (visits,) never the same twice running in a trip
    seconds: np.ndarray  # (visits,) float64 Unix time of entering the road; NaN where unknown
    observed: np.ndarray  # (visits,) False for a visit that was filled in between two others

    @classmethod
    def none(cls) -> "Trips":
        return cls(*(np.empty(0, kind) for kind in (object, int, object, int, int, int, float, bool)))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def first(self) -> np.ndarray:
        """(trips,) each trip's first visit."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def last(self) -> np.ndarray:
        return self.first + self.counts - 1

    @cached_property
    def trip_of(self) -> np.ndarray:
        """(visits,)"""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def goes_on(self) -> np.ndarray:
        """(visits,) False for the last of each trip."""
        return np.diff(self.trip_of, append=-1) == 0

    @cached_property
    def ends(self) -> np.ndarray:
        """(visits,) True for the first and the last of each trip."""
        return ~self.goes_on | np.roll(~self.goes_on, 1)

    @cached_property
    def durations(self) -> np.ndarray:
        """(visits,) seconds until the next road is entered; NaN for the last of each trip."""
        return np.where(self.goes_on, np.diff(self.seconds, append=np.nan), np.nan)

    @cached_property
    def totals(self) -> np.ndarray:
        """(trips,) seconds from entering the first road to entering the last."""
        return self.seconds[self.last] - self.seconds[self.first]

    @cached_property
    def departures(self) -> np.ndarray:
        """(visits,) when each one's trip began."""
        return self.seconds[self.first][self.trip_of]

    @cached_property
    def hop_observed(self) -> np.ndarray:
        """(visits,) whether it and the next were both observed. A filled road was chosen knowing what follows it."""
        return self.goes_on & self.observed & np.roll(self.observed, -1)

    def links(self, network: Network) -> np.ndarray:
        """(visits,) the link to the next visit; -1 for the last of each trip, and where the network has none."""
        return np.where(self.goes_on, network.link_between(self.roads, np.roll(self.roads, -1)), -1)

    def chooses(self, network: Network) -> np.ndarray:
        """(visits,) whether it goes on by one of several links."""
        return (self.links(network) >= 0) & (np.diff(network.first_link)[self.roads] > 1)

    def visits_of(self, chosen: np.ndarray) -> np.ndarray:
        trip, position = ragged_range(self.counts[chosen])
        return self.first[chosen][trip] + position

    def take(self, chosen: np.ndarray) -> "Trips":
        """The trips with these numbers, in that order."""
        visits = self.visits_of(chosen)
        by_trip = (values[chosen] for values in (self.ids, self.journeys, self.labels, self.parts, self.counts))
        return Trips(*by_trip, *(values[visits] for values in (self.roads, self.seconds, self.observed)))

    def keep(self, kept: np.ndarray) -> "Trips":
        """The same trips with only the visits marked True, of which each must have one."""
        counts = np.bincount(self.trip_of[kept], minlength=len(self))
        roads, seconds, observed = self.roads[kept], self.seconds[kept], self.observed[kept]
        return replace(self, counts=counts, roads=roads, seconds=seconds, observed=observed)
