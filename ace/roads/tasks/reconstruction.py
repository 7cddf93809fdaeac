"""The first stage: rebuilding masked units, with no instruction."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ace.roads.batching import Pieces, shuffled
from ace.roads.city import Part
from ace.roads.model.units import BLANK, CLAS, REG, Inputs, log_seconds
from ace.roads.states import States
from ace.roads.tasks.base import Lesson, floats, known_error, mean_of
from ace.roads.tasks.traffic_state import Imputation, MultiStep
from ace.roads.trips import Trips

ROAD_WEIGHT = 0.4
IGNORED = -100  # by cross_entropy


class Batch(NamedTuple):
    inputs: Inputs
    values: Tensor  # (masked, 2) the log time on the road, and its traffic state; NaN if unknown
    choices: Tensor  # (roads,) the batch's roads and their neighbours, which are the ones worth telling apart
    road: Tensor  # (masked,) an index into the choices
    following: Tensor  # (units,) likewise for the next visit; IGNORED after the last


class MaskedTrips(Lesson):
    name = "masked_trips"

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        for trips in shuffled(part.trips, self.settings.batch_units, rng):
            yield self.batch(trips, rng.random(len(trips.roads)) < self.settings.mask_rate, part.history)

    def batch(self, trips: Trips, masked: np.ndarray, states: States) -> Batch:
        """Units are masked before the tokenizer, so that the fusion encoder cannot pass them on."""
        pieces = Pieces.of(trips, self.settings.max_length)
        units, hidden = pieces.units(states), masked[pieces.visits]
        shown = replace(
            units,
            roads=np.where(hidden, BLANK, units.roads),
            seconds=np.where(hidden, np.nan, units.seconds),
            last_slots=np.where(hidden, BLANK, units.last_slots),
        )
        about = np.flatnonzero(hidden)
        inputs = self.feeder.inputs(None, shown, states, about.repeat(2), np.tile([CLAS, REG], len(about)))
        visits = pieces.visits[about]
        roads, choices = trips.roads[visits], np.unique(self.feeder.neighbours.roads[trips.roads])
        state = self.city.standard(states.at(self.network.drawn[roads], states.slot_of(trips.seconds[visits])))
        values = np.column_stack([log_seconds(trips.durations[visits]), state])
        following = np.where(trips.goes_on, np.searchsorted(choices, np.roll(trips.roads, -1)), IGNORED)[pieces.visits]
        return Batch(
            inputs, floats(values), *map(torch.from_numpy, (choices, np.searchsorted(choices, roads), following))
        )

    def loss(self, batch: Batch) -> Tensor:
        """A unit sees nothing after it, so each can also be asked for the next road, at no cost to the backbone."""
        heads, (answers, units) = self.model.heads, self.model(batch.inputs)
        choices = self.model.tokenizer.identity(batch.choices).T
        masked = mean_of(cross_entropy(heads.masked_road(answers[::2]) @ choices, batch.road, reduction="none"))
        following = mean_of(cross_entropy(heads.following_road(units) @ choices, batch.following, reduction="none"))
        time, state = map(known_error, heads.time_and_state(answers[1::2]).float().T, batch.values.T)
        return ROAD_WEIGHT * (masked + following) + time + state


class MaskedFuture(MultiStep):
    """A series whose last readings are masked. Without series, the dynamic encoder would learn little."""

    name, instructed = "masked_future", False


class MaskedReadings(Imputation):
    name, instructed = "masked_readings", False
