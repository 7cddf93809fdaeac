"""The groups that a report describes: segments after the user's merges, with those too small to show pooled."""

from dataclasses import dataclass

import numpy as np

from ace.core.reporting.disclosure import Disclosure

UNASSIGNED = -1


@dataclass(frozen=True, eq=False)
class Groups:
    segments: tuple[int, ...]  # the number of each; `UNASSIGNED` comes last, if it is large enough to show
    of_person: np.ndarray  # (people,) index into `segments`; -1 for those in none
    # The same for tables of counts, with len(segments) for people without such days. Nobody is left over.
    counted: np.ndarray
    pools_small_segments: bool

    def __len__(self) -> int:
        return len(self.segments)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.counted, minlength=len(self) + 1)[:-1]


def form_groups(person: np.ndarray, labels: np.ndarray, people: int, rules: Disclosure) -> Groups:
    """From the segment `labels` of `person`, who are some of `people`."""
    large = np.flatnonzero(np.bincount(labels[labels >= 0]) >= rules.smallest)
    left_over = ~np.isin(labels, large)
    segments = (*large.tolist(), *[UNASSIGNED] * bool(left_over.sum() >= rules.smallest))
    index = np.where(left_over, len(large), np.searchsorted(large, labels))
    of_person, counted = np.full(people, -1), np.full(people, len(segments))
    if segments:
        of_person[person] = np.where(index < len(segments), index, -1)
        counted[person] = rules.dealt_out(index, left_over)
        counted = rules.dealt_out(counted, counted == len(segments))
    return Groups(segments, of_person, counted, bool((labels[left_over] >= 0).any()))
