"""Tables and arrays whose columns are nodes. Unlike other tables, they may lack a header or name their index ''."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ace.core.errors import InputError
from ace.core.sources import Part, RowLimit, Source, read_parts, source_name
from ace.core.tables import Table

Grid: TypeAlias = Source | np.ndarray

INDEX, ROW = "(index)", "(row)"
SAVED_INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__", "index")


def suffix_of(source: Grid) -> str:
    return "" if isinstance(source, pd.DataFrame | np.ndarray) else Path(source).suffix.lower()


def is_array(source: Grid) -> bool:
    return isinstance(source, np.ndarray) or suffix_of(source) in (".npy", ".npz")


def name_of(source: Grid, what: str) -> str:
    return f"The {what} (an array)" if isinstance(source, np.ndarray) else source_name(source, what)


def positions(count: int) -> list[str]:
    """The ids of nodes that have none."""
    return [str(position) for position in range(count)]


def read_array(source: Grid, what: str) -> np.ndarray:
    """An array, a `.npy` file, or from a `.npz` file its only array or the one named `data`."""
    name = name_of(source, what)
    if not isinstance(source, np.ndarray):
        if not (path := Path(source).expanduser()).is_file():
            raise InputError(f"{name} does not exist. Check the path.")
        try:
            source = np.load(path, mmap_mode="r")
            if isinstance(source, np.lib.npyio.NpzFile):
                with source as arrays:
                    source = arrays[arrays.files[0] if len(arrays.files) == 1 else "data"]
        except KeyError:
            raise InputError(f"{name} has no array named 'data'. Save the one to use under that name.") from None
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{name} is damaged, or holds Python objects. Save it again as plain numbers.") from None
    if not isinstance(source, np.ndarray) or source.dtype.kind not in "biuf":
        raise InputError(f"{name} does not hold numbers. Save it again as plain numbers.")
    return source


def read_with_index(source: Source, what: str, most_rows: RowLimit | None = None) -> list[Part]:
    """Each file's cells, with a saved index as the column INDEX, and without other nameless, empty columns."""
    if isinstance(source, pd.DataFrame) and source.index.nlevels == 1 and not isinstance(source.index, pd.RangeIndex):
        named = source.index.name and source.index.name not in source.columns
        source = source.rename_axis(source.index.name if named else INDEX).reset_index()
    return [_with_index(part) for part in read_parts(source, what, lambda name: True, most_rows)]


def _with_index(part: Part) -> Part:
    cells = part.cells
    while cells.num_columns > 1 and not cells.column_names[-1] and cells.columns[-1].null_count == len(cells):
        cells = cells.remove_column(cells.num_columns - 1)
    names = cells.column_names
    at = names.index("__index_level_0__") if "__index_level_0__" in names else 0
    if names and names[at] in SAVED_INDEX_NAMES:
        names[at] = INDEX
    return replace(part, cells=cells.rename_columns(names), header=names)


def with_header_as_row(part: Part) -> Part:
    """For a text file with no header: the row that was taken for one goes back, and columns are numbered."""
    names = positions(part.cells.num_columns)
    first = pa.table([pa.array([None if cell == INDEX else cell], pa.string()) for cell in part.header], names)
    cells = part.cells.rename_columns(names)
    return replace(part, cells=pa.concat_tables([first.cast(cells.schema), cells]), header=names)


def with_every_row(part: Part) -> Table:
    """Where a row is known by its position, none may be dropped as blank or as a repeat of the header."""
    return Table([replace(part, cells=part.cells.add_column(0, ROW, [np.arange(len(part.cells))]))], part.name)


def numbers_of(table: Table, columns: list[str]) -> np.ndarray:
    """(rows, columns) float32, NaN where blank."""
    values = np.empty((len(table), len(columns)), np.float32, order="F")
    for index, column in enumerate(columns):
        values[:, index] = table.numbers(column)
    return values
