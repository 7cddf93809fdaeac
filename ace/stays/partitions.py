"""Stays divided by person, so that work on them needs the memory of one partition."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ace.core.scratch import Scratch
from ace.stays.chains import CHAIN_COLUMNS, STAY_COLUMNS, Chains
from ace.stays.records import ROW_COLUMNS, Stays

NO_ROWS = np.empty(0, np.intp)


class Partitions:
    """Runs of people, in the order of their ids. Several partitions lie in a scratch file; a lone one stays in memory.

    Each partition numbers its own people from 0. `header` has no rows, only what holds for all of them.
    """

    def __init__(self, header: Stays, parts: Iterable[Stays], count: int) -> None:
        self.header, self.n_stays = header, 0
        self._scratch = Scratch() if count > 1 else None
        self._parts: list[tuple[Stays, dict[str, slice]]] = []
        for part in parts:
            self.header = self.header.counting(part)
            self.n_stays += len(part)
            if len(part):
                self._parts.append(self._put_away(replace(part, losses={}, trimmed=0)))

    @classmethod
    def of(cls, stays: Stays, size: int) -> "Partitions":
        """Partitions of about `size` stays. Each person's rows keep their order."""
        header, runs = stays.take(NO_ROWS), runs_of_people(np.bincount(stays.person), size)
        if len(runs) == 1:
            return cls(header, [replace(stays, losses={}, trimmed=0)], 1)
        return cls(header, _divide(stays, runs), len(runs))

    def __len__(self) -> int:
        return len(self._parts)

    def __iter__(self) -> Iterator[Stays]:
        for part, stored in self._parts:
            columns: dict[str, Any] = {name: self._column(part, stored, name) for name in stored}
            yield replace(part, **columns)

    def column(self, name: str) -> np.ndarray:
        """One of `ROW_COLUMNS`, for everyone."""
        return np.concatenate([self._column(part, stored, name) for part, stored in self._parts])

    def _put_away(self, part: Stays) -> tuple[Stays, dict[str, slice]]:
        if self._scratch is None:
            return part, {}
        columns = {name: column for name in ROW_COLUMNS if (column := getattr(part, name)) is not None}
        return part.take(NO_ROWS), {name: self._scratch.add(column) for name, column in columns.items()}

    def _column(self, part: Stays, stored: dict[str, slice], name: str) -> np.ndarray:
        column = getattr(part, name)
        return self._scratch.read(stored[name], column.dtype) if self._scratch else column


class Joiner:
    """Puts the chains and places of successive partitions together."""

    def __init__(self) -> None:
        # A bytearray grows where it is. Pieces joined at the end would take twice the memory.
        self._columns: dict[str, bytearray] = defaultdict(bytearray)
        self._first: Chains | None = None
        self._user_ids: list[str] = []
        self._places: list[pd.DataFrame] = []

    def add(self, chains: Chains, places: pd.DataFrame) -> None:
        people, n_places = len(self._user_ids), sum(map(len, self._places))
        chains = replace(chains, person=chains.person + people, place=chains.place + n_places)
        for name in ("lengths", *CHAIN_COLUMNS, *STAY_COLUMNS):
            if (column := getattr(chains, name)) is not None:
                self._columns[name].extend(column.data)
        self._first = self._first or chains
        self._user_ids += chains.user_ids.tolist()
        self._places.append(places.assign(person=places.person + people))

    def joined(self) -> tuple[Chains, pd.DataFrame] | None:
        """None if nothing was added."""
        if (first := self._first) is None:
            return None
        columns: dict[str, Any] = {
            name: np.frombuffer(content, getattr(first, name).dtype) for name, content in self._columns.items()
        }
        columns["offsets"] = np.append(0, np.cumsum(columns.pop("lengths")))
        chains = replace(first, user_ids=np.array(self._user_ids, dtype=object), **columns)
        return chains, pd.concat(self._places, ignore_index=True)


def runs_of_people(stays_of_person: np.ndarray, size: int) -> list[slice]:
    """Consecutive people with about `size` stays between them. Nobody is divided.

    >>> [(run.start, run.stop) for run in runs_of_people(np.array([2, 2, 9, 1, 1]), 4)]
    [(0, 2), (2, 3), (3, 5)]
    """
    run = (np.cumsum(stays_of_person) - stays_of_person) // size
    edges = [*np.flatnonzero(np.diff(run, prepend=-1)).tolist(), len(run)]
    return [slice(low, high) for low, high in pairwise(edges)]


def renumbered(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct codes, and each code's position among them. -1 stays -1.

    >>> [part.tolist() for part in renumbered(np.array([7, -1, 3, 7]))]
    [[3, 7], [1, -1, 0, 1]]
    """
    used, positions = np.unique(np.append(codes, -1), return_inverse=True)
    return used[1:], positions[:-1].astype(np.int32) - 1


def _divide(stays: Stays, runs: list[slice]) -> Iterator[Stays]:
    # The narrowest type, which numpy sorts in linear time.
    numbers = np.arange(len(runs), dtype=np.min_scalar_type(len(runs)))
    run_of_row = np.repeat(numbers, [run.stop - run.start for run in runs])[stays.person]
    ends = np.cumsum(np.bincount(run_of_row))
    for run, rows in zip(runs, np.split(np.argsort(run_of_row, kind="stable"), ends[:-1]), strict=True):
        part = stays.take(rows)
        part = replace(part, user_ids=part.user_ids[run], person=part.person - run.start, losses={}, trimmed=0)
        if part.own_place is not None:
            used, own_place = renumbered(part.own_place)
            part = replace(part, own_place=own_place, own_place_names=part.own_place_names[used])
        yield part
