"""Group means, and how much of the variance groups explain."""

import numpy as np
from scipy import sparse


def group_means(values: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(groups, columns) means and (groups,) sizes. Rows labelled -1 are left out."""
    rows = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[rows])
    membership = sparse.csr_array((np.ones(len(rows), values.dtype), (labels[rows], rows)), (len(sizes), len(labels)))
    return (membership @ values) / sizes.clip(min=1)[:, None], sizes


def total_squares(values: np.ndarray) -> float:
    """The sum of squared distances from the mean."""
    return float(np.square(values - values.mean(axis=0, dtype=np.float64).astype(values.dtype)).sum(dtype=np.float64))


def share_explained(values: np.ndarray, labels: np.ndarray) -> float:
    """R squared of the group means, less what as many random groups would reach. Rows labelled -1 explain nothing.

    >>> share_explained(np.array([[0.0], [0.0], [2.0], [2.0]]), np.array([0, 0, 1, 1]))
    1.0
    """
    means, sizes = group_means(values, labels)
    total, groups = total_squares(values), np.count_nonzero(sizes)
    if groups < 2 or total < 1e-9 * len(values):
        return 0.0
    between = sizes @ np.square(means - values.mean(axis=0, dtype=np.float64)).sum(axis=1)
    return float(np.clip(1 - (1 - between / total) * (len(values) - 1) / max(len(values) - groups, 1), 0, 1))
