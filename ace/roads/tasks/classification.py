"""Whose trip it is, or which other class it belongs to."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ace.roads.baselines import class_likeness
from ace.roads.batching import at_most, by_trip, shuffled
from ace.roads.city import City, Part
from ace.roads.habits import Habits
from ace.roads.scores import class_scores
from ace.roads.tasks.base import NO_QUESTIONS, Task
from ace.roads.tasks.whole_trips import WholeTrips, summarise, whole_trips
from ace.roads.trips import Trips

LEAST_COVERED = 0.5
MOST_SCORED = 5000


class Batch(NamedTuple):
    trips: WholeTrips
    habits: Tensor  # (trips, classes, 3)
    classes: Tensor | None = None


class Classification(Task):
    name = "classification"

    @classmethod
    def lacks(cls, city: City) -> str | None:
        labels = pd.Series(city.training.trips.labels).dropna()
        if labels.nunique() < 2:
            return super().lacks(city) or "the trips have no drivers or other labels to tell apart"
        if len(city.classes) < 2 or labels.isin(city.classes).mean() < LEAST_COVERED:
            return f"most labels have fewer than min_class_trips={city.settings.min_class_trips} training trips"
        return None

    def _classes(self, trips: Trips) -> np.ndarray:
        return self.city.classes.get_indexer(trips.labels)

    def _known(self, trips: Trips) -> Trips:
        return trips.take(np.flatnonzero(self._classes(trips) >= 0))

    @cached_property
    def habits(self) -> Habits:
        training = self._known(self.city.training.trips)
        return Habits(training, self._classes(training), len(self.network))

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        for trips in shuffled(self._known(part.trips), self.settings.batch_units, rng):
            classes = self._classes(trips)
            habits = self.habits.evidence(trips, classes if part is self.city.training else None)
            yield Batch(whole_trips(self, self.untimed(trips, rng)), *map(torch.from_numpy, (habits, classes)))

    def logits(self, batch: Batch) -> Tensor:
        return summarise(self, batch.trips) + (batch.habits * self.model.heads.habit_weights).sum(-1)

    def loss(self, batch: Batch) -> Tensor:
        assert batch.classes is not None
        typical = self.in_a_batch(len(self.city.training.trips))
        return cross_entropy(self.logits(batch), batch.classes, reduction="sum") / typical

    def probabilities(self, trips: Trips) -> np.ndarray:
        return by_trip(trips, self._probabilities)

    def _probabilities(self, trips: Trips) -> Tensor:
        batch = Batch(whole_trips(self, trips), torch.from_numpy(self.habits.evidence(trips)))
        return self.logits(self.here(batch)).softmax(1)

    def score(self, part: Part) -> dict[str, Any]:
        trips = at_most(self._known(part.trips), MOST_SCORED, np.random.default_rng(0))
        training = self._known(self.city.training.trips)
        if not len(trips):
            return NO_QUESTIONS
        likeness = class_likeness(training, self._classes(training), trips, len(self.network))
        return class_scores(self.probabilities(trips), self._classes(trips)) | {
            "questions": len(trips),
            "classes": len(self.city.classes),
            "baselines": {"most_similar_driver": class_scores(likeness, self._classes(trips))},
        }

    def predict(self, part: Part) -> pd.DataFrame:
        odds, best = by_trip(part.trips, lambda some: torch.column_stack(self._probabilities(some).max(1))).T
        labels = self.city.classes[best.astype(int)]
        return pd.DataFrame({"trip_id": part.trips.ids, "label": labels, "probability": odds.astype(float).round(4)})
