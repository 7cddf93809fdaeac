"""The segments of one day type, with their evidence and representatives."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from ace.core.arrays import unit_rows
from ace.core.progress import Progress, silent
from ace.places.digest import digest
from ace.segments.evidence import Panel, weigh_evidence
from ace.segments.find import Segmentation, find_segments
from ace.segments.settings import SegmentSettings
from ace.stays.chains import DayType

REPRESENTATIVES = 10


@dataclass(frozen=True, eq=False)
class Clustering:
    day_type: DayType
    person: np.ndarray  # rows of `Chains.user_ids`: the people who have a day of this type
    user_ids: np.ndarray  # theirs
    found: Segmentation  # rows follow `person`
    quality: dict[str, Any]
    representatives: pd.DataFrame  # segment, rank, user_id, cosine; personal data

    @property
    def identity(self) -> str:
        """Equal only for clusterings that put the same people in the same segments."""
        return digest(self.day_type, "\0".join(self.user_ids).encode(), self.found.labels.astype(np.int64))

    @property
    def segments(self) -> pd.DataFrame:
        return pd.DataFrame({"user_id": pd.array(self.user_ids, dtype="str"), "segment": self.found.labels})

    @property
    def grid(self) -> pd.DataFrame:
        return self.found.grid


def cluster_people(
    vectors: np.ndarray,
    person: np.ndarray,
    panel: Panel,
    day_type: DayType,
    settings: SegmentSettings,
    seed: int,
    progress: Progress = silent,
    found: Segmentation | None = None,
) -> Clustering:
    """Find and judge the segments of `vectors`, which has a row for each of `person`, unless they are `found`."""
    found = found or find_segments(vectors, settings, seed, progress)
    quality = weigh_evidence(found, panel, person, day_type) | {"requested": asdict(settings) | {"seed": seed}}
    user_ids = panel.chains.user_ids[person]
    return Clustering(day_type, person, user_ids, found, quality, representatives(vectors, found.labels, user_ids))


def representatives(vectors: np.ndarray, labels: np.ndarray, user_ids: np.ndarray) -> pd.DataFrame:
    """The people nearest by cosine to each segment's mean vector."""
    rows = []
    for segment in range(labels.max(initial=-1) + 1):
        theirs, ids = vectors[labels == segment], user_ids[labels == segment]
        cosine = unit_rows(theirs) @ unit_rows(theirs.mean(axis=0))
        best = np.argsort(-cosine, kind="stable")[:REPRESENTATIVES]
        rows += [(segment, rank, ids[row], float(cosine[row])) for rank, row in enumerate(best, 1)]
    return pd.DataFrame(rows, columns=["segment", "rank", "user_id", "cosine"])
