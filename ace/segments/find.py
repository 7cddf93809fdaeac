"""From one vector a person to segments. Every method that ACE is compared with goes through here too."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ace.core.arrays import unit_rows
from ace.core.progress import Progress, silent
from ace.segments.assign import Assigner
from ace.segments.choose import choose_clustering
from ace.segments.cluster import SMALLEST_CLUSTER
from ace.segments.settings import SegmentSettings
from ace.segments.stability import jaccard_stability

FEWEST_PEOPLE = 50


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Rows follow the vectors. With too few people, everyone is unassigned and the rest is empty."""

    labels: np.ndarray  # (people,) 0 is the largest segment, -1 unassigned
    fitted: np.ndarray  # the rows in which the clusters were found
    assigner: Assigner
    jaccard: np.ndarray = field(default_factory=lambda: np.empty(0))  # (segments,) stability
    grid: pd.DataFrame = field(default_factory=pd.DataFrame)  # one row a setting; `chosen` marks the pick
    picture: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # (fitted, 2) a UMAP layout for plots
    tree: np.ndarray = field(default_factory=lambda: np.empty(0))  # HDBSCAN's condensed tree over the fitted rows

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels[self.labels >= 0])


def find_segments(
    vectors: np.ndarray, settings: SegmentSettings, seed: int, progress: Progress = silent
) -> Segmentation:
    """Segments of the (people, width) vectors, which are compared by cosine."""
    people = len(vectors)
    if people < FEWEST_PEOPLE:
        nobody = np.empty(0, dtype=np.int64)
        return Segmentation(np.full(people, -1), nobody, Assigner(vectors[:0], nobody, np.empty(0)))
    fitted = np.random.default_rng(seed).permutation(people)[: settings.max_fitted_people]
    unit = unit_rows(vectors[fitted].astype(np.float32))
    choice = choose_clustering(unit, people, settings, seed, progress)

    # Everyone is placed as a newcomer would be, so that `ace assign` agrees with the saved segments.
    assigner = Assigner.fit(unit, choice.members)
    labels = assigner.assign(vectors)[0]
    sizes = np.bincount(labels[labels >= 0], minlength=choice.members.max() + 1)
    by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    rank = np.append(np.where(sizes >= SMALLEST_CLUSTER, by_size, -1), -1)
    labels = rank[labels]
    return Segmentation(
        labels=labels,
        fitted=fitted,
        assigner=replace(assigner, labels=rank[assigner.labels]),
        jaccard=jaccard_stability(labels[fitted], choice.resamples),
        grid=choice.grid,
        picture=choice.picture,
        tree=choice.tree,
    )
