"""Index scores: how the neighbourhoods of a segment's people differ from those of the sample and the population."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from ace.core.reporting.disclosure import Disclosure

LEVEL = 0.05
LEAST_POINTS = 3
COLUMNS = ["trait", "index_sample", "index_sample_low", "index_sample_high"]
COLUMNS += ["index_population", "index_population_low", "index_population_high", "stands_out"]


def index_scores(
    counts: sparse.csr_array, traits: pd.DataFrame, population: np.ndarray | None, rules: Disclosure
) -> pd.DataFrame:
    """One row a group and trait, indexed by group, from the (groups, zones) counts of people.

    index = 100 x the group's mean / the baseline's, where each person takes their zone's value. Intervals are 95%.
    Against the sample they allow for the group being part of it (delta method). A trait stands out if it differs
    from the sample after Bonferroni's correction over all groups and traits.
    """
    values, known = traits.fillna(0).to_numpy(), traits.notna().to_numpy(float)
    people, sums, squares = counts @ known, counts @ values, counts @ values**2
    # The mean of a trait that few zones have would count the people in those zones.
    hidden = rules.withheld_parts((counts @ (values > 0).astype(float)).T).T
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, overall = np.where(hidden, np.nan, sums / people), sums.sum(axis=0) / people.sum(axis=0)
        others = people.sum(axis=0) - people
        own_variance = _variance(people, sums, squares)
        other_variance = np.nan_to_num(_variance(others, sums.sum(axis=0) - sums, squares.sum(axis=0) - squares))
        ratio, part = mean / overall, people / people.sum(axis=0)
        variance = (1 - ratio * part) ** 2 * own_variance / people
        variance += (ratio / people.sum(axis=0)) ** 2 * others * other_variance
        error = np.sqrt(variance) / overall
        residents = np.full(len(values), np.nan) if population is None else np.nan_to_num(population)
        baseline = residents @ values / (residents @ known)
        scores = [*_interval(ratio, error), *_interval(mean / baseline, np.sqrt(own_variance / people) / baseline)]
        # The test uses everyone's spread, as a small group's own can be low by chance.
        spread = _variance(*(total.sum(axis=0) for total in (people, sums, squares)))
        chance = -ndtri(LEVEL / 2 / max(mean.size, 1)) * np.sqrt(spread * (1 - part) / people) / overall
    stands_out = (abs(ratio - 1) > np.maximum(chance, LEAST_POINTS / 100)) & ((scores[1] > 100) | (scores[2] < 100))
    columns = [np.tile(traits.columns, len(people)), *(score.ravel() for score in scores), stands_out.ravel()]
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)), np.repeat(np.arange(len(people)), traits.shape[1]))


def _variance(people: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return np.where(people > 1, (squares - sums**2 / people).clip(min=0) / (people - 1), np.nan)


def _interval(ratio: np.ndarray, error: np.ndarray) -> list[np.ndarray]:
    reach = -ndtri(LEVEL / 2) * error
    return [np.round(100 * value.clip(min=0)) for value in (ratio, ratio - reach, ratio + reach)]
