"""HDBSCAN (Campello, Moulavi and Sander, 2013) over a grid, with one spanning tree for each `min_samples`."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ace.segments.settings import SegmentSettings

CLUSTER_SHARES = (0.01, 0.02)
# The published grid runs from 30 to 2,000 of 112,000 people.
SAMPLES_SHARES = (0.0003, 0.0006, 0.00125, 0.0025, 0.005, 0.01, 0.018)
# Excess of mass takes the most lasting clusters of the tree, and can pass over the finer ones in its leaves.
SELECTIONS = ("eom", "leaf")
SMALLEST_CLUSTER = 5
FEWEST_SAMPLES = 3


class Setting(NamedTuple):
    """Sizes are shares of the people, so that one setting serves a sample of any size."""

    cluster_share: float
    samples_share: float
    selection: str = "eom"

    def sizes(self, people: int) -> tuple[int, int]:
        """min_cluster_size and min_samples for that many people."""
        return max(2, round(self.cluster_share * people)), min(max(1, round(self.samples_share * people)), people - 2)


def settings_grid(people: int, settings: SegmentSettings) -> list[Setting]:
    """The settings to try. What the user fixed is not searched."""

    def shares(given: int | None, searched: tuple[float, ...], least: int) -> list[float]:
        counts = {given} if given else {max(least, round(share * people)) for share in searched}
        return [count / people for count in sorted(counts)]

    cluster_shares = shares(settings.min_cluster_size, CLUSTER_SHARES, SMALLEST_CLUSTER)
    samples_shares = shares(settings.min_samples, SAMPLES_SHARES, FEWEST_SAMPLES)
    return [Setting(*values) for values in product(cluster_shares, samples_shares, SELECTIONS)]


class Hierarchy:
    """The density hierarchies of one layout."""

    def __init__(self, layout: np.ndarray) -> None:
        self.layout = layout
        self._trees: dict[int, np.ndarray] = {}

    def labels(self, setting: Setting) -> np.ndarray:
        """Each person's cluster, or -1 for an outlier."""
        return self._cut(setting)[0]

    def condensed_tree(self, setting: Setting) -> np.ndarray:
        """Records of parent, child, lambda_val and child_size, as the hdbscan library lays them out."""
        from fast_hdbscan.hdbscan import to_numpy_rec_array

        return to_numpy_rec_array(self._cut(setting)[3])

    def _cut(self, setting: Setting) -> tuple:
        from fast_hdbscan.hdbscan import clusters_from_spanning_tree, compute_minimum_spanning_tree

        min_cluster_size, min_samples = setting.sizes(len(self.layout))
        if min_samples not in self._trees:
            self._trees[min_samples] = compute_minimum_spanning_tree(self.layout, min_samples, reproducible=True)[0]
        return clusters_from_spanning_tree(
            self._trees[min_samples], min_cluster_size=min_cluster_size, cluster_selection_method=setting.selection
        )
