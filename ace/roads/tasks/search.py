"""Which trips are most like this one, in route and time of day."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from ace.core.arrays import unit_rows
from ace.roads.baselines import overlap, road_sets
from ace.roads.batching import at_most, by_trip, shuffled
from ace.roads.city import Part
from ace.roads.scores import hit_rates
from ace.roads.tasks.base import Task
from ace.roads.tasks.whole_trips import WholeTrips, summarise, whole_trips
from ace.roads.trips import Trips
from ace.stays.chains import DAY_SECONDS

# A query is a poor record of a trip: visits are lost or matched to the wrong road, and the clock and pace differ.
DROPPED, MISMATCHED, SHIFT_SECONDS, PACE_SPREAD = 0.5, 0.15, 600, 0.2
TIME_SHARE, CLOSE_SECONDS, HARMONICS = 0.3, 900, 40
TEMPERATURE = 0.05
MOST_SCORED = 5000
SHOWN = 10
MOST_PAIRS = 20_000_000  # compared at once


class Batch(NamedTuple):
    queries: WholeTrips
    trips: WholeTrips


class Search(Task):
    name = "search"

    def perturbed(self, trips: Trips, rng: np.random.Generator) -> Trips:
        kept = rng.random(len(trips.roads)) >= DROPPED
        kept[trips.first + rng.integers(trips.counts)] = True
        near = self.feeder.neighbours
        choice = 1 + (rng.random(len(kept)) * (near.ties[trips.roads].any(axis=2).sum(axis=1) - 1)).astype(int)
        choice = np.where(rng.random(len(kept)) < MISMATCHED, choice.clip(max=near.roads.shape[1] - 1), 0)
        shift, pace = rng.uniform(-1, 1, (2, len(trips)))[:, trips.trip_of]
        seconds = trips.seconds + SHIFT_SECONDS * shift + PACE_SPREAD * pace * (trips.seconds - trips.departures)
        return replace(trips, roads=near.roads[trips.roads, choice], seconds=seconds).keep(kept)

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        """A batch's trips are each other's rivals, so they are drawn to share roads, and roughly their length."""
        every = part.trips
        shared = rng.permutation(len(self.network))[every.roads[every.first + rng.integers(every.counts)]]
        key = np.log2(every.counts).astype(int) * len(self.network) + shared
        for trips in shuffled(every, self.settings.batch_units, rng, key):
            yield Batch(whole_trips(self, self.untimed(self.perturbed(trips, rng), rng)), whole_trips(self, trips))

    def loss(self, batch: Batch) -> Tensor:
        """InfoNCE (van den Oord et al., 2018)."""
        queries, trips = (normalize(summarise(self, side)) for side in batch)
        with torch.autocast(queries.device.type, enabled=False):
            return cross_entropy(queries @ trips.T / TEMPERATURE, torch.arange(len(trips), device=trips.device))

    def routes(self, trips: Trips) -> np.ndarray:
        return by_trip(trips, lambda some: normalize(summarise(self, self.here(whole_trips(self, some)))))

    @cached_property
    def own_routes(self) -> np.ndarray:
        """Of all the city's trips. They are saved with the model, so that a search encodes only its queries."""
        return self.routes(self.city.trips).astype(np.float16)

    def vectors(self, trips: Trips) -> np.ndarray:
        """The learned vector, beside one for the time of day: in training that would make the rivals too easy."""
        routes = unit_rows(self.own_routes.astype(np.float32)) if trips is self.city.trips else self.routes(trips)
        # The product of two trips' harmonics is a Gaussian of the time between them.
        speeds = 2 * np.pi / DAY_SECONDS * np.arange(1, HARMONICS + 1)
        angles = (self._time_of_day(trips)[:, None] * speeds).astype(np.float32)
        sizes = np.exp(-((speeds * CLOSE_SECONDS) ** 2) / 4, dtype=np.float32)
        times = np.nan_to_num(unit_rows(np.hstack([sizes * np.sin(angles), sizes * np.cos(angles)])))
        return np.hstack([(1 - TIME_SHARE) ** 0.5 * routes, TIME_SHARE**0.5 * times], dtype=np.float32)

    def _time_of_day(self, trips: Trips) -> np.ndarray:
        """Seconds from midnight to the middle of each trip, or its departure if that is all that is known."""
        middle = self.city.times(trips.seconds[trips.first] + np.nan_to_num(trips.totals) / 2)
        return np.asarray(3600 * middle.hour + 60 * middle.minute + middle.second, float)

    @cached_property
    def _own_vectors(self) -> np.ndarray:
        return self.vectors(self.city.trips)

    def score(self, part: Part) -> dict[str, Any]:
        """Each trip is looked for, among the part's, by a perturbed copy."""
        rng = np.random.default_rng(0)
        trips = at_most(part.trips, MOST_SCORED, rng)
        queries = self.perturbed(trips, rng)

        def figures(likeness: np.ndarray) -> dict[str, Any]:
            own = likeness.diagonal()[:, None]
            return hit_rates((likeness > own).sum(axis=1), (likeness == own).sum(axis=1) - 1)

        shared = overlap(road_sets(queries, len(self.network)), road_sets(trips, len(self.network)))
        apart = np.abs(self._time_of_day(queries)[:, None] - self._time_of_day(trips))
        timely = np.minimum(apart, DAY_SECONDS - apart) <= 1.5 * SHIFT_SECONDS
        baselines = {"road_overlap": figures(shared), "overlap_at_like_times": figures(shared + timely)}
        ours = figures(self.vectors(queries) @ self.vectors(trips).T)
        return ours | {"questions": len(trips), "baselines": baselines}

    def predict(self, part: Part, among: Trips | None = None) -> pd.DataFrame:
        """By default the matches are sought among the city's own trips."""
        others = torch.from_numpy(self._own_vectors if among is None else self.vectors(among))
        queries, among = torch.from_numpy(self.vectors(part.trips)), self.city.trips if among is None else among
        shown = min(SHOWN, len(among))
        found = [(some @ others.T).topk(shown) for some in queries.split(max(MOST_PAIRS // len(among), 1))]
        similarity, match = (torch.cat(column).flatten().numpy() for column in zip(*found, strict=True))
        columns = {"trip_id": part.trips.ids.repeat(shown), "rank": np.tile(np.arange(shown) + 1, len(queries))}
        return pd.DataFrame(columns | {"match_id": among.ids[match], "similarity": similarity.astype(float).round(4)})
