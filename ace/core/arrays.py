"""Small array helpers that several stages need."""

import numpy as np


def ragged_range(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of the given lengths laid end to end: each element's run, and its position in that run.

    >>> [part.tolist() for part in ragged_range(np.array([2, 0, 3]))]
    [[0, 0, 2, 2, 2], [0, 1, 0, 1, 2]]
    """
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """The rows scaled to length one; a zero row stays zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def short_floats(values: np.ndarray) -> np.ndarray:
    """float32 as float64, by way of text so that it gains no false digits.

    >>> short_floats(np.array([0.1], np.float32)).tolist()
    [0.1]
    """
    return values.astype(str).astype(float)
