"""The visits in a table of trips, whether it has a trip to a row, in lists or as its two ends, or a visit to a row."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ace.core.columns import Column, is_text, matches, tidy
from ace.core.errors import InputError
from ace.core.tables import Table
from ace.core.times import EPOCH_SECONDS, read_times

log = logging.getLogger(__name__)

PATH_NAMES = ("path", "rid_list", "road_ids", "roads", "edge_ids", "edges", "cpath", "route")
TIME_LIST_NAMES = ("tlist", "time_list", "times", "timestamps")
ROAD_NAMES = ("road_id", "rid", "edge_id", "link_id", "segment_id", "geo_id", "road", "edge")
TIME_NAMES = ("time", "timestamp", "datetime", "entry_time", "enter_time")
TRIP_NAMES = ("trip_id", "mm_id", "traj_id", "trajectory_id", "trip")
ORDER_NAMES = ("sequence", "seq", "step", "position", "order")
END_NAMES = (("origin", "origin_id", "origin_road"), ("destination", "destination_id", "destination_road"))
DRIVER_NAMES = ("usr_id", "user_id", "entity_id", "driver_id", "driver", "vehicle_id", "taxi_id", "uid", "user")
PART_OF_WORD = {
    word: part
    for part, words in enumerate(("train training", "val valid validation eval dev", "test testing"))
    for word in words.split()
}


@dataclass(frozen=True)
class Lists:
    """A list for each trip, laid end to end."""

    items: Column
    counts: np.ndarray  # (trips,)


@dataclass(frozen=True)
class Visits:
    rows: np.ndarray  # (trips,) each trip's first row in the table
    roads: Lists
    times: Lists | None
    filled: Lists | None


def read_visits(table: Table, date_order: str | None, need_times: bool) -> Visits:
    if table.find(*PATH_NAMES) and (table.find(*TIME_LIST_NAMES) or not table.find(*ROAD_NAMES)):
        names = [table.find(*aliases) for aliases in (TIME_LIST_NAMES, ("filled",))]
        times, filled = (_split(table.column(name)) if name else None for name in names)
        return Visits(np.arange(len(table)), _split(table.column(table.require(*PATH_NAMES))), times, filled)
    if not table.find(*ROAD_NAMES):
        if all(table.find(*names) for names in END_NAMES):
            return Visits(np.arange(len(table)), _ends(table), None, None)
        way_out = "Give a trip to a row, in path and tlist, or a visit to a row, in trip_id, road_id and time."
        raise table.lacks("column of roads", way_out)
    if table.find("rank") and table.find("probability"):
        raise InputError(f"{table.name} holds ranked choices of a next road, not routes. Give the trips themselves.")
    trip, time = _trip_of_rows(table), table.find(*TIME_NAMES)
    order, counts = _numbered_order(table, trip, time is not None), np.bincount(trip)
    if order is None:
        order = _timed_order(table, trip, table.column(time) if time else None, date_order, need_times)

    def lists(name: str) -> Lists:
        return Lists(Column(name, table.column(name).values.take(order), lambda item: table.where(order[item])), counts)

    times, filled = (lists(name) if name else None for name in (time, table.find("filled", "recovered")))
    return Visits(order[np.cumsum(counts) - counts], lists(table.require(*ROAD_NAMES)), times, filled)


def _ends(table: Table) -> Lists:
    """An origin and a destination, as a trip of those two roads."""
    ends = [table.column(table.require(*names)).text().cast(pa.large_string()).combine_chunks() for names in END_NAMES]
    roads = pa.chunked_array(ends).take(np.arange(2 * len(table)).reshape(2, -1).T.ravel())
    return Lists(Column("origin", roads, lambda item: table.where(item // 2)), np.full(len(table), 2))


def _numbered_order(table: Table, trip: np.ndarray, has_times: bool) -> np.ndarray | None:
    """The rows by trip and by a column that counts its visits. A `position` may be a distance along the road."""
    for name in filter(None, map(table.find, ORDER_NAMES)):
        codes, written = table.column(name).ids()
        key = np.append(pd.to_numeric(written, errors="coerce"), np.nan)[codes]
        order, unfit = np.lexsort((key, trip)), key % 1 != 0
        unfit[order[1:]] |= (np.diff(key[order]) == 0) & (np.diff(trip[order]) == 0)
        if not unfit.any():
            return order
        if not has_times:
            table.column(name).refuse(
                unfit, "does not count its trip's visits in different whole numbers. Correct or rename the column."
            )
        log.info("%s: %r does not count each trip's visits, so it is not taken as their order.", table.name, name)
    return None


def _timed_order(
    table: Table, trip: np.ndarray, times: Column | None, date_order: str | None, need_times: bool
) -> np.ndarray:
    """The rows by trip: by time where trips are mixed, else as they stand, or reversed if the newest comes first."""
    seconds = read_seconds(times, date_order)[0] if times else np.full(len(trip), np.nan)
    known, is_mixed = ~np.isnan(seconds), (np.diff(trip) < 0).any()
    if is_mixed and not need_times and not known.all():
        raise InputError(
            f"{table.where(int((np.diff(trip) < 0).argmax()) + 1)} goes back to an earlier trip, so the order of the "
            "visits is unknown. Number them in a sequence column, or give each its time."
        )
    steps = pd.Series(seconds[known]).groupby(trip[known]).diff().to_numpy()
    ups, downs = (np.bincount(trip[known][moves], minlength=trip.max() + 1) for moves in (steps > 0, steps < 0))
    newest_first = downs.sum() > ups.sum() and not (is_mixed and ups.any())
    # Among trips that run forwards, one step back is a fault or the clocks going back.
    backwards = downs >= ups if newest_first else (ups == 0) & (downs > 1)
    rows = np.arange(len(trip)) * np.where(backwards[trip], -1, 1)
    return np.lexsort((rows, seconds, trip) if is_mixed else (rows, trip))


def _trip_of_rows(table: Table) -> np.ndarray:
    """(rows,) each visit's trip. Ids may start afresh in each file of a split, and traj_id with each driver."""
    ids = table.column(table.require(*TRIP_NAMES, "id"))
    ids.refuse_rounded_ids()
    if ((codes := ids.ids()[0]) < 0).any():
        ids.refuse(codes < 0, "leaves the visit without a trip. Give every row its trip's id.")
    files, drivers = table.rows_by_file, driver_codes(table)
    trip = groups(np.repeat(list(map(part_in_name, files)), list(files.values())), codes)
    if ids.name == table.find("traj_id", "trajectory_id"):
        return groups(trip, drivers)
    if (changed := drivers != drivers[np.unique(trip, return_index=True)[1]][trip]).any():
        ids.refuse(changed, "is a trip of two drivers. Correct it or, if each driver's count afresh, name it traj_id.")
    return trip


def part_in_name(name: str) -> int:
    """The part that a file's name gives, or -1.

    >>> part_in_name("test/porto_val.csv"), part_in_name("latest.csv")
    (1, -1)
    """
    parts = [PART_OF_WORD[word] for word in re.findall("[a-z]+", Path(name).name.lower()) if word in PART_OF_WORD]
    return parts[-1] if parts else -1


def groups(*keys: np.ndarray) -> np.ndarray:
    """A number for each combination of the keys, in order of appearance."""
    return pd.DataFrame(dict(enumerate(keys))).groupby(list(range(len(keys))), sort=False).ngroup().to_numpy()


def driver_codes(table: Table) -> np.ndarray:
    name = table.find(*DRIVER_NAMES)
    return table.column(name).ids()[0] if name else np.zeros(len(table), dtype=int)


def _split(column: Column) -> Lists:
    """Real lists, or text such as `[1, 2]`, `1,2`, `['a', 'b']` and `[1 2]`."""
    lists = column.values
    if hasattr(lists.type, "value_type"):
        nested = (pc.list_value_length(lists).fill_null(0).to_numpy() > 0) & pa.types.is_nested(lists.type.value_type)
    else:
        nested = matches(text := column.text(), r"^[\[(]\s*[\[(]")
    if nested.any():
        column.refuse(
            nested,
            "is a list of tuples, such as OSMnx's (u, v, key). List one id for each road: add "
            "edges['road_id'] = range(len(edges)), and turn a path into list(edges.road_id.loc[path]).",
        )
    if not hasattr(lists.type, "value_type"):
        if matches(text, "['\"(]").any():
            text = pc.replace_substring_regex(text, r"""[\w.]*\(|[)'"]|, tz=[^)]*""", "")
        text = tidy(pc.utf8_trim(text, "[]{}"))
        separator = next((mark for mark in ",;|" if pc.any(pc.match_substring(text, mark)).as_py()), None)
        if separator or matches(text, r"\s\d\d?:").any():
            lists = pc.split_pattern(text, separator or ",")
        else:
            lists = pc.utf8_split_whitespace(text)
    counts = pc.list_value_length(lists).fill_null(0).to_numpy(zero_copy_only=False).astype(np.int64)
    ends = np.cumsum(counts)
    items = tidy(pc.list_flatten(lists))
    return Lists(Column(column.name, items, lambda item: column.where(int(ends.searchsorted(item, "right")))), counts)


class _Unreadable(Exception):
    """Carries which items are no times."""


class _TimeColumn(Column):
    def refuse(self, rows: np.ndarray, problem: str) -> NoReturn:
        """A few bad times are their trips' fault; an ambiguous form, or none that reads, is the file's."""
        if problem.startswith("is not a") and 0 < rows.sum() < len(self.values) - self.values.null_count:
            raise _Unreadable(rows)
        super().refuse(rows, problem)


def read_seconds(column: Column, date_order: str | None) -> tuple[np.ndarray, np.ndarray, bool]:
    """Seconds since 1970, NaN where blank or unreadable; which are unreadable; and whether they are UTC instants."""
    values, unreadable = column.values, np.zeros(len(column.values), dtype=bool)
    if is_text(values):
        with suppress(pa.ArrowInvalid):
            values[:100].cast(pa.int64())  # failing on every row of a long column is slow
            values = values.cast(pa.int64())
    while True:
        try:
            (times,) = read_times([_TimeColumn(column.name, values, column.where)], date_order)
            break
        except _Unreadable as error:
            unreadable |= error.args[0]
            values = pc.if_else(unreadable, None, values)
    earliest = EPOCH_SECONDS[0] if "since 1970" in times.form else -EPOCH_SECONDS[0]
    unreadable |= (times.seconds < earliest) | (times.seconds > EPOCH_SECONDS[1])
    times.seconds[unreadable] = np.nan
    return times.seconds, unreadable, times.absolute
