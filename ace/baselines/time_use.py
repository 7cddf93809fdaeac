"""The time-use profile: a person's share of each half hour by place label and by role. Nothing is learned."""

import numpy as np

from ace.baselines.diaries import SLOTS, Diaries, slot_seconds
from ace.core.progress import Progress, silent
from ace.stays.chains import Role

PRIOR_SECONDS = 180
# A label guessed from POIs is often wrong, so roles count for more. A stated one says more than a role does.
ROLE_WEIGHT = {"guessed": 2.0, "stated": 0.5}


def person_vectors(diaries: Diaries, progress: Progress = silent) -> np.ndarray:
    """(people, (labels + roles) x SLOTS)."""
    by_label = shares(diaries, diaries.labels.of_place[diaries.chains.place], len(diaries.labels.names))
    by_role = ROLE_WEIGHT["stated" if diaries.stated else "guessed"] * shares(diaries, diaries.chains.role, len(Role))
    return np.hstack([by_label, by_role]).reshape(-1, (by_label.shape[1] + len(Role)) * SLOTS)


def shares(diaries: Diaries, category: np.ndarray, categories: int) -> np.ndarray:
    """(people, categories, SLOTS) shares of the time observed.

    Where little of a half hour was seen they lean on everyone's, so that a gap does not read as behaviour.
    """
    parts = slot_seconds(diaries.chains, category, categories, diaries.row_of_chain)
    seconds = np.concatenate([part.astype(np.float32) for part in parts])
    everyone = seconds.sum(axis=0, dtype=np.float64)
    seen = seconds.sum(axis=1, keepdims=True)
    seconds += PRIOR_SECONDS * everyone / everyone.sum(axis=0).clip(min=1)
    seconds /= seen + PRIOR_SECONDS
    return seconds
