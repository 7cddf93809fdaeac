"""What is known of each significant place: the POIs around it, as a document of their classes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ace.places.pois import Pois, poi_counts

CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Documents:
    """Places with the same counts share one document."""

    counts: sparse.csr_array  # (documents, words)
    of_place: np.ndarray  # (places,) row of `counts`
    words: tuple[str, ...]

    @property
    def lengths(self) -> np.ndarray:
        return self.counts.sum(axis=1)


def poi_documents(places: pd.DataFrame, pois: Pois, radius: float) -> Documents:
    """The classes of the POIs within `radius` metres of each place."""
    longitude, latitude = places.longitude.to_numpy(), places.latitude.to_numpy()
    step = CELLS_AT_ONCE // len(pois.names)
    parts = (slice(low, low + step) for low in range(0, len(places), step))
    counts = sparse.vstack([sparse.csr_array(poi_counts(pois, longitude[p], latitude[p], radius)) for p in parts])
    # A random 64-bit sum stands for each row, since sparse rows cannot be sorted.
    key = counts @ np.random.default_rng(0).integers(2**63, size=len(pois.names))
    _, first, of_place = np.unique(key, return_index=True, return_inverse=True)
    return Documents(counts[first], of_place, pois.names)


def label_documents(places: pd.DataFrame, names: tuple[str, ...]) -> Documents:
    """One word a place, from the label column. A blank label is the empty document."""
    counts = sparse.eye_array(len(names) + 1, len(names), k=-1, dtype=np.int32, format="csr")
    return Documents(counts, places.label.to_numpy() + 1, names)
