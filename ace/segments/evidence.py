"""The evidence that segments describe behaviour, as the JSON value of `quality_*.json`. It holds aggregates only."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ace.core.arrays import unit_rows
from ace.places.vectors import PlaceKinds
from ace.segments.confounds import confound_groups, dependence
from ace.segments.find import FEWEST_PEOPLE, Segmentation
from ace.segments.variance import group_means, share_explained
from ace.segments.verdict import judge
from ace.stays.chains import Chains, DayType, Role
from ace.stays.routines import Activities
from ace.stays.timeuse import time_use

SLOTS = 48


@dataclass(frozen=True, eq=False)
class Panel:
    """The days and places that segments are judged against."""

    chains: Chains
    places: pd.DataFrame
    kinds: PlaceKinds

    def only(self, person: np.ndarray, day_type: DayType) -> "Panel":
        """These people's days of one type."""
        keep = self.chains.of_type(day_type) & np.isin(self.chains.person, person)
        kinds = replace(self.kinds, of_stay=self.kinds.of_stay[keep[self.chains.chain_of_stay]])
        return Panel(self.chains.select(keep), self.places, kinds)


def weigh_evidence(found: Segmentation, panel: Panel, person: np.ndarray, day_type: DayType) -> dict[str, Any]:
    """Measure the segments of `person` (rows of `Chains.user_ids`) on the people that they were fitted to."""
    sizes = found.sizes
    quality: dict[str, Any] = {
        "day_type": day_type,
        "people": len(person),
        "fitted_people": len(found.fitted),
        "segments": len(sizes),
        "sizes": sizes.tolist(),
        "unassigned_share": float(np.mean(found.labels < 0)) if len(person) else 0.0,
        **dict.fromkeys(("settings", "clusters", "outlier_share", "dbcv", "stability")),
        "segment_stability": [],
        **dict.fromkeys(("time_use_explained", "hours_apart", "clock_hours_apart", "consistency", "day_observed")),
        "confounds": {},
    }
    if len(person) >= FEWEST_PEOPLE:
        chosen = found.grid[found.grid.chosen].to_dict("records")[0]
        quality["settings"] = {name: chosen[name] for name in ("min_cluster_size", "min_samples", "selection")}
        quality |= {name: chosen[name] for name in ("clusters", "outlier_share")}
        quality["dbcv"] = None if np.isnan(chosen["dbcv"]) else chosen["dbcv"]
    if len(sizes) > 1:
        quality["stability"] = float(np.average(found.jaccard, weights=sizes[: len(found.jaccard)]))
        quality["segment_stability"] = found.jaccard.tolist()
        fitted = person[found.fitted]
        quality |= _behaviour(found.labels[found.fitted], panel.only(fitted, day_type), fitted)
    verdict, explanation = judge(quality)
    return {"verdict": verdict, "explanation": explanation, **quality}


def _behaviour(labels: np.ndarray, panel: Panel, person: np.ndarray) -> dict[str, Any]:
    chains, activities = panel.chains, panel.kinds.activities(panel.chains)
    row = np.full(chains.n_people, -1)
    row[person] = np.arange(len(person))
    row_of_chain = row[chains.person]
    segment, sizes = labels[row_of_chain], np.bincount(labels[labels >= 0])
    groups = confound_groups(chains, panel.places, person)
    profiles = activities.profiles(row_of_chain, len(person))
    return {
        "time_use_explained": share_explained(profiles, labels),
        "consistency": consistency(activities, row_of_chain, *group_means(profiles - profiles.mean(axis=0), labels)),
        "hours_apart": hours_apart(chains, activities.of_stay, len(activities.signature), segment, sizes),
        "clock_hours_apart": hours_apart(chains, chains.role, len(Role), segment, sizes),
        "day_observed": float(chains.coverage.mean()),
        "confounds": {name: dependence(labels, group) for name, group in groups.items()},
    }


def consistency(activities: Activities, row: np.ndarray, means: np.ndarray, sizes: np.ndarray) -> float | None:
    """The correlation between people's odd and even days, in the respects in which the segments' `means` differ.

    Near 0, segments sort the days that happened to be seen and not the people. `row` numbers each chain's person.
    """
    days = np.bincount(row)
    if (days > 1).sum() < FEWEST_PEOPLE:
        return None
    halves = []
    for half in range(2):
        # A person's chains are neighbours, so the chains' own numbers alternate within each person.
        group = np.where(np.arange(len(row)) % 2 == half, row, -1)
        scores = activities.profiles(group, len(days))[days > 1] @ (means.T * np.sqrt(sizes))
        halves.append(unit_rows((scores - scores.mean(axis=0)).ravel()))
    return float(halves[0] @ halves[1])


def hours_apart(chains: Chains, activity: np.ndarray, activities: int, segment: np.ndarray, sizes: np.ndarray) -> float:
    """The hours a day by which the typical days of two people's segments differ, over all pairs of people.

    Hours count by how well they are observed. `activity` has one value a stay, and `segment` one a chain.
    """
    seconds = time_use(chains, activity, activities, segment, len(sizes), SLOTS)
    seen = seconds.sum(axis=1, keepdims=True)
    share, weight = seconds / seen.clip(min=1), sizes / sizes.sum()
    apart = 0.0
    for one, its_seen, its_weight in zip(share, seen, weight, strict=True):
        both_seen = (np.minimum(seen, its_seen) >= 1)[:, 0]
        apart += its_weight * weight @ (np.abs(share - one).sum(axis=1) / 2 * both_seen)
    return 24 * float(np.average(apart, weights=seen.sum(axis=(0, 1))))
