"""Traffic states: readings, such as speeds, by road and time slot. Only the readings that exist take memory."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

SLOT_BITS = 32
LAST_SLOT = 2**31 - 1


@dataclass(frozen=True, eq=False)
class States:
    keys: np.ndarray  # (readings,) road << SLOT_BITS | slot; distinct and sorted
    values: np.ndarray  # (readings,) float32, finite
    step: int  # seconds a slot
    start: float  # the Unix time at which slot 0 begins; NaN for a series without times
    channel: str | None = None  # what a .dyna file says that they are
    listed: np.ndarray | None = None  # the roads that their file names, with readings or not
    last_slot: int | None = None  # of their file, likewise

    @classmethod
    def of(cls, roads: np.ndarray, slots: np.ndarray, values: np.ndarray, step: int, start: float) -> "States":
        """From readings in any order, at most one for a road and slot. Slots count from 0, and NaN is no reading."""
        known = np.isfinite(values)
        keys = key_of(roads[known], slots[known])
        order = np.argsort(keys, kind="stable")
        return cls(keys[order], values[known][order].astype(np.float32), step, start)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def roads(self) -> np.ndarray:
        return (self.keys >> SLOT_BITS).astype(np.int32)

    @cached_property
    def slots(self) -> np.ndarray:
        return self.keys.astype(np.int32)

    def extent(self) -> tuple[np.ndarray, int]:
        """The roads that the states speak of, and how many slots."""
        roads = np.unique(self.roads) if self.listed is None else self.listed
        return roads, 1 + (int(self.slots.max()) if self.last_slot is None else self.last_slot)

    def keep(self, kept: np.ndarray) -> "States":
        return replace(self, keys=self.keys[kept], values=self.values[kept])

    def without(self, other: "States") -> "States":
        """Less the readings of the roads and slots that `other` has."""
        return self.keep(np.isnan(other.at(self.roads, self.slots)))

    def slot_of(self, seconds: np.ndarray) -> np.ndarray:
        """-1 for a time that is unknown or before the first slot."""
        return np.nan_to_num((seconds - self.start) // self.step, nan=-1).clip(-1, LAST_SLOT).astype(np.int64)

    def seconds_of(self, slots: np.ndarray) -> np.ndarray:
        return self.start + slots.astype(np.float64) * self.step

    def around(self, roads: np.ndarray, slots: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(queries, ranks) readings of each road and their slots' distance from the given one; NaN for none.

        Rank 0 is the latest reading up to and including the slot, -1 the one before it, and 1 the one after.
        """
        index = np.searchsorted(self.keys, key_of(roads, slots), side="right")[:, None] - 1 + ranks
        if not len(self):
            return np.full(index.shape, np.nan, np.float32), np.full(index.shape, np.nan, np.float32)
        held = index.clip(0, len(self) - 1)
        found = (held == index) & (self.roads[held] == roads[:, None])
        apart = np.abs(self.slots[held] - slots[:, None]).astype(np.float32)
        return np.where(found, self.values[held], np.nan), np.where(found, apart, np.nan)

    def at(self, roads: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """The reading of each road in each slot; NaN for none."""
        values, apart = self.around(roads, slots, np.zeros(1, int))
        return np.where(apart == 0, values, np.nan)[:, 0]


def key_of(roads: np.ndarray, slots: np.ndarray) -> np.ndarray:
    return (roads.astype(np.int64) << SLOT_BITS) + slots
