"""How long a route takes, from entering its first road to entering its last."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ace.roads.baselines import road_time_sums
from ace.roads.batching import Pieces, by_trip, shuffled
from ace.roads.city import City, Part
from ace.roads.model.units import REG, Inputs
from ace.roads.network import Network
from ace.roads.scores import error_scores
from ace.roads.states import States
from ace.roads.tasks.base import NO_QUESTIONS, Task, floats, known_error
from ace.roads.trips import Trips

PRIOR_VISITS = 3
WIDEST_LOG_RATIO = 4


class Batch(NamedTuple):
    inputs: Inputs
    trips: int
    usual: Tensor  # (questions,) the road's mean seconds, which the head scales
    roads: Tensor  # (questions,)
    trip_of: Tensor  # (questions,)
    seconds: Tensor | None = None  # (questions,) the truth


class TravelTime(Task):
    name = "travel_time"

    @cached_property
    def usual(self) -> np.ndarray:
        return self.city.road_seconds(PRIOR_VISITS)

    @classmethod
    def lacks(cls, city: City) -> str | None:
        timed = len(_whole(city.training.trips, city.network))
        return super().lacks(city) or (None if timed else "no trip has both a connected route and a duration")

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        for trips in shuffled(_whole(part.trips, self.network), self.settings.batch_units, rng):
            batch = self.batch(self.untimed(trips, rng), self.stateless(part.history, rng))
            yield batch._replace(seconds=floats(trips.durations[trips.goes_on]))

    def batch(self, trips: Trips, states: States) -> Batch:
        """Every unit has the time of departure."""
        pieces, asked = Pieces.of(trips, self.settings.max_length), np.flatnonzero(trips.goes_on)
        units, roads = pieces.units(states, trips.departures), trips.roads[asked]
        inputs = self.feeder.inputs(self.name, units, states, pieces.units_of(asked), REG)
        return Batch(
            inputs, len(trips), floats(self.usual[roads]), *map(torch.from_numpy, (roads, trips.trip_of[asked]))
        )

    def seconds(self, batch: Batch) -> Tensor:
        ratio = self.model.heads.travel_time(self.model(batch.inputs).answers, batch.roads)
        return batch.usual * (WIDEST_LOG_RATIO * (ratio / WIDEST_LOG_RATIO).tanh()).exp()

    def loss(self, batch: Batch) -> Tensor:
        """The trip's error is what counts. Each road's says where it arose."""
        assert batch.seconds is not None
        guess, (road, trip) = self.seconds(batch), self.scales
        of_trips = known_error(_totals(guess, batch) / trip, _totals(batch.seconds, batch) / trip)
        share = batch.trips / self.in_a_batch(len(self.city.training.trips))
        return share * of_trips + known_error(guess / road, batch.seconds / road)

    @cached_property
    def scales(self) -> tuple[float, float]:
        """The seconds that count as a unit of error: a road's mean, and a quarter of a trip's."""
        trips = _whole(self.city.training.trips, self.network)
        return float(np.nanmean(trips.durations)), float(trips.totals.mean()) / 4

    def minutes(self, trips: Trips, states: States) -> np.ndarray:
        def answer(some: Trips) -> Tensor:
            batch = self.here(self.batch(some, states))
            return _totals(self.seconds(batch), batch) / 60

        return by_trip(trips, answer)

    def score(self, part: Part) -> dict[str, Any]:
        if not len(trips := _whole(part.trips, self.network)):
            return NO_QUESTIONS
        truth, simple = (
            trips.totals[None] / 60,
            road_time_sums(self.city, _whole(self.city.training.trips, self.network), trips),
        )
        baselines = {name: error_scores(seconds / 60, truth) for name, seconds in simple.items()}
        ours = error_scores(self.minutes(trips, part.history), truth)
        return ours | {"unit": "minutes", "questions": len(trips), "baselines": baselines}

    def predict(self, part: Part) -> pd.DataFrame:
        """Blank for a trip with a jump that the network has no route for."""
        trips = part.trips
        minutes = np.where(_jumps(trips, self.network), np.nan, self.minutes(trips, part.history))
        return pd.DataFrame({"trip_id": trips.ids, "minutes": minutes.astype(float).round(3)})


def _totals(seconds: Tensor, batch: Batch) -> Tensor:
    return seconds.new_zeros(batch.trips).index_add(0, batch.trip_of, seconds)


def _jumps(trips: Trips, network: Network) -> np.ndarray:
    return np.bincount(trips.trip_of, trips.goes_on & (trips.links(network) < 0), len(trips)) > 0


def _whole(trips: Trips, network: Network) -> Trips:
    """Those that last some time, all of it on known roads."""
    return trips.take(np.flatnonzero(~_jumps(trips, network) & (trips.totals > 0)))
