"""Sequence analysis (Abbott and Forrest, 1986) of each person's typical day: the label with most time in each slot.

Distances are taken to a few landmarks only, and turned into vectors by landmark MDS (de Silva and Tenenbaum, 2004).
"""

from typing import Any

import numpy as np
from rapidfuzz.distance import Hamming, Indel
from rapidfuzz.process import cdist

from ace.baselines.diaries import Diaries, distinct_days
from ace.core.progress import Progress, silent

# Indel is optimal matching at the usual costs: 1 to insert or delete, and 2 to substitute.
DISTANCES: dict[str, Any] = {"hamming": Hamming.distance, "optimal_matching": Indel.distance}
MOST_DIMENSIONS = 64
CELLS_AT_ONCE = 2_000_000


def person_vectors(diaries: Diaries, progress: Progress = silent) -> np.ndarray:
    settings, typical = diaries.settings, distinct_days(diaries.slots(diaries.row_of_chain))
    landmarks = typical.slots[typical.sample(settings.sequence_landmarks, np.random.default_rng(diaries.seed))]
    return embed(typical.slots, landmarks, settings.sequence_distance)[typical.of_chain]


def distances(sequences: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
    """(sequences, others) between rows of uint8 states."""
    return cdist(list(map(bytes, sequences)), list(map(bytes, others)), scorer=DISTANCES[kind], dtype=np.float64)


def embed(sequences: np.ndarray, landmarks: np.ndarray, kind: str) -> np.ndarray:
    """Points around the landmarks' centre, whose squared distances follow the sequences' distances."""
    between = distances(landmarks, landmarks, kind)
    mean = between.mean(axis=0)
    variance, axes = np.linalg.eigh((mean + mean[:, None] - between - mean.mean()) / 2)
    variance, axes = variance[-MOST_DIMENSIONS:], axes[:, -MOST_DIMENSIONS:]
    projection = axes * (variance > 1e-6) / np.sqrt(variance.clip(min=1e-6)) / 2
    parts = np.array_split(sequences, 1 + len(sequences) * len(landmarks) // CELLS_AT_ONCE)
    return np.concatenate(
        [((mean - distances(part, landmarks, kind)) @ projection).astype(np.float32) for part in parts]
    )
