"""Questions that have one answer for a whole trip. These are about the route and its times, not the traffic."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ace.core.arrays import ragged_range
from ace.roads.batching import Pieces
from ace.roads.model.graph import take
from ace.roads.model.units import BLANK, CLAS, Inputs
from ace.roads.tasks.base import Task
from ace.roads.trips import Trips


class WholeTrips(NamedTuple):
    inputs: Inputs
    roads: Tensor  # (units,)
    piece_of: Tensor  # (units,)
    trip_of: Tensor  # (units,)
    trips: int


def whole_trips(task: Task, trips: Trips) -> WholeTrips:
    pieces, states = Pieces.of(trips, task.settings.max_length), task.city.training.history
    units = replace(pieces.units(states), last_slots=np.full(len(pieces.visits), BLANK))
    inputs, piece = task.feeder.inputs(task.name, units, states, pieces.ends, CLAS), ragged_range(pieces.counts)[0]
    roads, piece_of, trip_of = map(torch.from_numpy, (units.roads, piece, pieces.trip_of[piece]))
    return WholeTrips(inputs, roads, piece_of, trip_of, len(trips))


def summarise(task: Task, batch: WholeTrips) -> Tensor:
    answers, units = task.model(batch.inputs)
    head = task.model.heads.get_submodule(task.name)
    return head(take(answers, batch.piece_of), units, batch.roads, batch.trip_of, batch.trips)
