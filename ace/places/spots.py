"""The distinct pixels or metres at which stays lie, so that each vector is worked out and held once.

A million people can visit more spots than there is memory for. Then neighbouring spots share one vector.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ace.places.locations import pack, unpack

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Spots:
    key: np.ndarray  # (spots,) sorted, two whole numbers packed in each
    of_stay: np.ndarray  # (stays,) int32, row of `key`

    @classmethod
    def of(cls, keys: np.ndarray) -> "Spots":
        of_stay, key = pd.factorize(keys, sort=True)
        return cls(key, of_stay.astype(np.int32))

    def __len__(self) -> int:
        return len(self.key)

    def points(self) -> np.ndarray:
        """(spots, 2) int32."""
        return np.column_stack(unpack(self.key))

    def squares(self, side: int) -> np.ndarray:
        """(spots,) a number for the square that each spot is in."""
        return pack(*(axis // side for axis in unpack(self.key)))

    def merged(self, side: int) -> "Spots":
        """Every stay moved to the most visited spot of its square."""
        squares = Spots.of(self.squares(side))
        best = np.zeros(len(squares), np.int64)
        visits = np.bincount(self.of_stay, minlength=len(self))
        np.maximum.at(best, squares.of_stay, visits << 32 | np.arange(len(self)))
        kept = Spots.of(self.key[best & 0xFFFFFFFF])
        return Spots(kept.key, kept.of_stay[squares.of_stay][self.of_stay])


def within_memory(grids: Sequence[Spots], size: int, table_gb: float, unit: str) -> list[Spots]:
    """The spots of each grid, merged in squares if their float32 vectors of `size` would take over `table_gb`."""
    most = max(int(table_gb * 1e9 / (4 * size)), 4 * len(grids))  # four squares meet at a grid's origin
    exact = count = sum(map(len, grids))
    if exact <= most:
        return list(grids)
    side = 1
    while count > most:
        side = math.ceil(side * math.sqrt(count / most))
        count = sum(int(np.count_nonzero(np.diff(np.sort(spots.squares(side)), prepend=-1))) for spots in grids)
    log.warning(
        "%s",
        f"A vector for each of {exact:,} visited spots would take {exact * 4 * size / 1e9:.3g} GB, so the stays in "
        f"each square of {side} by {side} {unit} share the vector of its most visited spot. To keep them all, raise "
        f"place_table_gb from {table_gb:g}.",
    )
    return [spots.merged(side) for spots in grids]


def distinct_metres(points: np.ndarray, size: int, table_gb: float) -> Spots:
    """The spots of (stays, 2) projected points, to the nearest metre if there is memory for that."""
    spots = Spots.of(pack(*(np.rint(axis) for axis in points.T)))
    return within_memory([spots], size, table_gb, "metres")[0]
