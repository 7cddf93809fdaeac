"""Delimited text files: finding the table in them, and reading every cell as text."""

import csv
import glob
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from ace.core.errors import InputError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
MAX_LINE_BYTES = 2_000_000
SAMPLE_ROWS = 200
MAX_ROWS_ABOVE_HEADER = 30
LOOKS_LIKE_A_VALUE = re.compile(r"[-+]?\d[\d\s.,:/+TZeE-]*")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_row: int  # counting from 0, blank rows included
    width: int


def connect() -> duckdb.DuckDBPyConnection:
    """A connection that neither downloads extensions nor spills personal data into the working directory."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    connection.execute("SET enable_progress_bar = false")
    return connection


def find_layout(path: Path, name: str) -> Layout:
    """The separator is the one that cuts most rows into the same number of cells."""
    text = _first_lines(path, name)
    # The csv module refuses long cells, such as a polygon, that add nothing to the layout.
    text = re.sub(r'"[^"]*"', lambda cell: cell[0] if len(cell[0]) < 10_000 else '"0"', text)
    try:
        samples = {separator: _rows(text, separator) for separator in SEPARATORS}
    except csv.Error:
        raise InputError(f"{name} has a quotation mark that is never closed, or is not a table.") from None
    separator = max(samples, key=lambda separator: _regularity(samples[separator]))
    rows = samples[separator]
    if not any(map(any, rows)):
        raise InputError(f"{name} is empty. Export it again.")
    header_row = _header_row(rows)
    return Layout(separator, rows[header_row], header_row, len(rows[header_row]))


def _first_lines(path: Path, name: str) -> str:
    with pa.input_stream(path, compression=COMPRESSIONS.get(path.suffix.lower())) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig")
        try:
            lines = list(islice(iter(lambda: text.readline(MAX_LINE_BYTES), ""), SAMPLE_ROWS))
        except UnicodeDecodeError:
            raise _not_utf8(name) from None
    if any(len(line) >= MAX_LINE_BYTES for line in lines):
        raise _line_too_long(name)
    return "".join(lines)


def _rows(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    widths = Counter(len(row) for row in rows if len(row) > 1 and any(row))
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _header_row(rows: list[list[str]]) -> int:
    """The first row of words about as full as the data: titles and notes are sparser, or hold dates and numbers."""
    # A saved index leaves the first name blank.
    filled = {number: 1 + sum(map(bool, row[1:])) for number, row in enumerate(rows) if any(row)}
    usual = median_high(filled.values())
    full = [number for number, count in filled.items() if 2 * count > usual]
    words = [n for n in full if n <= MAX_ROWS_ABOVE_HEADER and not any(map(LOOKS_LIKE_A_VALUE.fullmatch, rows[n]))]
    if not words:
        return full[0]
    header = words[0]
    for number in full[full.index(header) + 1 :]:
        if number not in words:
            break
        if filled[number] > filled[header] or (not any(rows[number - 1]) and filled[number] == filled[header]):
            header = number
    return header


def read_delimited(
    path: Path, name: str, keep: Callable[[str], bool], connection: duckdb.DuckDBPyConnection
) -> tuple[pa.Table, Layout]:
    """The columns that `keep` accepts, as text."""
    layout = find_layout(path, name)
    kept = [index for index, column in enumerate(layout.header) if keep(column)]
    # Short rows are padded and line ends may be mixed. The same leniency would drop extra cells unseen, so one more
    # column than the header names is read, to catch them.
    query = f"""
        SELECT {"".join(f"c{index}, " for index in kept)} c{layout.width} AS extra
        FROM read_csv($path, auto_detect = false, header = false, columns = $columns, skip = $skip, delim = $separator,
            quote = '"', escape = '"', compression = $compression, max_line_size = {MAX_LINE_BYTES},
            null_padding = true, strict_mode = false, parallel = false, hive_partitioning = false)
    """
    parameters = {
        "path": glob.escape(str(path.resolve())),
        "columns": {f"c{index}": "VARCHAR" for index in range(layout.width + 1)},
        "skip": layout.header_row + 1,
        "separator": layout.separator,
        "compression": COMPRESSIONS.get(path.suffix.lower(), "none"),
    }
    try:
        cells = connection.sql(query, params=parameters).to_arrow_table()
    except duckdb.Error as error:
        if "unicode" in str(error).lower():
            raise _not_utf8(name) from None
        if "line size" in str(error).lower():
            raise _line_too_long(name) from None
        raise InputError(f"{name} cannot be read: {str(error).splitlines()[0]}. Export it again.") from None
    row = pc.index(pc.not_equal(pc.utf8_trim_whitespace(cells["extra"]), ""), True).as_py()
    if row >= 0:
        raise InputError(
            f"{name}, data row {row + 1:,}: there are more cells than the {layout.width} that the header names "
            f"(the first extra one is {cells['extra'][row].as_py()[:60]!r}). "
            f"Put quotation marks around cells that hold {SEPARATORS[layout.separator]}."
        )
    return cells.drop_columns("extra").rename_columns([layout.header[index] for index in kept]), layout


def _not_utf8(name: str) -> InputError:
    return InputError(f"{name} is not UTF-8 text. Save it again as 'CSV UTF-8'.")


def _line_too_long(name: str) -> InputError:
    return InputError(
        f"{name} has a line of more than {MAX_LINE_BYTES:,} bytes, which is the limit. "
        "Check that it has one record a line, and that every quotation mark is closed."
    )
