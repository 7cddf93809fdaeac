"""What every task has, and the losses that several share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ace.core.replay import to_device
from ace.roads.city import City, Part
from ace.roads.model.bigcity import BIGCity
from ace.roads.model.units import Feeder
from ace.roads.reading.city import connected
from ace.roads.schedule import steps_for_trips
from ace.roads.states import States
from ace.roads.trips import Trips

RARELY = 0.04
NO_QUESTIONS: dict[str, Any] = {"questions": 0}


class Lesson(ABC):
    """Something that the model is trained on."""

    name: ClassVar[str]
    on_trips: ClassVar[bool] = True  # else on traffic states

    def __init__(self, model: BIGCity, feeder: Feeder) -> None:
        self.model, self.feeder, self.city = model, feeder, feeder.city
        self.network, self.settings = self.city.network, self.city.settings

    @abstractmethod
    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Any]:
        """One pass over the part, in random order."""

    @abstractmethod
    def loss(self, batch: Any) -> Tensor: ...

    @property
    def steps(self) -> int:
        """Batches in an epoch."""
        return steps_for_trips(self.city)

    def in_a_batch(self, count: float) -> float:
        """How many of the training trips' `count` questions a batch holds on average.

        A batch of long trips has fewer, and would count for too much if its loss were its own mean.
        """
        return max(count * min(self.settings.batch_units / len(self.city.training.trips.roads), 1), 1)

    def here(self, batch: Any) -> Any:
        return to_device(batch, self.model.device)


class Task(Lesson):
    """One of the eight questions that the model answers."""

    @classmethod
    def lacks(cls, city: City) -> str | None:
        """Why the city's data do not allow the task, if they do not."""
        if not len(city.trips):
            return "there are no trips"
        return None if (city.training.trips.links(city.network) >= 0).any() else "no trip has two linked roads"

    def untimed(self, trips: Trips, rng: np.random.Generator) -> Trips:
        """In training a few trips lose their times, or all but the departure, as users' own may lack them."""
        draw = rng.random(len(trips))[trips.trip_of] if self.model.training else 1
        lost = draw < np.where(np.roll(trips.goes_on, 1), 2 * RARELY, RARELY)
        return replace(trips, seconds=np.where(lost, np.nan, trips.seconds))

    def stateless(self, states: States, rng: np.random.Generator) -> States:
        """Likewise a few batches lose the traffic states, as trips in the future have none."""
        return replace(states, start=np.nan) if self.model.training and rng.random() < 2 * RARELY else states

    def prepared(self, trips: Trips) -> Trips:
        """A user's trips as the task reads them."""
        return connected(trips, self.network)

    @abstractmethod
    def score(self, part: Part) -> dict[str, Any]:
        """The model's figures, and under `baselines` those of simple methods on the same questions."""

    @abstractmethod
    def predict(self, part: Part) -> pd.DataFrame:
        """The answers for the part's trips, or for its history."""


def floats(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def mean_of(losses: Tensor) -> Tensor:
    """Zero for a batch that happens to have no question."""
    return losses.sum() / max(losses.numel(), 1)


def known_error(guess: Tensor, truth: Tensor) -> Tensor:
    """The mean absolute error, rounded off near zero, where the truth is not NaN."""
    known = truth.isfinite()
    errors = torch.nn.functional.smooth_l1_loss(guess, truth.nan_to_num(), reduction="none", beta=0.1)
    return (errors * known).sum() / known.sum().clamp(min=1)
