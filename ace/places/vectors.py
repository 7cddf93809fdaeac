"""The value that every place source returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class PlaceVectors:
    """One table of distinct frozen vectors, and each stay's row in it."""

    table: np.ndarray  # (vectors, size) float32; (0, 0) for the source `none`
    index: np.ndarray  # (stays,) int32; -1 for an unknown place
    names: tuple[str, ...] = ()  # what each column is a share of (labels, POI categories); empty for an embedding

    @property
    def size(self) -> int:
        return int(self.table.shape[1])
