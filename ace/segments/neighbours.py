"""Exact nearest neighbours by cosine. At these sizes a matrix product beats any index."""

import numpy as np

CELLS_AT_ONCE = 1 << 22


def nearest(queries: np.ndarray, reference: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `reference` nearest to each query, nearest first, and their cosine distances. Rows have length 1."""
    import torch

    known = torch.tensor(reference, dtype=torch.float32)
    rows, cosines = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)
    step = max(64, CELLS_AT_ONCE // len(reference))
    for low in range(0, len(queries), step):
        best = (torch.tensor(queries[low : low + step], dtype=torch.float32) @ known.T).topk(k)
        rows[low : low + step], cosines[low : low + step] = best.indices.numpy(), best.values.numpy()
    return rows, (1 - cosines).clip(min=0)


def neighbour_graph(unit: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's k nearest rows, itself first, even among identical rows."""
    rows, distances = nearest(unit, unit, k)
    itself = np.arange(len(unit))
    found_at = (rows == itself[:, None]).argmax(axis=1)
    rows[itself, found_at] = rows[:, 0]
    rows[:, 0], distances[:, 0] = itself, 0
    return rows, distances
