"""Which roads were driven between the few visits that remain of a trip.

The model is not told how many are missing, as no user knows that. A gap's placeholder gives the odds of each turn on
the way to its end, and the answer is the likeliest connected route, as in NeuroMLR (Jain et al., 2021).
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ace.core.arrays import ragged_range
from ace.roads.batching import Pieces, at_most, grouped, shuffled
from ace.roads.city import Part
from ace.roads.model.heads import Turns, turns_from
from ace.roads.model.units import CLAS, Inputs
from ace.roads.reading.city import report_jumps
from ace.roads.routing import Router, Routes, cheapest_routes, fill
from ace.roads.scores import mean, ranks_within
from ace.roads.states import States
from ace.roads.tasks.base import Task, mean_of
from ace.roads.tasks.travel_time import PRIOR_VISITS
from ace.roads.trips import Trips

RATES = (85, 90, 95)  # percent of visits masked
TRAINING_RATES = (0.6, 1.0)
WEIGHT = 4  # most turns are plain once the goal is known, so the loss would be small beside other tasks'
MOST_SCORED = 2500
MOST_CELLS = 50_000_000  # a batch's units times the roads, which bounds its tables of distances
MOST_GAPS = 256  # answered at once


class Batch(NamedTuple):
    inputs: Inputs
    turns: Turns
    taken: Tensor  # (choices,) the rank of the turn that the trip took


def kept_visits(trips: Trips, rate: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Both ends of each trip, and as many random observed visits as the rate leaves."""
    ends = trips.ends
    rank = ranks_within(trips.trip_of, ends + trips.observed * rng.random(len(ends)))
    return ends | (trips.observed & (rank <= np.round((1 - rate) * trips.counts)[trips.trip_of]))


class Recovery(Task):
    name = "recovery"

    @cached_property
    def routers(self) -> dict[str, Router]:
        costs = {"shortest_path": self.network.sizes, "fastest_path": self.city.road_seconds(PRIOR_VISITS) + 0.1}
        return {name: Router(self.network, cost) for name, cost in costs.items()}

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        units = min(self.settings.batch_units, MOST_CELLS // len(self.network))
        for trips in shuffled(part.trips, units, rng):
            kept = kept_visits(trips, rng.uniform(*TRAINING_RATES, len(trips)), rng)
            sparse, links = trips.keep(kept), trips.links(self.network)
            remaining = self._remaining(sparse, np.flatnonzero(sparse.goes_on))
            gap_of = np.cumsum(kept & trips.goes_on) - 1
            steps = np.flatnonzero(trips.chooses(self.network))
            steps = steps[np.isfinite(remaining[0][gap_of[steps], trips.roads[steps]])]
            taken = torch.from_numpy(links[steps] - self.network.first_link[trips.roads[steps]])
            turns = self._turns(gap_of[steps], trips.roads[steps], remaining)
            yield Batch(self.inputs(self.untimed(sparse, rng), self.stateless(part.history, rng)), turns, taken)

    def inputs(self, sparse: Trips, states: States) -> Inputs:
        pieces = Pieces.of(sparse, self.settings.max_length)
        about = pieces.units_of(np.flatnonzero(sparse.goes_on))
        return self.feeder.inputs(self.name, pieces.units(states), states, about, CLAS)

    def _remaining(self, sparse: Trips, gaps: np.ndarray) -> list[np.ndarray]:
        return [router.remaining(sparse.roads[gaps], sparse.roads[gaps + 1]) for router in self.routers.values()]

    def _turns(self, gap: np.ndarray, roads: np.ndarray, remaining: list[np.ndarray]) -> Turns:
        """Each turn with what it adds to the least length and the least time to the gap's end."""
        choice, _, link = self.network.turns(roads)
        onto, features = self.network.links[link, 1], []
        for router, costs in zip(self.routers.values(), remaining, strict=True):
            here, there = costs[gap, roads][choice] / router.typical, costs[gap[choice], onto] / router.typical
            within = np.isfinite(here + there)
            here, there = np.where(within, here, 0), np.where(within, there, 10)
            extra = (there + router.costs[onto] / router.typical - here).clip(min=0)
            features += [np.log1p(10 * extra), np.exp(-100 * extra), extra / (extra + here + 1e-3), np.log1p(here)]
        return turns_from(self.network, roads, gap, np.column_stack(features).astype(np.float32))

    def loss(self, batch: Batch) -> Tensor:
        head = self.model.heads.recovery
        losses = cross_entropy(head(self.model(batch.inputs).answers, batch.turns), batch.taken, reduction="none")
        return WEIGHT * (mean_of(losses) + head.keys.penalty() / len(self.city.training.trips.roads))

    def routes(self, sparse: Trips, states: States, wanted: np.ndarray) -> Routes:
        """The likeliest route after each visit that is marked True."""
        router = self.routers["shortest_path"]
        at_once, found = min(MOST_GAPS, router.gaps_at_once), [(np.empty(0, int), np.empty(0, int))]
        for group in grouped(sparse, 4 * MOST_GAPS, np.arange(len(sparse))):
            trips, asked = sparse.take(group), wanted[sparse.visits_of(group)]
            gaps = np.flatnonzero(asked)
            hidden = self.model(self.here(self.inputs(trips, states))).answers[asked[trips.goes_on]]
            for first in range(0, len(gaps), at_once):
                found.append(self._decode(trips, gaps[first : first + at_once], hidden[first : first + at_once]))
        counts, roads = map(np.concatenate, zip(*found, strict=True))
        return counts, roads

    def _decode(self, sparse: Trips, gaps: np.ndarray, hidden: Tensor) -> Routes:
        starts, goals, remaining = sparse.roads[gaps], sparse.roads[gaps + 1], self._remaining(sparse, gaps)
        turns = self._turns(*self.routers["shortest_path"].corridor(starts, goals, remaining[0]), remaining)
        logits = self.model.heads.recovery(hidden, self.here(turns))
        surprise = 1e-6 - logits.log_softmax(1).cpu()[turns.choice, turns.rank].numpy()
        return cheapest_routes(self.network, turns.question.numpy(), turns.link.numpy(), surprise, starts, goals)

    def score(self, part: Part) -> dict[str, Any]:
        rng = np.random.default_rng(0)
        trips = at_most(part.trips, MOST_SCORED, rng)
        return {f"masked_{rate}": self._score(trips, kept_visits(trips, rate / 100, rng), part) for rate in RATES}

    def _score(self, trips: Trips, kept: np.ndarray, part: Part) -> dict[str, Any]:
        sparse = trips.keep(kept)
        gaps = np.flatnonzero(sparse.goes_on)
        ends = sparse.roads[gaps], sparse.roads[gaps + 1]
        baselines = {name: route_scores(trips, kept, router.shortest(*ends)) for name, router in self.routers.items()}
        others = {
            "questions": int((trips.observed & ~kept).sum()),
            "masked": mean(~kept[trips.observed]),
            "baselines": baselines,
        }
        return route_scores(trips, kept, self.routes(sparse, part.history, sparse.goes_on)) | others

    def prepared(self, trips: Trips) -> Trips:
        """Visits that the file marks as filled are worked out again, unless they lead back to the same road."""
        kept = trips.observed | trips.ends
        ends = trips.roads[kept]
        return trips.keep(kept | (ends == np.roll(ends, -1))[np.cumsum(kept) - 1])

    def predict(self, part: Part) -> pd.DataFrame:
        """Visits that are linked already stay as they are."""
        sparse = part.trips
        wanted = sparse.goes_on & (sparse.links(self.network) < 0)
        trips = fill(sparse, np.flatnonzero(wanted), self.routes(sparse, part.history, wanted), self.network.sizes)
        report_jumps(trips, self.network)
        columns = {"trip_id": trips.ids[trips.trip_of], "road_id": self.network.ids[trips.roads]}
        return pd.DataFrame(columns | {"time": self.city.times(trips.seconds), "recovered": ~trips.observed})


def route_scores(trips: Trips, kept: np.ndarray, routes: Routes) -> dict[str, Any]:
    """Accuracy is the share of masked, observed visits whose road is on their gap's route.

    A longer route would catch more, so precision is the share of its roads that were driven. Those that match a
    filled visit are neither right nor wrong. F1 is a mean over the roads that were masked or guessed.
    """
    size = max(trips.roads.max(initial=0), routes[1].max(initial=0)) + 1
    driven = (np.cumsum(kept & trips.goes_on) - 1) * size + trips.roads
    guessed, scored = ragged_range(routes[0])[0] * size + routes[1], trips.observed & ~kept
    found, wrong = np.isin(driven[scored], guessed), ~np.isin(guessed, driven[~kept])
    hits, misses = (np.bincount(trips.roads[scored], flags, size) for flags in (found, ~found))
    errors = misses + np.bincount(routes[1], wrong, size)
    judged, occurs = wrong | np.isin(guessed, driven[scored]), hits + errors > 0
    f1 = hits[occurs] / (hits + errors / 2)[occurs]
    return {"acc": mean(found), "precision": mean(~wrong[judged]), "macro_f1": mean(f1)}
