"""From clusters to segments. UMAP pulls apart groups that hardly differ, so the vectors have the last word."""

import numpy as np

from ace.segments.variance import group_means

# Vectors that agree this closely differ by rounding alone.
LEAST_VARIANCE = 1e-6
# Ashman's D: the distance between two means, in their groups' spread along it. A bell curve cut in two has 2.6.
WELL_APART = 3.0
MOST_DISCOUNT = 2.5
# Added to the variance left, so that trifles do not gain weight where almost everything is explained.
UNEXPLAINABLE = 0.03
MOST_AXES = 64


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

    A parting earns the fall in people's root-mean-square distance from their segment's mean, as a share of that from
    everyone's. The one that makes the kth segment costs k x `cost`, or less if its two sides lie well apart, which
    saves small but distinct routines. The level kept has `count` segments or, without one, the most earned over costs.
    """
    groups = _Groups(unit, clusters)
    gain, discount = np.stack([groups.partings(one) for one in range(len(groups.sizes))], axis=1)
    levels, gains, costs = [np.arange(len(gain))], [], []
    for left in range(len(gain), 1, -1):
        kept, gone = np.unravel_index((gain * discount).argmin(), gain.shape)
        gains.append(gain[kept, gone])
        costs.append(cost * left / discount[kept, gone])
        levels.append(np.where(levels[-1] == gone, kept, levels[-1]))
        groups.join(kept, gone)
        gain[kept], discount[kept] = gain[:, kept], discount[:, kept] = groups.partings(kept)
        gain[gone] = gain[:, gone] = np.inf
    distance = np.sqrt((1 - np.cumsum([0, *reversed(gains)])).clip(min=0) + UNEXPLAINABLE)
    worth = distance[0] - distance - np.cumsum([0, *reversed(costs)])
    segments = min(count, len(levels)) if count else int(worth.argmax()) + 1
    return np.unique(levels[-segments], return_inverse=True)[1], float(worth[segments - 1])


class _Groups:
    """Each group's size, mean and scatter matrix, on the axes along which the clusters' means differ."""

    def __init__(self, unit: np.ndarray, clusters: np.ndarray) -> None:
        means, self.sizes = group_means(unit, clusters)
        centre = self.sizes @ means / len(unit)
        self.squares = len(unit) * max(1 - float(centre @ centre), LEAST_VARIANCE)
        axes = np.linalg.svd(means - centre, full_matrices=False)[2][:MOST_AXES].T
        self.means = means @ axes
        offsets = (unit @ axes.astype(unit.dtype) - self.means[clusters])[np.argsort(clusters)]
        self.scatter = np.stack([part.T @ part for part in np.split(offsets, np.cumsum(self.sizes)[:-1])])

    def partings(self, one: int) -> tuple[np.ndarray, np.ndarray]:
        """For parting `one` from each other group: the share of variance explained, and the discount on its cost."""
        step, sizes = self.means - self.means[one], self.sizes.clip(min=1)
        apart = np.square(step).sum(axis=1)
        gain = apart * sizes * sizes[one] / (sizes + sizes[one]) / self.squares
        theirs = ((step[:, None] @ self.scatter)[:, 0] * step).sum(axis=1) / sizes
        own = (step @ self.scatter[one] * step).sum(axis=1) / sizes[one]
        d_squared = np.square(apart) / ((theirs + own) / 2).clip(min=LEAST_VARIANCE**2)
        gain[self.sizes == 0] = gain[one] = np.inf
        return gain, np.square(d_squared / WELL_APART**2).clip(1, MOST_DISCOUNT)

    def join(self, kept: int, gone: int) -> None:
        step, share = self.means[gone] - self.means[kept], self.sizes[gone] / (self.sizes[kept] + self.sizes[gone])
        self.scatter[kept] += self.scatter[gone] + self.sizes[kept] * share * np.outer(step, step)
        self.means[kept] += share * step
        self.sizes[kept], self.sizes[gone] = self.sizes[kept] + self.sizes[gone], 0
