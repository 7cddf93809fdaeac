"""Reading a series: a DataFrame with a row for each regular step, a column for each node, and NaN for gaps."""

import logging
import re
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ace.core.columns import Column, matches
from ace.core.errors import InputError
from ace.core.sources import Part
from ace.core.tables import Table, name_key
from ace.core.times import Times, is_clock_only, on_dates, read_times
from ace.series import grids
from ace.series.grids import INDEX, ROW, Grid
from ace.series.settings import SeriesSettings
from ace.series.timeline import MOST_READINGS, place_times, refuse_too_large, shown_twice, stated_times

log = logging.getLogger(__name__)

WHAT = "series"
TIME_NAMES = ("time", "timestamp", "datetime", "start_time", "date", "ds")
NODE_KINDS = ("node", "sensor", "station", "detector", "site", "zone", "area", "location", "link", "unique", "", "road")
NODE_NAMES = (*(name for kind in NODE_KINDS for name in (kind + "_id", kind) if name), "entity_id", "geo_id")
NODE_NAMES += ("edge_id", "segment_id")
DATE = r"\d[-/.]\w+[-/.]\d|\d:\d\d"
FILL_VALUES = (-999, -9999, -99999)
LARGEST = 1e15
CONFLICT = "occurs twice with different readings. Keep one; if the clocks went back, set timezone."
READING = re.compile(r"(?i)[-+]?[\d.,]+(e[-+]?\d+)?|nan?|")


@dataclass(frozen=True, eq=False)
class Rows:
    """Readings as a file has them, before they are put in order of time."""

    name: str  # for messages
    ids: list[str]
    values: np.ndarray  # (rows, nodes) float32, or (rows, 1) in a long table
    time: Column | None = None  # None if each row is the next step
    node_column: Column | None = None  # of a long table
    node: np.ndarray | int = 0  # (rows,) in a long table, each row's place in `ids`

    @classmethod
    def long(cls, table: Table, time: Column | None, node_name: str, value_name: str) -> "Rows":
        column = table.column(node_name)
        node, ids = column.ids()
        if (node < 0).any():
            column.refuse(node < 0, "is not a node id. Fill it in, or remove the row.")
        return cls(table.name, ids.tolist(), grids.numbers_of(table, [value_name]), time, column, node)


def read_series(source: Grid, settings: SeriesSettings | None = None, most_nodes: int | None = None) -> pd.DataFrame:
    """A wide or long table, or an array of (steps, nodes) or (steps, nodes, channels)."""
    settings = settings or SeriesSettings()
    rows = read_rows(source, settings, most_nodes)
    if rows.time is None:
        index, values = stated_times(len(rows.values), settings), rows.values
    else:
        index, values = _on_grid(rows, rows.time, settings, most_nodes)
    return pd.DataFrame(with_gaps(values, settings, rows.name), index, rows.ids).rename_axis(columns="node")


def read_rows(source: Grid, settings: SeriesSettings, most_nodes: int | None = None) -> Rows:
    name = grids.name_of(source, WHAT)
    if grids.is_array(source):
        return _from_array(grids.read_array(source, WHAT), settings, name, most_nodes)
    return rows_in(grids.read_with_index(source, WHAT, most_rows), settings, name, most_nodes)


def most_rows(header: list[str]) -> int:
    """A long table has a reading to a row. A wide one has one for each column but its index, date and time."""
    return MOST_READINGS // (1 if _is_long(header) else max(len(header) - 3, 1))


def _is_long(header: list[str]) -> bool:
    return not set(map(name_key, header)).isdisjoint(map(name_key, NODE_NAMES))


def with_gaps(values: np.ndarray, settings: SeriesSettings, name: str) -> np.ndarray:
    """NaN in place of what marks a gap."""
    values = np.where(np.isinf(values) | (values == np.float32(settings.missing_value)), np.nan, values)
    if np.isnan(values).all():
        raise InputError(f"{name} holds no readings. Give a row for each time and a column for each node.")
    _refuse_fill_values(values, name)
    return values


def times_of(column: Column, settings: SeriesSettings) -> Times:
    return read_times([_with_clock(column)], settings.date_order)[0]


def _refuse_fill_values(values: np.ndarray, name: str) -> None:
    """Taken for a reading, one such number would set the scale of all the others."""
    lowest, highest = np.nanmin(values), np.nanmax(values)
    marks_gaps = lowest in FILL_VALUES and not ((values > lowest) & (values < lowest / 2)).any()
    if marks_gaps or max(highest, -lowest) > LARGEST:
        suspect = highest if highest > LARGEST else lowest
        raise InputError(f"{name} holds {suspect!s}, which seems to mark a gap. Set missing_value={suspect!s}.")


def _from_array(array: np.ndarray, settings: SeriesSettings, name: str, most_nodes: int | None) -> Rows:
    if array.ndim not in (2, 3):
        raise InputError(f"{name} has the shape {array.shape}. Give (steps, nodes) or (steps, nodes, channels).")
    array = np.atleast_3d(array)
    steps, nodes, channels = array.shape
    refuse_too_large(steps, nodes, name, most_nodes)
    channel = settings.channel or "0"
    if channel not in map(str, range(-channels, channels)):
        raise InputError(f"channel is {channel!r}, but the array has 0 to {channels - 1}. Give one, or -1, the last.")
    if channels > 1 and not settings.channel:
        log.info("Reading channel 0 of %d; choose another with --set channel=N.", channels)
    ids = grids.positions(nodes)
    if settings.node_ids_path:
        ids = Path(settings.node_ids_path).expanduser().read_text("utf-8-sig", "replace").replace(",", " ").split()
        if not len(set(ids)) == len(ids) == nodes:
            raise InputError(f"{settings.node_ids_path} must list {nodes:,} different ids, one for each node.")
    return Rows(name, ids, np.array(array[:, :, int(channel)], np.float32))


def rows_in(parts: list[Part], settings: SeriesSettings, name: str, most_nodes: int | None = None) -> Rows:
    parts = [_with_header(part) for part in parts]
    if not _is_long(parts[0].header):
        refuse_too_large(len(parts[0].cells), len(parts[0].header) - 1, name, most_nodes)
    time_name = _time_name(parts[0])
    if time_name is None:
        return _without_times(parts, name)
    table = Table(parts, name)
    column, others = table.column(time_name), [other for other in table.columns if other not in (time_name, INDEX)]
    if is_clock_only(column):
        date_name = table.require("date", "day", way_out="Its times of day need a date.")
        column, others = on_dates(column, table.column(date_name)), [other for other in others if other != date_name]
    if node_name := table.find(*NODE_NAMES):
        rows = Rows.long(table, column, node_name, value_name(table, [o for o in others if o != node_name], settings))
    else:
        rows = Rows(name, others, grids.numbers_of(table, others), column)
    if not rows.values.size:
        raise InputError(f"{name} holds no readings. Give a row for each time and a column for each node.")
    return rows


def _with_header(part: Part) -> Part:
    """Node ids are often numbers, but then they are whole and all different. Any other row of numbers is readings."""
    dated = bool(part.header and re.search(DATE, part.header[0]))
    cells = [cell for cell in part.header[dated:] if cell != INDEX]
    could_be_ids = not dated and all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)
    if not part.form.startswith("text") or could_be_ids or not all(map(READING.fullmatch, cells)):
        return part
    if "header on row" in part.form:
        raise InputError(f"{part.name} has no header, and its first rows are mostly empty. Add a row of node ids.")
    part = grids.with_header_as_row(part)
    names = ["time", *part.header[:-1]] if dated else part.header
    return replace(part, cells=part.cells.rename_columns(names), header=names)


def _time_name(part: Part) -> str | None:
    """A column with one of the usual names, else a first column or saved index that holds dates."""
    keys = {name_key(column): column.strip() for column in part.header}
    if named := [keys[name_key(name)] for name in TIME_NAMES if name_key(name) in keys]:
        return named[0]
    for column, values in zip(part.header, part.cells.columns, strict=True):
        if column in (INDEX, part.header[0]):
            sample = Column(column, values.drop_null()[:20], str).text()
            if len(sample) and matches(sample, DATE).all():
                return column.strip()
    return None


def _without_times(parts: list[Part], name: str) -> Rows:
    if len(parts) > 1:
        raise InputError(f"{name} is several files with no times to put them in order. Join them, or add times.")
    table = grids.with_every_row(parts[0])
    if table.find(*NODE_NAMES):
        raise table.lacks("column 'time'", "Add it, or rename the column that holds it.")
    if INDEX in table.columns:
        jumps = np.diff(table.numbers(INDEX))
        if (skips := np.isfinite(jumps) & ((jumps != jumps[:1]) | (jumps <= 0))).any():
            table.column(INDEX).refuse(np.append(False, skips), "does not follow the row before. Add a time column.")
    nodes = [column for column in table.columns if column not in (INDEX, ROW)]
    values = grids.numbers_of(table, nodes)
    # Spreadsheets leave empty rows at the foot.
    steps = np.flatnonzero(np.isfinite(values).any(axis=1)).max(initial=-1) + 1
    return Rows(name, nodes, values[:steps])


def value_name(table: Table, others: list[str], settings: SeriesSettings, usual: str = "value") -> str:
    """The column of a long table that holds the readings."""
    if len(others) == 1 and not settings.channel:
        return others[0]
    return table.require(settings.channel or usual, way_out="Name the one to use with --set channel=COLUMN.")


def _on_grid(
    rows: Rows, column: Column, settings: SeriesSettings, most_nodes: int | None
) -> tuple[pd.Index, np.ndarray]:
    times, ids, values = times_of(column, settings), rows.ids, rows.values
    index, position = place_times(column, times, settings, own_zone(column), rows.name)
    refuse_too_large(len(index), len(ids), rows.name, most_nodes)
    width = values.shape[1]
    cell = position * (len(ids) // width) + rows.node
    first = np.unique(cell, return_index=True)[1]
    grid = np.full((len(index) * len(ids) // width, width), np.nan, np.float32)
    grid[cell[first]] = values[first]
    if len(first) < len(cell):
        differs = ~np.isclose(grid[cell], values, equal_nan=True).all(axis=1) & ~shown_twice(times, settings)
        if differs.any():
            column.refuse(differs, CONFLICT)
    return index, grid.reshape(len(index), len(ids))


def _with_clock(column: Column) -> Column:
    """A daily series has dates alone, which stand for midnight."""
    if pa.types.is_timestamp(column.values.type):
        return column
    dated = pc.replace_substring_regex(column.text(), r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3")
    return replace(column, values=pc.replace_substring_regex(dated, r"^(\d+[-/.]\w+[-/.]\d+)$", r"\1 00:00"))


def own_zone(column: Column) -> tzinfo | str:
    """The zone that times carry, or the offset that the first is written with; else UTC."""
    if pa.types.is_timestamp(column.values.type):
        return column.values.type.tz or UTC
    offset = re.search(r":\d\d(?:\.\d+)? ?([-+]\d\d):?(\d\d)?$", str(column.values[0].as_py()))
    return f"{offset[1]}:{offset[2] or '00'}" if offset else UTC
