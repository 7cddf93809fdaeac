"""From clusters to segments. UMAP pulls apart groups that hardly differ, so the vectors have the last word."""

import numpy as np
from scipy.spatial.distance import cdist

from ace.segments.variance import group_means

# Vectors that agree this closely differ by rounding alone.
LEAST_VARIANCE = 1e-6
# The squared distance between two means, over the groups' own variance. One cloud cut in two stays below this.
WELL_APART = 1.5
MOST_DISCOUNT = 6.0


def place_outliers(unit: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The clusters, with each outlier put in the one whose mean is nearest."""
    outliers = clusters < 0
    if outliers.all():
        return np.zeros_like(clusters)
    means = group_means(unit, clusters)[0].astype(np.float32)
    placed = clusters.copy()
    placed[outliers] = (unit[outliers] @ means.T - np.square(means).sum(axis=1) / 2).argmax(axis=1)
    return placed


def join_clusters(unit: np.ndarray, clusters: np.ndarray, cost: float, count: int | None) -> tuple[np.ndarray, float]:
    """Each cluster's segment, and the worth of those segments. Of two groups, Ward's (1963) rule joins the closest.

    A parting earns the share of the variance that it explains. The one that makes the kth segment costs k x `cost`,
    or less if its two sides lie well apart, which saves small but distinct routines. The level kept has `count`
    segments or, without one, the largest sum of earnings less costs.
    """
    means, sizes = group_means(unit, clusters)
    squares = len(unit) * max(1 - float(np.square(sizes @ means / len(unit)).sum()), LEAST_VARIANCE)
    levels, net = [np.arange(len(sizes))], []
    while len(sizes) > 1:
        apart, together = cdist(means, means, "sqeuclidean"), np.add.outer(sizes, sizes)
        scatter = sizes * (1 - np.square(means).sum(axis=1)).clip(min=LEAST_VARIANCE)
        discount = np.square(apart * together / np.add.outer(scatter, scatter) / WELL_APART).clip(1, MOST_DISCOUNT)
        gain = apart * np.outer(sizes, sizes) / together / squares
        first = np.where(np.tri(len(sizes), dtype=bool), np.inf, gain * discount).argmin()
        kept, gone = np.unravel_index(first, gain.shape)
        net.append(gain[kept, gone] - cost * len(sizes) / discount[kept, gone])
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        sizes[kept] += sizes[gone]
        means, sizes = np.delete(means, gone, axis=0), np.delete(sizes, gone)
        levels.append(np.where(levels[-1] == gone, kept, levels[-1] - (levels[-1] > gone)))
    worth = np.cumsum([0, *reversed(net)])
    segments = min(count, len(levels)) if count else int(worth.argmax()) + 1
    return levels[-segments], float(worth[segments - 1])
