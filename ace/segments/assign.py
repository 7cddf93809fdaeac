"""Placing people in segments by the vote of the nearest known members. Nobody's place depends on who else is placed."""

from dataclasses import dataclass

import numpy as np

from ace.core.arrays import unit_rows
from ace.segments.neighbours import nearest

VOTERS = 15
MOST_MEMBERS = 5000
REACH_QUANTILE = 0.98
REACH_FACTOR = 2.0
LEAST_REACH = 0.015
PEOPLE_AT_ONCE = 32_768


@dataclass(frozen=True, eq=False)
class Assigner:
    members: np.ndarray  # (members, width) unit vectors
    labels: np.ndarray  # (members,) their segments
    reach: np.ndarray  # (members,) the mean cosine distance to the voters past which a person is unlike that segment

    @classmethod
    def fit(cls, unit: np.ndarray, labels: np.ndarray) -> "Assigner":
        """From people in random order, of whom those labelled -1 do not vote."""
        keep = np.zeros(len(labels), dtype=bool)
        for label, size in enumerate(np.bincount(labels[labels >= 0])):
            keep[np.flatnonzero(labels == label)[: max(2 * VOTERS, size * MOST_MEMBERS // len(labels))]] = True
        assigner = cls(unit[keep], labels[keep], np.full(keep.sum(), LEAST_REACH))
        if keep.any():
            winner, _, distance = assigner._vote(unit[:MOST_MEMBERS])
            won = assigner.labels[winner]
            for label in np.unique(won):
                usual = np.quantile(distance[won == label], REACH_QUANTILE)
                assigner.reach[assigner.labels == label] = max(REACH_FACTOR * usual, LEAST_REACH)
        return assigner

    @property
    def voters(self) -> int:
        """Few enough for the smallest segment to win a vote."""
        return min(VOTERS, int(np.unique(self.labels, return_counts=True)[1].min()))

    def assign(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's segment, and a confidence: its share of the vote x (1 - (distance / reach)^2).

        The segment is -1 where none has a majority, and -1 with confidence 0 for a person unlike any.
        """
        labels, confidence = np.full(len(vectors), -1), np.zeros(len(vectors))
        for low in range(0, len(vectors) if len(self.labels) else 0, PEOPLE_AT_ONCE):
            part = slice(low, low + PEOPLE_AT_ONCE)
            winner, share, distance = self._vote(unit_rows(vectors[part]))
            confidence[part] = share * (1 - np.square(distance / self.reach[winner])).clip(min=0)
            labels[part] = np.where((share > 0.5) & (confidence[part] > 0), self.labels[winner], -1)
        return labels, confidence

    def _vote(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each person: a member of the winning segment, its share of the vote, and the voters' mean distance."""
        rows, distance = nearest(unit, self.members, self.voters)
        votes = self.labels[rows]
        support = (votes[:, :, None] == votes[:, None, :]).mean(axis=2)
        return rows[np.arange(len(rows)), support.argmax(axis=1)], support.max(axis=1), distance.mean(axis=1)
