"""From clusters to segments. UMAP pulls apart groups that hardly differ, so the vectors have the last word."""

import numpy as np
from scipy.spatial.distance import cdist

from ace.segments.variance import group_means

# Vectors that agree this closely differ by rounding alone.
LEAST_VARIANCE = 1e-6


def place_outliers(unit: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The clusters, with each outlier put in the one whose mean is nearest."""
    outliers = clusters < 0
    if outliers.all():
        return np.zeros_like(clusters)
    means = group_means(unit, clusters)[0].astype(np.float32)
    placed = clusters.copy()
    placed[outliers] = (unit[outliers] @ means.T - np.square(means).sum(axis=1) / 2).argmax(axis=1)
    return placed


def join_clusters(unit: np.ndarray, clusters: np.ndarray, least_gain: float, count: int | None) -> np.ndarray:
    """(clusters,) each cluster's segment, by Ward's (1963) rule: join the two whose parting explains least.

    Joining stops at `count` segments or, without one, when every parting explains `least_gain` of the variance.
    """
    means, sizes = group_means(unit, clusters)
    variance = max(1 - float(np.square(sizes @ means / len(unit)).sum()), LEAST_VARIANCE)
    segment = np.arange(len(sizes))
    while len(sizes) > (count or 1):
        gain = cdist(means, means, "sqeuclidean") * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
        gain[np.tril_indices(len(sizes))] = np.inf
        kept, gone = np.unravel_index(gain.argmin(), gain.shape)
        if count is None and gain[kept, gone] >= least_gain * variance * len(unit):
            break
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        sizes[kept] += sizes[gone]
        means, sizes = np.delete(means, gone, axis=0), np.delete(sizes, gone)
        segment = np.where(segment == gone, kept, segment - (segment > gone))
    return segment
