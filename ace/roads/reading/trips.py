"""Map-matched trips from BIGCity's, START's or HOSER's files, or from a table of visits."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ace.core.columns import Column, matches
from ace.core.errors import InputError
from ace.core.tables import Source, Table, read_table
from ace.roads.network import Network
from ace.roads.reading.directions import with_directions
from ace.roads.reading.journeys import find_journeys, read_parts, with_whole_journeys
from ace.roads.reading.links import read_ids, road_numbers
from ace.roads.reading.numbering import check_numbering
from ace.roads.reading.settings import ReadingSettings
from ace.roads.reading.visits import (
    DRIVER_NAMES,
    END_NAMES,
    ROAD_NAMES,
    TIME_NAMES,
    TRIP_NAMES,
    Lists,
    read_seconds,
    read_visits,
)
from ace.roads.trips import Trips
from ace.stays.clock import Clock

log = logging.getLogger(__name__)

DEPARTURE_NAMES = ("departure", "departure_time", "start_time", "depart", "start", *TIME_NAMES)
ID_NAMES = ("trip_id", "id", *TRIP_NAMES[1:], "route_id", "journey_id")
ROWS_SHOWN, ROWS_LOGGED = 3, 20


@dataclass(frozen=True)
class _Fault:
    cause: str
    trips: np.ndarray  # the numbers of those that have it
    show: Callable[[int], str]  # where the nth of them is


def read_trips(
    source: Source,
    network: Network,
    zone: str | None,
    settings: ReadingSettings | None = None,
    *,
    need_times: bool = True,
) -> Trips:
    """Times without an offset are clock times in `zone`. Unless `need_times`, any but the departure may be unknown."""
    settings = settings or ReadingSettings()
    table = read_table(source, "trip file")
    visits = read_visits(table, settings.date_order, need_times)
    rows, counts = visits.rows, visits.roads.counts
    if need_times and visits.times is None:
        raise table.lacks("times", "Give the time of entering each road, in tlist or, with a visit to a row, in time.")
    check_numbering(visits.roads, network, table.name)
    roads = road_numbers(visits.roads.items.text(), network.drawn_ids)
    seconds, observed = np.full(len(roads), np.nan), np.ones(len(roads), dtype=bool)
    trips = Trips(
        _ids(table, rows),
        rows,
        _labels(table, settings)[rows],
        read_parts(table)[rows] if need_times else np.full(len(rows), -1),
        counts,
        roads,
        seconds,
        observed,
    )

    def in_rows(cause: str, bad: np.ndarray) -> _Fault:
        found = np.flatnonzero(bad)
        return _Fault(cause, found, lambda nth: table.where(rows[found[nth]]))

    faults = [
        in_rows("an empty path", counts == 0),
        _in_items("a road that is not in the network", visits.roads, roads < 0),
    ]
    if times := visits.times:
        fits = (times.counts == counts) | ((times.counts <= 1) & (not need_times))
        faults.append(in_rows("lists of roads and times of unequal length", ~fits & (counts > 0)))
        faults += _add_times(trips, times, fits, zone, settings, need_times)
    if not need_times and (name := table.find(*DEPARTURE_NAMES)) and not (times and times.items.name == name):
        lacking = (counts > 0) & np.isnan(np.append(seconds, np.nan)[trips.first])
        column, wanted = table.column(name), rows[lacking]
        departures = Column(name, column.values.take(wanted), lambda item: table.where(wanted[item]))
        faults += _add_times(trips, Lists(departures, lacking.astype(int)), lacking, zone, settings, need_times)
    if filled := visits.filled:
        fits = filled.counts == counts
        faults.append(in_rows("lists of roads and filled flags of unequal length", ~fits & (filled.counts > 0)))
        flags = pc.utf8_lower(filled.items.text())
        is_filled = matches(flags, r"^(1|1\.0|true|t|yes)$")
        unread = ~is_filled & ~matches(flags.fill_null("0"), r"^(0|0\.0|false|f|no)$")
        faults.append(_in_items("a filled flag that is not 0 or 1", filled, unread))
        observed[np.repeat(fits, counts)] = ~is_filled[np.repeat(fits, filled.counts)]
    if len(good := _report(faults, table, network, len(trips), settings)) < len(trips):
        trips, rows = trips.take(good), rows[good]
    trips = _merge_repeats(with_directions(trips, network))
    trips = replace(trips, journeys=find_journeys(table, rows, trips))
    if undated := np.isnan(trips.seconds[trips.first]).sum():
        log.info("%s of %s trips have no departure time.", f"{undated:,}", f"{len(trips):,}")
    return with_whole_journeys(trips, table.name) if need_times else trips


def _ids(table: Table, rows: np.ndarray) -> np.ndarray:
    """The first id column that tells all the trips apart, else their row numbers. A stand-in is announced."""
    names = list(filter(None, map(table.find, ID_NAMES if len(rows) == len(table) else (*TRIP_NAMES, "id"))))
    ids, used = (rows + 1).astype(str).astype(object), None
    for name in names:
        if (given := pd.Index(read_ids(table, name)[rows], dtype=object)).is_unique and not given.hasnans:
            ids, used = given.to_numpy(copy=True), name
            break
    taken = f"named by {used!r}" if used else "numbered by their rows from 1"
    if names and used != names[0]:
        log.warning("%s has blanks or repeats in %r, so its trips are %s.", table.name, names[0], taken)
    elif not used:
        not_of_trips = set(map(table.find, (*DRIVER_NAMES, *ROAD_NAMES, *END_NAMES[0], *END_NAMES[1])))
        if others := [
            name for name in table.columns if name not in not_of_trips and re.search(r"[\W_]id$|I[Dd]$", name)
        ]:
            log.warning("%s has no trip_id, so its trips are %s. Rename %r to use it.", table.name, taken, others[0])
    return ids


def _labels(table: Table, settings: ReadingSettings) -> np.ndarray:
    if settings.label_column:
        name = table.require(settings.label_column, way_out="Set label_column to the one with the trips' class.")
    elif not (name := table.find(*DRIVER_NAMES) or ""):
        return np.full(len(table), None)
    table.column(name).refuse_rounded_ids()
    return read_ids(table, name)


def _add_times(
    trips: Trips, times: Lists, fits: np.ndarray, zone: str | None, settings: ReadingSettings, needed: bool
) -> list[_Fault]:
    """Write the times of the trips whose lists fit into `trips.seconds`, from their first visit on."""
    seconds, unreadable, absolute = read_seconds(times.items, settings.date_order)
    known = ~np.isnan(seconds)
    trip, given = np.repeat(np.arange(len(trips), dtype=np.int32), times.counts)[known], seconds[known]

    def goes_back(values: np.ndarray) -> np.ndarray:
        return np.append(False, (values[1:] < values[:-1]) & (trip[1:] == trip[:-1]))[: len(values)]

    if zone and not absolute and len(given):
        clock, readings = Clock.covering(zone, int(given.min()), int(given.max())), given.astype(np.int64)
        given = clock.instant(readings)
        if (back := goes_back(given)).any():  # a trip may run on while the clocks go back
            since = pd.Series(back).groupby(trip).cummax().to_numpy()
            given[since] = clock.instant(readings[since], second_pass=True)
        seconds[known] = given
    backwards = np.zeros(len(seconds), dtype=bool)
    backwards[known] = goes_back(given)
    whole, only_departure = fits & (times.counts == trips.counts), fits & (times.counts == 1) & (trips.counts > 1)
    trips.seconds[np.repeat(whole, trips.counts)] = seconds[np.repeat(whole, times.counts)]
    trips.seconds[trips.first[only_departure]] = seconds[np.repeat(only_departure, times.counts)]
    return [
        _in_items("a time that cannot be read", times, ~known if needed else unreadable),
        _in_items("time running backwards", times, backwards),
    ]


def _in_items(cause: str, lists: Lists, bad: np.ndarray) -> _Fault:
    items = np.flatnonzero(bad)
    trips, first = np.unique(np.cumsum(lists.counts).searchsorted(items, "right"), return_index=True)

    def show(nth: int) -> str:
        item = int(items[first[nth]])
        value = lists.items.values[item]
        return f"{lists.items.where(item)} ({repr(str(value)[:40]) if value.is_valid else 'blank'})"

    return _Fault(cause, trips, show)


def _report(faults: list[_Fault], table: Table, network: Network, total: int, settings: ReadingSettings) -> np.ndarray:
    """The numbers of the sound trips, if there are some and the others may be left out."""
    good = np.ones(total, dtype=bool)
    good[np.concatenate([fault.trips for fault in faults])] = False
    if good.all():
        return np.arange(total)
    skip = settings.skip_bad_trips and good.any()
    lines = [f"{table.name} has {total - good.sum():,} of {total:,} trips that cannot be used:"]
    for fault in (fault for fault in faults if len(fault.trips)):
        shown = [fault.show(nth) for nth in range(min(len(fault.trips), ROWS_LOGGED if skip else ROWS_SHOWN))]
        places = "; ".join(place.removeprefix(f"{table.name}, ").removeprefix("The trip file ") for place in shown)
        lines.append(f"- {len(fault.trips):,} with {fault.cause}: {places}{'; ...' * (len(shown) < len(fault.trips))}")
        if "network" in fault.cause and 2 * len(fault.trips) > total:
            lines.append(f"  Its roads have ids such as {network.drawn_ids[-1]!r}; road_id_column chooses others.")
    if not skip:
        way_out = "Correct them, or set skip_bad_trips=true to leave them out."
        raise InputError("\n".join([*lines, "No trip is left. Correct them." if settings.skip_bad_trips else way_out]))
    log.warning("%s\nThey are left out.", "\n".join(lines))
    return np.flatnonzero(good)


def _merge_repeats(trips: Trips) -> Trips:
    """Several fixes on one road are one visit, which starts at the first and is observed if any of them is."""
    enters = np.append(True, trips.roads[1:] != trips.roads[:-1])
    enters[trips.first] = True
    if enters.all():
        return trips
    return replace(trips.keep(enters), observed=np.logical_or.reduceat(trips.observed, np.flatnonzero(enters)))
