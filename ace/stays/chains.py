"""Daily activity chains as flat arrays with offsets: the value that every later stage reads."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal, get_args

import numpy as np

DAY_SECONDS = 86_400

DayType = Literal["overall", "weekday", "weekend"]
DAY_TYPES: tuple[DayType, ...] = get_args(DayType)

CHAIN_COLUMNS = ("person", "day", "weekend")
STAY_COLUMNS = ("start", "end", "duration", "place", "role", "label", "longitude", "latitude", "row", "col")


class Role(IntEnum):
    """What a place is to the person who stays there."""

    HOME = 0
    MAIN = 1
    ELSEWHERE = 2


@dataclass(frozen=True, eq=False)
class Chains:
    """One chain is one person's stays on one local day. Chains are sorted by person and day, stays by start."""

    user_ids: np.ndarray  # (people,) str objects, sorted
    label_names: tuple[str, ...]  # sorted; empty without a label column
    day_start_hour: int

    person: np.ndarray  # (chains,) int32, index into `user_ids`
    day: np.ndarray  # (chains,) int32, the date on which the day starts, as days since 1970-01-01
    weekend: np.ndarray  # (chains,) bool, holidays included
    offsets: np.ndarray  # (chains + 1,) int64; chain c holds stays offsets[c] to offsets[c + 1]

    start: np.ndarray  # (stays,) int32, clock seconds since the day's start, 0 <= start < DAY_SECONDS
    end: np.ndarray  # (stays,) int32, likewise, start <= end <= DAY_SECONDS
    duration: np.ndarray  # (stays,) int32, elapsed seconds; differs from end - start across a clock change
    place: np.ndarray  # (stays,) int32, row of the significant-place table
    role: np.ndarray  # (stays,) int8, a `Role`
    label: np.ndarray  # (stays,) int32, index into `label_names`, -1 where blank
    longitude: np.ndarray  # (stays,) float64
    latitude: np.ndarray  # (stays,) float64
    row: np.ndarray | None = None  # (stays,) float64, the file's own raster indices if it has them; NaN where blank
    col: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.person)

    @property
    def n_people(self) -> int:
        return len(self.user_ids)

    @cached_property
    def lengths(self) -> np.ndarray:
        """(chains,) the number of stays in each chain."""
        return np.diff(self.offsets)

    @cached_property
    def chain_of_stay(self) -> np.ndarray:
        """(stays,) the chain that each stay belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def coverage(self) -> np.ndarray:
        """(chains,) the share of each day that its stays cover."""
        return np.add.reduceat(self.end - self.start, self.offsets[:-1], dtype=np.int32) / DAY_SECONDS

    @property
    def day_of_week(self) -> np.ndarray:
        """(chains,) 0 for Monday."""
        return (self.day + 3) % 7

    def of_type(self, day_type: DayType) -> np.ndarray:
        """(chains,) True for the chains that a weekday, weekend or overall result rests on."""
        if day_type == "overall":
            return np.ones(len(self), dtype=bool)
        return self.weekend == (day_type == "weekend")

    def of_people(self, people: slice) -> tuple["Chains", slice]:
        """The chains of a run of people, who are numbered from 0 again, and the stays that they hold."""
        low, high = np.searchsorted(self.person, np.array([people.start, people.stop], self.person.dtype))
        stays = slice(self.offsets[low], self.offsets[high])
        columns = {name: getattr(self, name)[low:high] for name in CHAIN_COLUMNS}
        columns |= {name: column[stays] for name in STAY_COLUMNS if (column := getattr(self, name)) is not None}
        columns |= {"person": columns["person"] - people.start, "offsets": self.offsets[low : high + 1] - stays.start}
        return replace(self, user_ids=self.user_ids[people], **columns), stays

    def select(self, keep: np.ndarray) -> "Chains":
        """The chains where `keep` is True. People and places keep their numbers."""
        keep_stay = keep[self.chain_of_stay]
        columns = {name: getattr(self, name)[keep] for name in CHAIN_COLUMNS}
        columns |= {name: column[keep_stay] for name in STAY_COLUMNS if (column := getattr(self, name)) is not None}
        return replace(self, offsets=np.concatenate([[0], np.cumsum(self.lengths[keep])]), **columns)
