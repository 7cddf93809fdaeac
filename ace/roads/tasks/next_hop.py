"""Which road comes next."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ace.core.arrays import unit_rows
from ace.roads.baselines import markov_ranks
from ace.roads.batching import ANSWERING_UNITS, Pieces, grouped, shuffled
from ace.roads.city import City, Part
from ace.roads.distillation import Teacher, distillation_loss
from ace.roads.model.heads import RECENT_ROADS, Turns, turns_from
from ace.roads.model.tokenizer import road_shapes
from ace.roads.model.units import CLAS, Inputs
from ace.roads.scores import ranking_scores, ranks_within
from ace.roads.states import States
from ace.roads.tasks.base import Task, floats
from ace.roads.trips import Trips

SHOWN = 5


class Batch(NamedTuple):
    inputs: Inputs
    turns: Turns
    route: Tensor  # (questions, RECENT_ROADS + 1) the latest roads and the first
    taken: Tensor | None = None  # (questions,) the rank of the turn that the trip took
    weights: Tensor | None = None  # (questions,)
    taught: Tensor | None = None  # (turns,) the teacher's probability of each turn's cell


class NextHop(Task):
    name = "next_hop"
    teacher: Teacher | None = None

    @classmethod
    def lacks(cls, city: City) -> str | None:
        chooses = city.training.trips.chooses(city.network).any()
        return super().lacks(city) or (None if chooses else "no trip passes a choice of roads")

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        """Every hop of a trip is asked about in one pass, each seeing only the visits up to its own."""
        for trips in shuffled(part.trips, self.settings.batch_units, rng):
            asked = np.flatnonzero(trips.chooses(self.network))
            taken = trips.links(self.network)[asked] - self.network.first_link[trips.roads[asked]]
            taught = self.teacher.probabilities(trips, asked) if self.teacher and self.model.training else None
            batch = self.batch(self.untimed(trips, rng), asked, self.stateless(part.history, rng))
            yield batch._replace(
                taken=torch.from_numpy(taken), weights=floats(self.city.hop_weights(trips)[asked]), taught=taught
            )

    @cached_property
    def _examples(self) -> float:
        trips = self.city.training.trips
        return float(self.city.hop_weights(trips)[trips.chooses(self.network)].sum())

    def batch(self, trips: Trips, asked: np.ndarray, states: States) -> Batch:
        pieces, first = Pieces.of(trips, self.settings.max_length), trips.first[trips.trip_of[asked], None]
        about = np.searchsorted(pieces.visits, asked)
        inputs = self.feeder.inputs(self.name, pieces.units(states), states, about, CLAS, causal=True)
        route = trips.roads[np.hstack([np.maximum(asked[:, None] - np.arange(RECENT_ROADS), first), first])]
        turns = turns_from(self.network, route[:, 0], np.arange(len(asked)), self._courses(route))
        return Batch(inputs, turns, torch.from_numpy(route))

    @cached_property
    def _shapes(self) -> np.ndarray:
        return road_shapes(self.network)

    def _courses(self, route: np.ndarray) -> np.ndarray:
        """Each turn's cosine and sine to the course from two roads back, five back and the first. Trips hold course."""
        question, _, link = self.network.turns(route[:, 0])
        east, north = self._shapes[self.network.links[link, 1], :2].T
        courses = (unit_rows(self._shapes[route[:, 0], 2:4] - self._shapes[route[:, back], 2:4]) for back in (2, 5, -1))
        pairs = (course[question].T for course in courses)
        return np.column_stack([side for x, y in pairs for side in (x * east + y * north, x * north - y * east)])

    def logits(self, batch: Batch) -> Tensor:
        heads = self.model.heads
        return heads.next_hop(self.model(batch.inputs).answers + heads.route(batch.route), batch.turns)

    def loss(self, batch: Batch) -> Tensor:
        assert batch.taken is not None and batch.weights is not None
        logits, heads = self.logits(batch), self.model.heads
        losses = cross_entropy(logits, batch.taken, reduction="none")
        if batch.taught is not None:
            divergence = distillation_loss(logits, batch.turns, batch.taught, self.settings.distil_temperature)
            losses = losses + self.settings.distil_weight * divergence
        penalty = heads.next_hop.keys.penalty() + heads.route.keys.penalty()
        return (batch.weights * losses).sum() / self.in_a_batch(self._examples) + penalty / self._examples

    def probabilities(self, trips: Trips, asked: np.ndarray, states: States) -> np.ndarray:
        """Of each turn out of the visits that are marked True, in the order of `Network.turns`."""
        owners, found = [], []
        for group in grouped(trips, ANSWERING_UNITS):
            visits = trips.visits_of(group)
            batch = self.batch(trips.take(group), np.flatnonzero(asked[visits]), states)
            owners.append(visits[asked[visits]][batch.turns.choice.numpy()])
            found.append(self.logits(self.here(batch)).softmax(1).cpu()[batch.turns.choice, batch.turns.rank].numpy())
        return np.concatenate(found)[np.argsort(np.concatenate(owners), kind="stable")]

    def score(self, part: Part) -> dict[str, Any]:
        """The headline is each trip's last hop, as published. `every_hop` rests on many more.

        Both count observed hops alone, which favours long roads, so `with_filled` adds those onto a filled road.
        """
        trips, training = part.trips, self.city.training.trips
        links = trips.links(self.network)
        asked = np.flatnonzero(scored := trips.observed & (links >= 0))
        question, _, link = self.network.turns(trips.roads[asked])
        right, observed = link == links[asked][question], trips.hop_observed[asked]
        last = observed & ~trips.goes_on[asked + 1]
        subsets = {"every_hop": observed} | ({} if observed.all() else {"with_filled": np.ones_like(observed)})

        def figures(ranks: np.ndarray) -> dict[str, Any]:
            others = {name: ranking_scores(ranks[right][subset]) for name, subset in subsets.items()}
            return ranking_scores(ranks[right][last]) | others

        counted = {"markov": training.goes_on}
        if not training.observed.all():
            counted["markov_of_observed_hops"] = training.hop_observed
        baselines = {
            name: figures(markov_ranks(training, np.flatnonzero(hops), trips, asked, self.network))
            for name, hops in counted.items()
        }
        ours = figures(ranks_within(question, self.probabilities(trips, scored, part.history)))
        return ours | {"questions": int(last.sum()), "hops": int(observed.sum()), "baselines": baselines}

    def predict(self, part: Part) -> pd.DataFrame:
        trips = part.trips
        trip, _, link = self.network.turns(trips.roads[trips.last])
        probability = self.probabilities(trips, ~trips.goes_on, part.history)
        columns = {"rank": ranks_within(trip, probability), "road_id": self.network.ids[self.network.links[link, 1]]}
        table = (
            pd.DataFrame(columns | {"probability": probability.astype(float).round(4)}, trip)
            .sort_values("rank")
            .query(f"rank <= {SHOWN}")
        )
        # A trip at a dead end keeps one row, with no road.
        table = pd.DataFrame({"trip_id": trips.ids}).join(table.astype({"rank": "Int64"}))
        return table.reset_index(drop=True)
