"""Traffic states: readings, such as speeds, by road and time slot. Only the readings that exist take memory."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

SLOT_BITS = 32


@dataclass(frozen=True, eq=False)
class States:
    keys: np.ndarray  # (readings,) road << SLOT_BITS | slot; distinct and sorted
    values: np.ndarray  # (readings,) float32, finite
    step: int  # seconds a slot
    start: float  # the Unix time at which slot 0 begins; NaN for a series without times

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

    def keep(self, kept: np.ndarray) -> "States":
        return replace(self, keys=self.keys[kept], values=self.values[kept])


def key_of(roads: np.ndarray, slots: np.ndarray) -> np.ndarray:
    return (roads.astype(np.int64) << SLOT_BITS) + slots
