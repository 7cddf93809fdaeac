"""How long a route takes, from entering its first road to entering its last."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ace.roads.batching import Pieces, by_trip, shuffled
from ace.roads.city import Part
from ace.roads.model.units import REG, Inputs
from ace.roads.states import States
from ace.roads.tasks.base import Task, floats, known_error
from ace.roads.trips import Trips
from ace.series.scores import Errors

PRIOR_VISITS = 3
WIDEST_LOG_RATIO = 4


class Batch(NamedTuple):
    inputs: Inputs
    roads: Tensor  # (questions,)
    usual: Tensor  # (questions,) the road's mean seconds, which the head scales
    trip_of: Tensor  # (questions,)
    seconds: Tensor  # (questions,) the truth
    totals: Tensor  # (trips,) the truth


class TravelTime(Task):
    name = "travel_time"

    @cached_property
    def usual(self) -> np.ndarray:
        return self.city.road_seconds(PRIOR_VISITS)

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        trips = self._whole(part.trips)
        return (self.batch(some, part.history) for some in shuffled(trips, self.settings.batch_units, rng))

    def _whole(self, trips: Trips) -> Trips:
        """Those that last some time, all of it on known roads."""
        jumps = np.bincount(trips.trip_of, trips.goes_on & (trips.links(self.network) < 0), len(trips))
        return trips.take(np.flatnonzero((jumps == 0) & (trips.totals > 0)))

    def batch(self, trips: Trips, states: States) -> Batch:
        """Every unit has the time of departure."""
        pieces, asked = Pieces.of(trips, self.settings.max_length), np.flatnonzero(trips.goes_on)
        inputs = self.feeder.inputs(
            self.name, pieces.units(states, trips.departures), states, pieces.units_of(asked), REG
        )
        roads, trip_of = torch.from_numpy(trips.roads[asked]), torch.from_numpy(trips.trip_of[asked])
        return Batch(
            inputs,
            roads,
            floats(self.usual[roads.numpy()]),
            trip_of,
            floats(trips.durations[asked]),
            floats(trips.totals),
        )

    def seconds(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """On each road, and in all."""
        ratio = self.model.heads["time"](self.model(batch.inputs).answers, batch.roads)
        seconds = batch.usual * (WIDEST_LOG_RATIO * (ratio / WIDEST_LOG_RATIO).tanh()).exp()
        return seconds, torch.zeros_like(batch.totals).index_add(0, batch.trip_of, seconds)

    def loss(self, batch: Batch) -> Tensor:
        """The trip's error is what counts. Each road's says where it arose."""
        seconds, totals = self.seconds(batch)
        road, trip = self.scales
        share = len(totals) / self.in_a_batch(len(self.city.training.trips))
        return share * known_error(totals / trip, batch.totals / trip) + known_error(
            seconds / road, batch.seconds / road
        )

    @cached_property
    def scales(self) -> tuple[float, float]:
        trips = self._whole(self.city.training.trips)
        return float(np.nanmean(trips.durations)), float(trips.totals.mean()) / 4

    def minutes(self, trips: Trips, states: States) -> np.ndarray:
        return by_trip(trips, lambda some: self.seconds(self.here(self.batch(some, states)))[1]) / 60

    def score(self, part: Part) -> dict[str, Any]:
        trips = self._whole(part.trips)
        summed = np.bincount(trips.trip_of, self.city.road_seconds()[trips.roads] * trips.goes_on) / 60

        def figures(minutes: np.ndarray) -> dict[str, Any]:
            errors = Errors(1)
            errors.add(minutes[None], trips.totals[None] / 60)
            return {name: value for name, value in errors.summary().items() if name != "by_step"}

        others = {"unit": "minutes", "questions": len(trips), "baselines": {"mean_road_times": figures(summed)}}
        return figures(self.minutes(trips, part.history)) | others

    def predict(self, part: Part) -> pd.DataFrame:
        return pd.DataFrame({"trip_id": part.trips.ids, "minutes": self.minutes(part.trips, part.history)})
