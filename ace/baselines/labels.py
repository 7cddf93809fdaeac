"""One activity label for each significant place: Home, else what its document says, else Other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ace.baselines.documents import Documents

FIXED_NAMES = ("Unknown", "Home", "Other")
UNKNOWN, HOME, OTHER = range(len(FIXED_NAMES))  # Unknown is for time at no place
MANY_POIS = 5


@dataclass(frozen=True, eq=False)
class Labels:
    of_place: np.ndarray  # (places,) uint8, index into `names`
    names: tuple[str, ...]


def top_words(documents: Documents) -> np.ndarray:
    """(documents,) the word with the highest TF-IDF, or -1. Among five or more POIs, a class seen once is skipped.

    The score is count x (1 + ln((1 + places) / (1 + places that have the word))).
    """
    counts = documents.counts
    places = np.bincount(documents.of_place, minlength=counts.shape[0])
    rarity = 1 + np.log((1 + places.sum()) / (1 + places @ (counts > 0)))
    stray = (counts.data == 1) & np.repeat(documents.lengths >= MANY_POIS, np.diff(counts.indptr))
    score = np.where(stray, 0, counts.data * rarity[counts.indices])
    scores = sparse.csr_array((score, counts.indices, counts.indptr), counts.shape)
    return np.where(scores.sum(axis=1) > 0, scores.argmax(axis=1), -1)


def label_places(places: pd.DataFrame, documents: Documents | None, most: int, stated: bool = False) -> Labels:
    """Keep the `most` labels with the most time. `stated` words come from a label column, which may name homes."""
    is_home = places.is_home.to_numpy()
    if documents is None:
        return Labels(np.where(is_home, HOME, OTHER).astype(np.uint8), FIXED_NAMES)
    word = top_words(documents)[documents.of_place]
    spelling = np.array([*map(str.casefold, documents.words), "other"])  # -1 reads the last
    if stated and "home" in spelling:
        is_home = (spelling == "home")[word] | (is_home & (word < 0))
    named = ~is_home & ~np.isin(spelling, ("other", "unknown"))[word]
    seconds = np.bincount(word[named], places.seconds[named], len(spelling))
    kept = np.argsort(-seconds, kind="stable")[: min(most, np.count_nonzero(seconds))]
    label = np.full(len(spelling), OTHER, np.uint8)
    label[kept] = len(FIXED_NAMES) + np.arange(len(kept))
    return Labels(np.where(is_home, HOME, label[word]), (*FIXED_NAMES, *(documents.words[w] for w in kept)))
