"""The one reader of users' tables: stays, POIs, census, weights and truth."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property, reduce
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ace.core.columns import NUMBER, Column, as_text, is_text, matches, tidy
from ace.core.errors import InputError
from ace.core.points import GEOMETRY_NAMES, LATITUDE_NAMES, LONGITUDE_NAMES, X_NAMES, Y_NAMES, read_points
from ace.core.scratch import one_by_one
from ace.core.sources import Part, Source, read_parts, source_files, source_name

__all__ = ["PERSON_NAMES", "Source", "Table", "name_key", "read_table", "source_files"]

PERSON_NAMES = ("user_id", "uid", "person_id", "user", "person", "device_id", "agent_id", "traj_id", "trajectory_id")
TOTALS_ROW = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
FOOTNOTE = re.compile(r"[^\w+-]|\S+\s")
MAX_FOOTER_ROWS = 30
SAMPLE_ROWS = 1000


def name_key(name: str) -> str:
    """Column names match whatever their case, spaces and punctuation.

    >>> name_key("Start Time") == name_key("start_time")
    True
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold() or name


class Table:
    """Cells as the files hold them. Nothing has a type until a reader asks for one, so nothing is guessed."""

    def __init__(self, parts: list[Part], name: str) -> None:
        self.name = name
        self.header = parts[0].header
        self.form = parts[0].form
        self.crs = parts[0].crs
        self.n_files = len(parts)
        self._part_names = [part.name for part in parts]
        cells = [_without_filler(part.cells) for part in parts]
        self._part_ends = list(accumulate(map(len, cells)))
        self._cells = _stack(cells, parts)

    def __len__(self) -> int:
        return self._part_ends[-1]

    @property
    def columns(self) -> list[str]:
        return self._cells.column_names

    @property
    def rows_by_file(self) -> dict[str, int]:
        """Each file, as messages name it, with its number of rows."""
        return dict(zip(self._part_names, np.diff([0, *self._part_ends]).tolist(), strict=True))

    def find(self, *aliases: str) -> str | None:
        """The column that has the first of these names, in any letter case."""
        for alias in aliases:
            if alias in self.columns:
                return alias
            found = [column for column in self.columns if name_key(column) == name_key(alias)]
            if len(found) > 1:
                raise InputError(f"{self.name} has the columns {found}, any of which could be {alias!r}. Keep one.")
            if found:
                return found[0]
        return None

    def require(self, *aliases: str, way_out: str = "") -> str:
        """As `find`, but the column must be there."""
        found = self.find(*aliases)
        if found is None:
            raise self.lacks(f"column {aliases[0]!r}", way_out or "Add it, or rename the column that holds it.")
        return found

    def lacks(self, thing: str, way_out: str) -> InputError:
        shown = ", ".join(repr(column[:40]) for column in self.header[:30]) + ", ..." * (len(self.header) > 30)
        return InputError(f"{self.name} has no {thing}; its columns are {shown}. {way_out}")

    def where(self, row: int) -> str:
        """A row's file and its number there, not counting the header or blank rows."""
        part = bisect_right(self._part_ends, row)
        return f"{self._part_names[part]}, data row {row + 1 - (self._part_ends[part - 1] if part else 0):,}"

    def column(self, name: str) -> Column:
        name = self.require(name)
        if self.columns.count(name) > 1:
            raise InputError(f"{self.name} has more than one column named {name!r}. Rename or remove the others.")
        return Column(name, self._cells[name], self.where)

    def text(self, column: str) -> np.ndarray:
        """Strings exactly as written but for padding, so that `007` and `NA` survive; None where blank."""
        codes, names = self.column(column).ids()
        return np.append(names, np.array([None]))[codes]

    def labels(self, column: str) -> np.ndarray:
        """As `text`, for categories: `Food` and `food` become the commoner of the two."""
        codes, names = self.column(column).labels()
        return np.append(names, np.array([None]))[codes]

    def numbers(self, column: str) -> np.ndarray:
        """float64, NaN where blank. Decimal commas, thousands separators and percentages are understood."""
        return self.column(column).numbers(lambda: self.decimal_mark)

    def point_columns(self) -> tuple[str, ...]:
        """Longitude and latitude, else a geometry, else x and y."""
        for aliases in ((LONGITUDE_NAMES, LATITUDE_NAMES), (GEOMETRY_NAMES,), (X_NAMES, Y_NAMES)):
            found = tuple(filter(None, (self.find(*names) for names in aliases)))
            if len(found) == len(aliases):
                return found
        return ()

    def points(self, crs: str | None = None, setting: str = "input_crs") -> tuple[np.ndarray, np.ndarray]:
        """Longitude and latitude; NaN where blank, off the globe or at 0, 0.

        `crs` is that of projected points in a file that states none, and `setting` is where the user gives it.
        """
        columns = self.point_columns()
        if not columns:
            raise self.lacks("coordinates", "Name them longitude and latitude, or give a geometry column.")
        longitude, latitude, at_zero = read_points([self.column(name) for name in columns], self.crs, crs, setting)
        return np.where(at_zero, np.nan, longitude), np.where(at_zero, np.nan, latitude)

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark of the columns that read only one way; else the point, unless the file hints at decimal commas."""
        sample = [values.drop_null() for values in filter(is_text, self._cells.slice(0, SAMPLE_ROWS).columns)]
        fitting = [[mark for mark, pattern in NUMBER.items() if matches(values, pattern).all()] for values in sample]
        marks = {fits[0] for fits in fitting if len(fits) == 1}
        if len(marks) == 1:
            return marks.pop()
        has_commas = any(fits and matches(values, ",").any() for values, fits in zip(sample, fitting, strict=True))
        return None if "semicolons" in self.form or (has_commas and "commas" not in self.form) else "."


def read_table(source: Source, what: str, only: Iterable[str] | None = None) -> Table:
    """Read a file, a folder or pattern of files, or a DataFrame.

    `what` names it in messages, as in "POI file". `only` saves memory by leaving out columns with other names.
    """
    wanted = None if only is None else set(map(name_key, only))
    parts = list(read_parts(source, what, lambda name: bool(name) if wanted is None else name_key(name) in wanted))
    table = Table(parts, source_name(source, what))
    if table.columns and not len(table):
        raise InputError(f"{table.name} has a header but no rows. Export it again.")
    return table


def _without_filler(cells: pa.Table) -> pa.Table:
    """Tidy cells, without blank rows, repeats of the header, or notes and totals at the foot."""
    cells = pa.table([tidy(values) for values in cells.columns], names=[name.strip() for name in cells.column_names])
    if cells.num_columns and all(values.null_count for values in cells.columns):
        cells = _without(cells, [values.is_null() for values in cells.columns])
    if cells.num_columns > 1 and all(map(is_text, cells.columns)):
        cells = _without(cells, list(map(pc.equal, one_by_one(cells.columns), cells.column_names)))
    if len(cells) < 2 or not is_text(first := cells.columns[0]):
        return cells
    rows = len(cells)
    while rows > max(1, len(cells) - MAX_FOOTER_ROWS) and _is_footnote([values[rows - 1] for values in cells.columns]):
        rows -= 1
    last = first[rows - 1].as_py() or ""
    if rows > 1 and TOTALS_ROW.fullmatch(last) and pc.index(first, last).as_py() == rows - 1:
        rows -= 1
    return cells.slice(0, rows)


def _without(cells: pa.Table, conditions: list[pa.ChunkedArray]) -> pa.Table:
    """Drop the rows that meet every condition. Only the batches that have one are copied."""
    kept = ~reduce(pc.and_, conditions).fill_null(False).to_numpy(zero_copy_only=False)
    batches = cells.to_batches()
    flags = np.split(kept, np.cumsum([len(batch) for batch in batches], dtype=int))
    filtered = (batch if keep.all() else batch.filter(keep) for batch, keep in zip(batches, flags, strict=False))
    return pa.Table.from_batches(filtered, cells.schema)


def _is_footnote(row: list[pa.Scalar]) -> bool:
    first, *others = row
    return bool(others and not any(cell.is_valid for cell in others) and FOOTNOTE.match(first.as_py() or ""))


def _stack(cells: list[pa.Table], parts: list[Part]) -> pa.Table:
    """One table from several, whose columns may differ in order, letter case and type."""
    if len(cells) == 1:
        return cells[0]
    keyed = [dict(zip(map(name_key, table.column_names), table.columns, strict=True)) for table in cells]
    for part, columns in zip(parts, keyed, strict=True):
        if columns.keys() != keyed[0].keys() or len(columns) != part.cells.num_columns or part.crs != parts[0].crs:
            raise InputError(
                f"{part.name} has the columns {part.header}, which differ in name or coordinate system from "
                f"{parts[0].header} before it. Give a pattern that matches only files of one kind."
            )
    stacked = []
    for key in keyed[0]:
        pieces = [columns[key] for columns in keyed]
        if len({piece.type for piece in pieces}) > 1:
            if any(pa.types.is_nested(piece.type) for piece in pieces):
                raise InputError(
                    f"{parts[0].name} and the files with it hold {key!r} in different forms. Save all alike."
                )
            pieces = [as_text(piece).cast(pa.string()) for piece in pieces]
        stacked.append(pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pieces[0].type))
    return pa.table(stacked, names=cells[0].column_names)
