"""Reading traffic states: a LibCity `.dyna` file, a table of readings by road, or a sensor table with its graph."""

from dataclasses import replace
from datetime import tzinfo

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ace.core.columns import Column, is_text
from ace.core.errors import InputError
from ace.core.tables import Table, name_key
from ace.core.times import HOUR
from ace.roads.network import Network
from ace.roads.states import States, key_of
from ace.series import grids
from ace.series.graphs import nodes_kept, read_graph
from ace.series.grids import INDEX, Grid
from ace.series.series import CONFLICT, Rows, most_rows, own_zone, read_rows, rows_in, times_of, value_name, with_gaps
from ace.series.settings import GraphSettings, SeriesSettings
from ace.series.timeline import place_times, stated_times, step_of
from ace.stays.clock import Clock, known_zone

WHAT = "table of traffic states"
DYNA_COLUMNS = ("dyna_id", "type", "time", "entity_id")
MOST_SENSORS = 10_000  # their graph is read as a dense matrix
NO_ROAD = "is not a road of the network. Use the same ids in both, or remove it."


def read_states(
    source: Grid, network: Network, zone: str | None, settings: SeriesSettings, by_clock: bool = False
) -> States:
    """Readings whose nodes are the network's roads. Times without an offset are on the clock of `zone`.

    With `by_clock`, the start is not an instant but what the local clock shows, for a model that knows no zone.
    """
    settings = replace(settings, timezone=zone or settings.timezone)
    rows, position, channel = _read(source, settings)
    roads = pd.Index(network.drawn_ids).get_indexer(rows.ids)
    if (unknown := roads < 0).any():
        if rows.node_column:
            rows.node_column.refuse(unknown[rows.node], NO_ROAD)
        raise InputError(f"{rows.name} has the column {rows.ids[unknown.argmax()]!r}, which {NO_ROAD}")
    states = replace(_states(rows, roads, position, settings), channel=channel)
    if by_clock and not np.isnan(states.start) and (zone := settings.timezone or _zone_in(rows, settings)):
        end = pd.Timestamp(states.start + states.step * states.extent()[1], unit="s", tz=known_zone(zone))
        return replace(states, start=states.start + end.utcoffset().total_seconds())
    return states


def read_sensors(
    source: Grid, graph: Grid, zone: str | None, series_settings: SeriesSettings, graph_settings: GraphSettings
) -> tuple[Network, States, str | None]:
    """Each sensor as a road, their readings, and the name of the local zone: `zone`, else the table's own, if any."""
    settings = replace(series_settings, timezone=zone or series_settings.timezone)
    rows = read_rows(source, settings, MOST_SENSORS)
    if len(rows.ids) > MOST_SENSORS:
        raise InputError(f"{rows.name} has {len(rows.ids):,} sensors, and the limit is {MOST_SENSORS:,}. Use fewer.")
    zone = known_zone(settings.timezone) if settings.timezone else _zone_in(rows, settings)
    states = _states(rows, np.arange(len(rows.ids)), None, replace(settings, timezone=zone))
    weights = read_graph(graph, rows.ids, graph_settings)
    kept = nodes_kept(weights, graph_settings)
    if not kept.all():
        weights, states = weights[np.ix_(kept, kept)], states.keep(kept[states.roads])
        states = replace(
            states, keys=key_of(np.cumsum(kept)[states.roads] - 1, states.slots), listed=np.arange(kept.sum())
        )
    links = np.argwhere(weights).astype(np.int32)
    strengths = weights[tuple(links.T)] / weights.max(initial=1)
    return (
        Network(np.array(rows.ids, object)[kept], links, strengths, np.empty((kept.sum(), 0), np.int32)),
        states,
        zone,
    )


def _read(source: Grid, settings: SeriesSettings) -> tuple[Rows, np.ndarray | None, str | None]:
    """The rows; and of a .dyna file, each one's slot if its `dyna_id` has to tell it, and what the readings are."""
    if grids.is_array(source):
        return read_rows(source, settings), None, None
    parts, name = grids.read_with_index(source, WHAT, most_rows), grids.name_of(source, WHAT)
    if name_key("dyna_id") not in map(name_key, parts[0].header):
        return rows_in(parts, settings, name), None, None
    table = Table(parts, name)
    _check_dyna(table)
    others = [column for column in table.columns if column not in (INDEX, *map(table.find, DYNA_COLUMNS))]
    channel = value_name(table, others, settings, usual="traffic_speed")
    rows = Rows.long(table, table.column("time") if table.find("time") else None, "entity_id", channel)
    # A flow of zero is a reading, but a speed of zero is what is written when no vehicle passed.
    if "speed" in channel.lower():
        rows.values[rows.values == 0] = np.nan
    return rows, None if rows.time else _slots_by_id(table, rows, settings), channel


def _check_dyna(table: Table) -> None:
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows. Export it again.")
    if table.find("type") and "trajectory" in map(str.lower, table.column("type").ids()[1]):
        raise InputError(
            f"{table.name} is of type trajectory: it holds trips, not traffic states. Give one of type state."
        )


def _slots_by_id(table: Table, rows: Rows, settings: SeriesSettings) -> np.ndarray:
    """BIGCity's files number the readings road after road, T to a road, so the slot is `dyna_id` mod T."""
    if not (settings.start and settings.step):
        raise table.lacks("column 'time'", "Add it, or give both, as in --set start=2018-10-01 --set step=30min.")
    column, numbers = table.column("dyna_id"), table.numbers("dyna_id")
    column.refuse_rounded_ids()
    if (unusable := ~((numbers >= 0) & (numbers < 2**53) & (np.floor(numbers) == numbers))).any():
        column.refuse(unusable, "must be a whole number, 0 or above. Correct it, or add a time column.")
    ids = numbers.astype(np.int64)
    lowest, highest = np.full(len(rows.ids), ids.max()), np.zeros(len(rows.ids), np.int64)
    np.minimum.at(lowest, rows.node, ids)
    np.maximum.at(highest, rows.node, ids)
    slots = int((highest - lowest).max()) + 1
    blocks = lowest // slots
    if slots > len(ids) or (highest // slots != blocks).any() or len(np.unique(blocks)) < len(blocks):
        raise InputError(
            f"{table.name} has no times, and its dyna_id does not count from 0, road after road, "
            "with as many slots for each. Add a time column."
        )
    return ids % slots


def _states(rows: Rows, roads: np.ndarray, position: np.ndarray | None, settings: SeriesSettings) -> States:
    """`roads` has the road of each of the rows' ids, and `position` each row's step, if not its time or its place."""
    values = with_gaps(rows.values, settings, rows.name)
    if rows.time:
        slots, step, start = _timed_slots(rows, rows.time, np.isfinite(values).any(axis=1), settings)
    else:
        slots, (step, start) = np.arange(len(values)) if position is None else position, _stated(settings)
    road = roads[rows.node][:, None] if rows.node_column else roads
    road, slots = np.broadcast_arrays(road, slots[:, None])
    states = replace(States.of(road, slots, values, step, start), listed=np.unique(roads), last_slot=int(slots.max()))
    repeats = np.flatnonzero(states.keys[1:] == states.keys[:-1]) + 1
    if len(conflicts := repeats[~np.isclose(states.values[repeats], states.values[repeats - 1])]):
        twice = np.isin(key_of(road, slots), states.keys[conflicts]).sum(axis=1) > 0
        if rows.time:
            rows.time.refuse(twice, CONFLICT)
        raise InputError(f"{rows.name}, data row {twice.argmax() + 1:,}: its dyna_id occurs twice. Keep one row.")
    return states.keep(np.diff(states.keys, prepend=-1) > 0) if len(repeats) else states


def _stated(settings: SeriesSettings) -> tuple[int, float]:
    """The step and the start of readings that have no times of their own."""
    index = stated_times(1, settings)
    if (step := step_of(index)) is None:
        return 1, np.nan
    return step, float((index.asi8 if index.tz else _clock(settings.timezone, index).instant(index.asi8))[0])


def _timed_slots(
    rows: Rows, column: Column, has_reading: np.ndarray, settings: SeriesSettings
) -> tuple[np.ndarray, int, float]:
    """Each row's slot, the step and the start. Slots are of equal length, whatever the clocks do."""
    times, written_zone = times_of(column, settings), own_zone(column)
    index, position = place_times(column, times, settings, written_zone, rows.name)
    seconds = index.asi8
    step = int(seconds[1] - seconds[0])
    if index.tz:
        return position, step, float(seconds[0])
    clock = _clock(settings.timezone or (_zone_name(written_zone, rows.name) if times.absolute else None), index)
    instants = clock.instant(seconds)
    # Slots longer than the change keep to summer time, so that each still holds one time of the local clock.
    start = seconds[0] - clock.offset(instants).max()
    start += (instants[0] - start) // step * step
    first, second = (instants - start) // step, (clock.instant(seconds, second_pass=True) - start) // step
    if (skipped := np.append(np.diff(first) == 0, False)[position] & has_reading).any():
        column.refuse(skipped, f"is a time that the clocks skipped in {clock.zone}. Remove it, or add UTC offsets.")
    slots, repeated = first[position], np.flatnonzero((first != second)[position])
    if np.sign(np.diff(position)).sum() < 0:  # the latest row is at the top
        repeated = repeated[::-1]
    again = repeated[pd.Index(key_of(np.broadcast_to(rows.node, len(slots))[repeated], slots[repeated])).duplicated()]
    slots[again] = second[position[again]]
    return slots, step, float(start)


def _clock(zone: str | None, index: pd.DatetimeIndex) -> Clock:
    return Clock.covering(known_zone(zone) if zone else None, index.asi8[0], index.asi8[-1])


def _zone_in(rows: Rows, settings: SeriesSettings) -> str | None:
    """The zone of the rows' own times, or of `start`."""
    if rows.time is None:
        zone = getattr(stated_times(1, settings), "tz", None)
        return _zone_name(zone, "start") if zone else None
    if not times_of(rows.time, settings).absolute:
        return None
    if is_text(written := rows.time.values):
        offsets = pc.extract_regex(written, r"(?P<offset>[-+]\d\d:?\d*)$").flatten()[0]
        if pc.count_distinct(offsets).as_py() > 1:
            raise InputError(
                f"{rows.name} has several UTC offsets. Set timezone to the local one, as in Europe/London."
            )
    return _zone_name(own_zone(rows.time), rows.name)


def _zone_name(zone: tzinfo | str, name: str) -> str:
    """A name from the time zone database, in which a fixed offset has its sign reversed.

    >>> _zone_name("+08:00", ""), _zone_name("Asia/Kolkata", ""), _zone_name("UTC", "")
    ('Etc/GMT-8', 'Asia/Kolkata', 'UTC')
    """
    time = pd.Timestamp(0, tz=zone)
    if key := getattr(time.tz, "key", None):
        return str(key)
    hours, rest = divmod(int(time.utcoffset().total_seconds()), HOUR)
    if rest or not -12 <= hours <= 14:
        raise InputError(f"{name} has the UTC offset {time:%z}. Set timezone to the local one, as in Asia/Kolkata.")
    return f"Etc/GMT{-hours:+}" if hours else "UTC"
