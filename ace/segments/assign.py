"""Placing people in segments by the vote of the nearest known members. Nobody's place depends on who else is placed."""

from dataclasses import dataclass, replace

import numpy as np

from ace.core.arrays import unit_rows
from ace.segments.neighbours import nearest

VOTERS = 15
MOST_MEMBERS = 5000
REACH_QUANTILE = 0.98
REACH_FACTOR = 1.5
LEAST_REACH = 0.05
PEOPLE_AT_ONCE = 32_768


@dataclass(frozen=True, eq=False)
class Assigner:
    members: np.ndarray  # (members, width) unit vectors
    labels: np.ndarray  # (members,) their segments
    reach: float  # the mean cosine distance to the voters past which a person is unlike any segment

    @classmethod
    def fit(cls, unit: np.ndarray, labels: np.ndarray) -> "Assigner":
        """From people in random order, of whom those labelled -1 do not vote."""
        keep = np.zeros(len(labels), dtype=bool)
        for label, size in enumerate(np.bincount(labels[labels >= 0])):
            keep[np.flatnonzero(labels == label)[: max(2 * VOTERS, size * MOST_MEMBERS // len(labels))]] = True
        assigner = cls(unit[keep], labels[keep], np.inf)
        if not keep.any():
            return assigner
        distance = nearest(unit[:MOST_MEMBERS], assigner.members, assigner.voters)[1].mean(axis=1)
        return replace(assigner, reach=max(REACH_FACTOR * float(np.quantile(distance, REACH_QUANTILE)), LEAST_REACH))

    @property
    def voters(self) -> int:
        """Few enough for the smallest segment to win a vote."""
        return min(VOTERS, int(np.unique(self.labels, return_counts=True)[1].min()))

    def assign(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's segment and the share of the vote that it won.

        The segment is -1 where none has a majority, and -1 with confidence 0 for a person unlike any.
        """
        labels, confidence = np.full(len(vectors), -1), np.zeros(len(vectors))
        for low in range(0, len(vectors) if len(self.labels) else 0, PEOPLE_AT_ONCE):
            part = slice(low, low + PEOPLE_AT_ONCE)
            rows, distance = nearest(unit_rows(vectors[part]), self.members, self.voters)
            votes = self.labels[rows]
            support = (votes[:, :, None] == votes[:, None, :]).mean(axis=2)
            confidence[part] = support.max(axis=1) * (distance.mean(axis=1) <= self.reach)
            labels[part] = np.where(confidence[part] > 0.5, votes[np.arange(len(votes)), support.argmax(axis=1)], -1)
        return labels, confidence
