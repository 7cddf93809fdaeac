"""Columns of visits, the value that planning, travelling and observing pass along."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

BEYOND_ANY_STUDY_HOURS = 100_000.0


@dataclass(frozen=True)
class Visits:
    person: np.ndarray
    start: np.ndarray  # hours since the study began
    end: np.ndarray
    point: np.ndarray  # (visits, 2)

    def __len__(self) -> int:
        return len(self.person)

    def __getitem__(self, rows: np.ndarray) -> "Visits":
        return Visits(self.person[rows], self.start[rows], self.end[rows], self.point[rows])

    @classmethod
    def in_order(cls, parts: Iterable["Visits"]) -> "Visits":
        """All of the parts together, by person and then by start."""
        columns = zip(*((part.person, part.start, part.end, part.point) for part in parts), strict=True)
        visits = cls(*map(np.concatenate, columns))
        return visits[np.argsort(visits.on_one_line(visits.start), kind="stable")]

    def on_one_line(self, hours: np.ndarray) -> np.ndarray:
        """Times with each person's after the last person's, so that one sort or running maximum serves all."""
        return self.person * BEYOND_ANY_STUDY_HOURS + hours

    def follows_own(self) -> np.ndarray:
        """Whether the row before is the same person's."""
        return np.diff(self.person, prepend=-1) == 0

    def lasting(self, hours: float) -> "Visits":
        return self[self.end - self.start >= hours]

    def joined(self, continues: np.ndarray) -> "Visits":
        """Merge each row marked in `continues` into the row before."""
        first, last = ~continues, np.roll(~continues, -1)
        return Visits(self.person[first], self.start[first], self.end[last], self.point[first])
