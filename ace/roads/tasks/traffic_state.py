"""A road's traffic state: one step ahead, several steps ahead, and where a reading is missing."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ace.core.arrays import short_floats
from ace.core.errors import InputError
from ace.roads.batching import ANSWERING_UNITS
from ace.roads.city import City, Part
from ace.roads.model.units import REG, Inputs, Units
from ace.roads.schedule import steps_for_states
from ace.roads.scores import error_scores
from ace.roads.states import States
from ace.roads.tasks.base import Task, floats, known_error

PAST_UNITS = 4  # each holds its latest readings too
HIDDEN_SHARE = 0.25
FEWEST_READINGS = 50  # in each part
MOST_SCORED = 100_000
MOST_IMPUTED = 1_000_000
SLOTS_A_BATCH = 8
SQUARED_SHARE = 0.02


class Batch(NamedTuple):
    inputs: Inputs
    roads: Tensor  # (questions,)
    base: Tensor  # (questions,) the simple answer, in standard units, which the head corrects
    mean: Tensor  # (questions,) the road's
    truth: Tensor  # (questions,) NaN where there is none


class StateTask(Task):
    """Each sequence is one road's slots around an anchor: the first slot that is asked for."""

    on_trips = False
    instructed = True  # False in the first stage
    corrects = "last_value"  # the simple answer that the model starts from

    @classmethod
    def lacks(cls, city: City) -> str | None:
        if all(len(part.truth) >= FEWEST_READINGS for part in city.parts.values()):
            return None
        if not city.measured and city.no_speeds:
            return city.no_speeds
        return f"training, validation and test each need {FEWEST_READINGS} traffic readings"

    @property
    def steps(self) -> int:
        return steps_for_states(self.city)

    @property
    def ahead(self) -> np.ndarray:
        """The slots that are asked for, counted from the anchor."""
        return np.zeros(1, int)

    @property
    def offsets(self) -> np.ndarray:
        """The slots of a sequence's units, counted from the anchor."""
        return np.arange(-PAST_UNITS, len(self.ahead))

    @abstractmethod
    def last_slots(self, anchors: np.ndarray) -> np.ndarray:
        """(sequences, units) the latest slot whose readings each unit may use."""

    @abstractmethod
    def simple_answers(self, states: States, roads: np.ndarray, anchors: np.ndarray) -> dict[str, np.ndarray]:
        """The baselines' (sequences,) answers, by name."""

    def questions(self, part: Part, rng: np.random.Generator) -> Part:
        """The part with its history and truth as this task may use them."""
        return part

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        part = self.questions(self.city.state_lesson(rng) if part is self.city.training else part, rng)
        truth, size = part.truth, max(self.settings.batch_units // len(self.offsets), 1)
        chosen = rng.choice(len(truth), min(len(truth), MOST_SCORED), replace=False)
        # Roads at one slot share their neighbours' work, so a batch is a few runs of them.
        chosen = chosen[np.argsort(truth.slots[chosen], kind="stable")]
        runs = np.array_split(chosen, SLOTS_A_BATCH * max(-(-len(chosen) // size), 1))
        for group in rng.permutation(len(runs)).reshape(-1, SLOTS_A_BATCH):
            if len(some := np.concatenate([runs[run] for run in group])):
                yield self.batch(part, truth.roads[some], truth.slots[some])

    def batch(self, part: Part, roads: np.ndarray, anchors: np.ndarray) -> Batch:
        states, length = part.history, len(self.offsets)
        seconds = states.seconds_of(anchors[:, None] + self.offsets).ravel()
        units = Units(np.full(len(roads), length), roads.repeat(length), seconds, self.last_slots(anchors).ravel())
        about = (np.arange(len(roads))[:, None] * length + np.searchsorted(self.offsets, self.ahead)).ravel()
        inputs = self.feeder.inputs(self.name if self.instructed else None, units, states, about, REG)
        base = self.simple_answers(states, roads, anchors)[self.corrects]
        asked, truth = units.roads[about], self._truth(part, roads, anchors).ravel()
        values = np.stack([base.repeat(len(self.ahead)), self.city.mean_states[asked], truth])
        return Batch(inputs, torch.from_numpy(asked), *floats(self.city.standard(values)))

    def _truth(self, part: Part, roads: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        slots = anchors[:, None] + self.ahead
        return part.truth.at(roads.repeat(len(self.ahead)), slots.ravel()).reshape(slots.shape)

    def standard_answers(self, batch: Batch) -> Tensor:
        to_mean = (batch.mean - batch.base) / self.city.change
        correction = self.model.heads.state(self.model(batch.inputs).answers, batch.roads, to_mean)
        return batch.base + self.city.change * correction

    def loss(self, batch: Batch) -> Tensor:
        """Absolute error, with a little squared error for rare jams; scaled to be as large as other tasks' losses."""
        guess, truth = self.standard_answers(batch) / self.city.change, batch.truth / self.city.change
        squared = ((guess - truth.nan_to_num()) * truth.isfinite()).square().mean()
        return known_error(guess, truth) + SQUARED_SHARE * squared

    def answers(self, part: Part, roads: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """(sequences, slots asked for) in the readings' units; never below zero if no training reading was."""
        order, found = np.argsort(anchors, kind="stable"), np.empty((len(roads), len(self.ahead)), np.float32)
        size = max(ANSWERING_UNITS // len(self.offsets), 1)
        for first in range(0, len(order), size):
            some = order[first : first + size]
            batch = self.here(self.batch(part, roads[some], anchors[some]))
            found[some] = self.standard_answers(batch).view(len(some), -1).cpu().numpy()
        centre, spread = self.city.scale
        return np.maximum(found * spread + centre, 0 if self.city.training.truth.values.min() >= 0 else -np.inf)

    def score(self, part: Part) -> dict[str, Any]:
        rng = np.random.default_rng(0)
        part = self.questions(part, rng)
        chosen = rng.choice(len(part.truth), min(len(part.truth), MOST_SCORED), replace=False)
        roads, anchors = part.truth.roads[chosen], part.truth.slots[chosen]
        truth = self._truth(part, roads, anchors).T

        simple = self.simple_answers(part.history, roads, anchors) | {"road_mean": self.city.mean_states[roads]}
        baselines = {name: error_scores(answers, truth) for name, answers in simple.items()}
        ours = error_scores(self.answers(part, roads, anchors).T, truth)
        return ours | {"questions": len(roads), "baselines": baselines}

    def _last_value(self, states: States, roads: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        last = states.around(roads, anchors - 1, np.zeros(1, int))[0][:, 0]
        return np.where(np.isnan(last), self.city.mean_states[roads], last)

    def _table(self, states: States, roads: np.ndarray, slots: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
        time = slots if np.isnan(states.start) else self.city.times(states.seconds_of(slots))
        return pd.DataFrame({"time": time, "road_id": self.network.ids[roads], **columns})


class OneStep(StateTask):
    name = "one_step"

    def last_slots(self, anchors: np.ndarray) -> np.ndarray:
        return anchors[:, None] + self.offsets.clip(max=-1)

    def simple_answers(self, states: States, roads: np.ndarray, anchors: np.ndarray) -> dict[str, np.ndarray]:
        return {"last_value": self._last_value(states, roads, anchors)}

    def predict(self, part: Part) -> pd.DataFrame:
        """The slots after the history ends, for each road that it has."""
        states = part.history
        roads, anchor = states.extent()
        values, ahead = self.answers(part, roads, np.full(len(roads), anchor)).T.ravel(), self.ahead.repeat(len(roads))
        return self._table(
            states, np.tile(roads, len(self.ahead)), anchor + ahead, step=ahead + 1, forecast=short_floats(values)
        )


class MultiStep(OneStep):
    name = "multi_step"

    @property
    def ahead(self) -> np.ndarray:
        return np.arange(self.settings.horizon)


class Imputation(StateTask):
    name, corrects = "imputation", "interpolation"

    @property
    def offsets(self) -> np.ndarray:
        return np.arange(-2, 3)

    def questions(self, part: Part, rng: np.random.Generator) -> Part:
        """The readings asked for leave the history, so that no neighbour can hand them back."""
        hidden = part.truth.keep(rng.random(len(part.truth)) < HIDDEN_SHARE)
        return replace(part, history=part.history.without(hidden), truth=hidden)

    def last_slots(self, anchors: np.ndarray) -> np.ndarray:
        return anchors[:, None] + self.offsets

    def simple_answers(self, states: States, roads: np.ndarray, anchors: np.ndarray) -> dict[str, np.ndarray]:
        last, (values, apart) = self._last_value(states, roads, anchors), states.around(roads, anchors, np.arange(2))
        between = (values * apart[:, ::-1]).sum(axis=1) / apart.sum(axis=1)
        return {"last_value": last, "interpolation": np.where(np.isnan(between), last, between)}

    def predict(self, part: Part) -> pd.DataFrame:
        """Every slot within the history that one of its roads has no reading for."""
        states = part.history
        roads, steps = states.extent()
        if (gaps := len(roads) * steps - len(states)) > MOST_IMPUTED:
            raise InputError(
                f"The traffic states have {gaps:,} gaps, and at most {MOST_IMPUTED:,} are filled at once. "
                "Give a shorter period with --states."
            )
        missing = np.ones((steps, len(roads)), bool)
        missing[states.slots, np.searchsorted(roads, states.roads)] = False
        slots, road = np.nonzero(missing)
        roads = roads[road]
        return self._table(states, roads, slots, imputed=short_floats(self.answers(part, roads, slots)[:, 0]))
