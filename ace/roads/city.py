"""A city's roads, trips and traffic states, the parts that are held out, and what the training part says of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.roads.network import Network
from ace.roads.settings import RoadSettings
from ace.roads.states import States
from ace.roads.trips import PARTS, Trips
from ace.series.timeline import step_seconds

DERIVED_STEP = "30min"
FASTEST_KMH = 200
FEWEST_JOURNEYS = 20


@dataclass(frozen=True, eq=False)
class Part:
    """What one part of the data gives to learn from, or to score on."""

    trips: Trips
    history: States  # the readings that may be read, each only by questions about later slots or other roads
    truth: States  # the readings to ask for


@dataclass(frozen=True, eq=False)
class City:
    settings: RoadSettings
    network: Network
    zone: str | None
    trips: Trips  # connected, and each in a part
    measured: States | None  # without them, states are the speeds of the trips

    @cached_property
    def parts(self) -> dict[str, Part]:
        """Trips are held out whole. Measured states are split in time, and derived ones go with their trips."""
        trips = [self.trips.take(np.flatnonzero(self.trips.parts == part)) for part in range(len(PARTS))]
        if (states := self.measured) is None:
            truth = [self.speeds_of(part) for part in trips]
            history = [truth[0]] * len(PARTS)
        else:
            first, slots = states.slots.min(), np.ptp(states.slots) + 1
            ends = first + (np.cumsum(self.settings.split[:2]) * slots).round(6).astype(int)
            period = np.searchsorted(ends, states.slots, side="right")
            truth = [states.keep(period == part) for part in range(len(PARTS))]
            history = [truth[0], states.keep(period <= 1), states]
        return dict(zip(PARTS, map(Part, trips, history, truth), strict=True))

    @property
    def training(self) -> Part:
        return self.parts["training"]

    def speeds_of(self, trips: Trips) -> States:
        """Km/h by road and slot. A visit counts in the slot where it ends, so a slot holds nothing from later."""
        step = step_seconds(self.settings.step or DERIVED_STEP)
        start = self.trips.seconds.min() // step * step if len(self.trips) else np.nan
        lengths = self.network.sizes[trips.roads]
        timed = (trips.links(self.network) >= 0) & (3.6 * lengths <= FASTEST_KMH * trips.durations)
        timed &= self.network.lengths is not None
        slots = (trips.seconds + trips.durations - start)[timed] // step
        visits = pd.DataFrame({"metres": lengths[timed], "seconds": trips.durations[timed]})
        sums = visits.groupby([trips.roads[timed], slots.astype(np.int64)]).sum()
        roads, slots = (sums.index.get_level_values(level).to_numpy() for level in (0, 1))
        return States.of(roads, slots, 3.6 * (sums["metres"] / sums["seconds"]).to_numpy(), step, float(start))

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The mean and the deviation of the training readings."""
        values = self.training.truth.values
        return (float(values.mean(dtype=float)), float(values.std(dtype=float)) or 1) if len(values) else (0, 1)

    @cached_property
    def change(self) -> float:
        """The mean change from one of a road's training readings to the next, in standard units."""
        states = self.training.truth
        changes = np.abs(np.diff(states.values))[np.diff(states.roads) == 0]
        return max(float(changes.sum(dtype=float)) / max(len(changes), 1) / self.scale[1], 0.01)

    def standard(self, values: np.ndarray) -> np.ndarray:
        return (values - self.scale[0]) / self.scale[1]

    @cached_property
    def mean_states(self) -> np.ndarray:
        """(roads,) each one's mean training reading, or for want of any, that of all."""
        states = self.training.truth
        counts = np.bincount(states.roads, minlength=len(self.network))
        sums = np.bincount(states.roads, states.values, len(self.network))
        return np.where(counts, sums / counts.clip(min=1), self.scale[0]).astype(np.float32)

    def road_seconds(self, prior_visits: float = 0) -> np.ndarray:
        """(roads,) the mean time on each in training, drawn towards what its length takes at the mean speed."""
        trips, sizes = self.training.trips, self.network.sizes
        timed = trips.links(self.network) >= 0
        roads, durations = trips.roads[timed], trips.durations[timed]
        counts, sums = (np.bincount(roads, values, len(sizes)) for values in (None, durations))
        prior = np.where(counts, prior_visits, 1)
        return (sums + prior * sizes * durations.sum() / sizes[roads].sum()) / (counts + prior)

    def turn_counts(self, observed_only: bool = False) -> np.ndarray:
        """(links,) how often training trips take each."""
        trips = self.training.trips
        links = trips.links(self.network)
        counted = (links >= 0) & (trips.hop_observed if observed_only else True)
        return np.bincount(links[counted], minlength=len(self.network.links))

    @cached_property
    def classes(self) -> pd.Index:
        """The labels with enough training trips to be learned."""
        counts = pd.Series(self.training.trips.labels, dtype=object).value_counts().sort_index()
        return counts.index[counts >= self.settings.min_class_trips]

    def times(self, seconds: np.ndarray) -> pd.DatetimeIndex:
        """Instants on the local clock."""
        times = pd.DatetimeIndex(np.round(seconds).astype("datetime64[s]"))
        return times.tz_localize("UTC").tz_convert(self.zone) if self.zone else times


def split_trips(trips: Trips, settings: RoadSettings) -> Trips:
    """The trips in order of departure, each in a part. The parts that the file lacks are drawn from its training."""
    if not len(trips):
        return trips
    trips = trips.take(np.lexsort((trips.ids.astype(str), trips.seconds[trips.first])))
    journeys, parts = pd.factorize(trips.journeys)[0], trips.parts.clip(min=0)
    drawn = np.random.default_rng(settings.seed).permutation(np.unique(journeys[parts == 0]))
    if (count := len(drawn)) < FEWEST_JOURNEYS:
        raise InputError(f"There are {count} trips to train on, too few to learn from. Give {FEWEST_JOURNEYS} or more.")
    for part in np.setdiff1d([1, 2], parts):
        held, drawn = np.split(drawn, [max(round(settings.split[part] * count), 1)])
        parts[np.isin(journeys, held)] = part
    return replace(trips, journeys=journeys, parts=parts)
