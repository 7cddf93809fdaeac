"""How alike the readings at the two ends of a link are.

The authors of STSGNN name three indicators but give no formula. Here two readings are similar if they differ by no
more than a tolerance, and over all links (i, j) and steps t:

    intra       P(i at t is similar to j at t)
    inter       P(i at t is similar to j at t + 1), in both directions
    continuity  P(i and j are similar at t + 1, given that they are at t)
"""

import numpy as np

READINGS_PER_BLOCK = 2_000_000


def homophily(values: np.ndarray, links: np.ndarray, tolerance: float) -> dict[str, float]:
    """For (steps, nodes) readings and (links, 2) pairs of columns. Comparisons with a gap do not count.

    >>> homophily(np.array([[1.0, 1], [2, 2], [3, 5], [3, 3]]), np.array([[0, 1]]), 0.5)
    {'intra': 0.75, 'inter': 0.16666666666666666, 'continuity': 0.5}
    """
    counts = {name: np.zeros(2) for name in ("intra", "inter", "continuity")}
    block = max(1, READINGS_PER_BLOCK // len(values))
    for start in range(0, len(links), block):
        first, second = (values[:, ends] for ends in links[start : start + block].T)
        apart = np.abs(first - second)
        differences = {
            "intra": apart,
            "inter": np.abs([first[:-1] - second[1:], second[:-1] - first[1:]]),
            "continuity": apart[1:][apart[:-1] <= tolerance],
        }
        for name, difference in differences.items():
            counts[name] += (difference <= tolerance).sum(), np.isfinite(difference).sum()
    return {name: float(similar / known) if known else np.nan for name, (similar, known) in counts.items()}
