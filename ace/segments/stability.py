"""Cluster-wise stability (Hennig, 2007): does a segment come back when the search is repeated on a resample?"""

from typing import NamedTuple

import numpy as np

RESAMPLED_SHARE = 0.8
MOST_RESAMPLED = 3000


class Resample(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray  # the segments found among those rows alone


def draw_rows(people: int, rng: np.random.Generator) -> np.ndarray:
    # Without replacement, as a repeated person would be their own nearest neighbour.
    return rng.choice(people, min(round(RESAMPLED_SHARE * people), MOST_RESAMPLED), replace=False)


def jaccard_stability(labels: np.ndarray, resamples: list[Resample]) -> np.ndarray:
    """(segments,) the mean, over the resamples that hold it, of each segment's best Jaccard index with one of theirs.

    >>> jaccard_stability(np.array([0, 0, 1, 1]), [Resample(np.arange(4), np.array([0, 0, 0, 1]))]).round(2).tolist()
    [0.67, 0.5]
    """
    segments = labels.max() + 1
    total, held = np.zeros(segments), np.zeros(segments)
    for rows, again in resamples:
        shared = np.zeros((segments + 1, again.max() + 1))
        np.add.at(shared, (labels[rows], again), 1)  # the unassigned land in the spare last row
        union = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        total += (shared / union.clip(min=1)).max(axis=1)[:-1]
        held += shared[:-1].sum(axis=1) > 0
    return total / held.clip(min=1)
