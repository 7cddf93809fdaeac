"""A city's roads, trips and traffic states, the parts that are held out, and what the training part says of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.roads.network import Network
from ace.roads.settings import RoadSettings
from ace.roads.states import States, key_of
from ace.roads.trips import PARTS, Trips
from ace.series.timeline import step_seconds

DERIVED_STEP = "30min"
FASTEST_KMH, MOST_TOO_FAST = 200, 0.25
SPEED = "traffic_speed"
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
            slots = np.unique(states.slots)
            ends = slots[
                (np.cumsum(self.settings.split[:2]) * len(slots)).round(6).astype(int).clip(max=len(slots) - 1)
            ]
            period = np.searchsorted(ends, states.slots, side="right")
            truth = [states.keep(period == part) for part in range(len(PARTS))]
            history = [truth[0], states.keep(period <= 1), states]
        return dict(zip(PARTS, map(Part, trips, history, truth), strict=True))

    @property
    def training(self) -> Part:
        return self.parts["training"]

    @property
    def timed(self) -> bool:
        """False if the model was trained on a series without times, and so must be told none."""
        return not np.isnan(self.training.history.start)

    def state_lesson(self, rng: np.random.Generator) -> Part:
        """The training part, where derived states are asked for as in the test: those of some trips, given others'."""
        if self.measured:
            return self.training
        trips = self.training.trips
        asked = (rng.random(trips.journeys.max() + 1) < self.settings.split[2])[trips.journeys]
        return Part(trips, *(self.speeds_of(trips.take(np.flatnonzero(side))) for side in (~asked, asked)))

    @cached_property
    def no_speeds(self) -> str | None:
        """Why the trips give no speeds, if they do not."""
        if self.network.lengths is None:
            return "there are no traffic states, nor road lengths to work out speeds from"
        trips = self.trips.take(np.flatnonzero(self.trips.parts == 0))
        if self._too_fast(trips).sum() > MOST_TOO_FAST * trips.goes_on.sum():
            return "there are no traffic states, and the trips' times are too coarse to work out speeds from"
        return None

    def _too_fast(self, trips: Trips) -> np.ndarray:
        return 3.6 * self.network.sizes[trips.roads] > FASTEST_KMH * trips.durations

    def speeds_of(self, trips: Trips) -> States:
        """Km/h by road and slot. A visit counts in the slot where it ends, when its speed becomes known."""
        step = step_seconds(self.settings.step or DERIVED_STEP)
        start = float(self.trips.seconds.min() // step * step) if len(self.trips) else np.nan
        timed = np.flatnonzero((trips.links(self.network) >= 0) & ~self._too_fast(trips) & (not self.no_speeds))
        roads, slots = trips.roads[timed], (trips.seconds[timed + 1] - start) // step
        keys, cell = np.unique(key_of(self.network.drawn[roads], slots.astype(np.int64)), return_inverse=True)
        speeds = 3.6 * np.bincount(cell, self.network.sizes[roads]) / np.bincount(cell, trips.durations[timed])
        return States(keys, speeds.astype(np.float32), step, start, SPEED)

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

    def hop_weights(self, trips: Trips) -> np.ndarray:
        """(visits,) Filled visits are guesses, but without them short roads, which are seldom seen, would be missed."""
        return np.where(trips.hop_observed, 1, self.settings.filled_weight)

    def turn_counts(self) -> np.ndarray:
        """(links,) how often training trips take each."""
        trips = self.training.trips
        links = trips.links(self.network)
        return np.bincount(links[links >= 0], self.hop_weights(trips)[links >= 0], len(self.network.links))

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
