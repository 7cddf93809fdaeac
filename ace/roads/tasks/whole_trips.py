"""Questions that have one answer for a whole trip. These are about the route and its times, not the traffic."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ace.roads.batching import Pieces
from ace.roads.model.units import BLANK, CLAS, Inputs
from ace.roads.tasks.base import Task
from ace.roads.trips import Trips


class WholeTrips(NamedTuple):
    inputs: Inputs
    trip_of: Tensor  # (pieces,)
    trips: int


def whole_trips(task: Task, trips: Trips) -> WholeTrips:
    pieces, states = Pieces.of(trips, task.settings.max_length), task.city.training.history
    units = replace(pieces.units(states), last_slots=np.full(len(pieces.visits), BLANK))
    inputs = task.feeder.inputs(task.name, units, states, pieces.ends, CLAS)
    return WholeTrips(inputs, torch.from_numpy(pieces.trip_of), len(trips))


def summarise(task: Task, batch: WholeTrips) -> Tensor:
    """The task's head on each trip's placeholder and the mean of its units. A long trip's pieces count by length."""
    hidden, counts = task.model(batch.inputs), batch.inputs.counts[:, None]
    real = torch.arange(hidden.units.shape[1], device=counts.device) < counts
    sums = torch.cat([hidden.answers * counts, (hidden.units * real[..., None]).sum(1), counts], dim=1)
    sums = sums.new_zeros(batch.trips, sums.shape[1]).index_add(0, batch.trip_of, sums)
    return task.model.heads[task.name](sums[:, :-1] / sums[:, -1:]).float()
