"""Which trips must be held out together, and the split that a file gives them."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ace.core.errors import InputError
from ace.core.tables import Table
from ace.core.times import DAY
from ace.roads.reading.visits import PART_OF_WORD, driver_codes, groups, part_in_name
from ace.roads.trips import Trips

log = logging.getLogger(__name__)

SPLIT_NAMES = ("source_split", "split")
JOURNEY_NAMES = ("journey_id", "traj_id", "trajectory_id", "trip_id")


def read_parts(table: Table) -> np.ndarray:
    """(rows,) from a split column, else from the names of several files; -1 throughout if there is no split."""
    name = table.find(*SPLIT_NAMES)
    if name and table.column(name).values.null_count < len(table):
        codes, words = table.column(name).ids()
        parts = np.array([*(PART_OF_WORD.get(word.lower(), -1) for word in words), -1])[codes]
        if (parts < 0).any():
            table.column(name).refuse(parts < 0, "is not train, valid or test. Correct it, or remove the column.")
        return parts
    named = {file: part_in_name(file) for file in table.rows_by_file}
    if len(set(named.values())) == 1:
        return np.full(len(table), -1)
    for file in (file for file, part in named.items() if part < 0):
        raise InputError(f"{file} has no train, val or test in its name, as others with it have. Rename or omit it.")
    return np.repeat(list(named.values()), list(table.rows_by_file.values()))


def find_journeys(table: Table, rows: np.ndarray, trips: Trips) -> np.ndarray:
    """One number for the pieces with a driver's same journey id on the same day or so, and for exact copies."""
    every = pieces = np.arange(len(trips))
    if name := table.find(*JOURNEY_NAMES):
        codes = table.column(name).ids()[0][rows]
        key, start = (
            groups(np.where(codes < 0, -1 - every, codes), driver_codes(table)[rows]),
            trips.seconds[trips.first],
        )
        order = np.lexsort((start, key))
        # Some files count their journeys afresh every day, or in every file.
        is_new = (np.diff(key[order], prepend=-1) != 0) | (np.diff(start[order], prepend=np.nan) > DAY)
        pieces = (np.cumsum(is_new) - 1)[np.argsort(order)]
    # Trips whose hashes agree by chance would only be held out together.
    hashes = pd.util.hash_array(np.nan_to_num(trips.seconds).astype(np.int64) << 24 ^ trips.roads)
    copies = pd.factorize(np.add.reduceat(hashes, trips.first))[0]
    graph = coo_array((np.ones(len(trips)), (pieces, copies + len(trips))), shape=(2 * len(trips),) * 2)
    return pd.factorize(connected_components(graph, directed=False)[1][pieces])[0]


def with_whole_journeys(trips: Trips, name: str) -> Trips:
    """A journey that lies in several parts goes to the earliest, so that nothing is scored that was learned from."""
    parts = pd.Series(trips.parts).groupby(trips.journeys).transform("min").to_numpy()
    moved = int((parts != trips.parts).sum())
    if 2 * moved > (trips.parts > 0).sum():
        raise InputError(
            f"{name} has {moved:,} held-out trips, most of them, that copy or share a journey id with a trip of an "
            "earlier part. Give different journeys different ids, or remove the split."
        )
    if moved:
        log.warning("%s: %d held-out trips go to an earlier part, which holds their journey or a copy.", name, moved)
    return replace(trips, parts=parts)
