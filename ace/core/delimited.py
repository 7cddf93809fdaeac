"""Delimited text files: finding the table in them, and reading every cell as text."""

import csv
import glob
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from statistics import median_high

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from ace.core.columns import MISSING
from ace.core.errors import InputError
from ace.core.scratch import gather

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
MAX_LINE_BYTES = 2_000_000
SAMPLE_ROWS = 200
ROWS_PER_BATCH, CELLS_PER_BATCH = 250_000, 10_000_000
MAX_ROWS_ABOVE_HEADER = 30
LOOKS_LIKE_A_VALUE = re.compile(r"[-+]?\d[\d\s.,:/+TZeE-]*")

CheckRows = Callable[[list[str], int], None]  # given the header and the rows so far; raises if they are too many


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_row: int  # counting from 0, blank rows included
    first_data_row: int


@contextmanager
def connect() -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that neither downloads extensions nor spills personal data into the working directory."""
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as connection:
        with suppress(duckdb.InvalidInputException):  # in a notebook without ipywidgets, where the bar is off already
            connection.execute("SET enable_progress_bar = false")
        try:
            yield connection
        except RuntimeError as error:
            if "Query interrupted" in str(error):  # how DuckDB reports Ctrl-C
                raise KeyboardInterrupt from None
            raise


def find_layout(path: Path, name: str) -> Layout:
    """The separator is the one that cuts most rows into the same number of cells."""
    text = _first_lines(path, name)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    try:
        samples = {separator: _rows(text, separator) for separator in SEPARATORS}
    except csv.Error:
        raise InputError(f"{name} has a quotation mark that is never closed, or is not a table.") from None
    # Commas lose a tie, as they also occur inside names and numbers.
    separator = max(reversed(samples), key=lambda separator: _regular_rows(samples[separator]))
    if not _regular_rows(samples[separator]):
        separator = ","
    rows = samples[separator]
    if not any(map(any, rows)):
        raise InputError(f"{name} is empty. Export it again.")
    header_row = _header_row(rows)
    return Layout(separator, rows[header_row], header_row, header_row + 1 + _has_subheader(rows[header_row + 1 :]))


def _first_lines(path: Path, name: str) -> str:
    with pa.input_stream(path, compression=COMPRESSIONS.get(path.suffix.lower())) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        try:
            lines = list(islice(iter(lambda: text.readline(MAX_LINE_BYTES), ""), SAMPLE_ROWS))
        except UnicodeDecodeError:
            raise _not_utf8(name) from None
    if any(len(line) >= MAX_LINE_BYTES for line in lines):
        raise _line_too_long(name)
    # Rows must be counted as DuckDB skips them, and it takes the doubled line ends of Windows scripts as one.
    return re.sub(r"\r*\n|\r", "\n", "".join(lines))


def _rows(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _regular_rows(rows: list[list[str]]) -> int:
    return max(Counter(len(row) for row in rows if len(row) > 1 and any(row)).values(), default=0)


def _is_words(row: list[str]) -> bool:
    return not any(LOOKS_LIKE_A_VALUE.fullmatch(cell) or re.match(MISSING, cell) for cell in row)


def _header_row(rows: list[list[str]]) -> int:
    """The first row of words as full as the data: titles and notes are sparser, or hold dates and numbers."""
    # A saved index leaves the first name blank.
    filled = {number: 1 + sum(map(bool, row[1:])) for number, row in enumerate(rows) if any(row)}
    usual = median_high(filled.values())
    full = [number for number, count in filled.items() if 2 * count > usual]
    first = next((n for n in full if filled[n] >= usual and _is_words(rows[n])), None)
    if first is None or first > MAX_ROWS_ABOVE_HEADER:
        return full[0]
    words = list(takewhile(lambda number: _is_words(rows[number]), full[full.index(first) :]))
    # Notes can be as wide as a narrow table. A blank row parts them from a header that has values under it.
    last = words[-1]
    if last != full[-1] and last <= MAX_ROWS_ABOVE_HEADER and last > first and not any(rows[last - 1]):
        return last
    return max((number for number in words if number <= MAX_ROWS_ABOVE_HEADER), key=filled.__getitem__)


def _has_subheader(rows: list[list[str]]) -> bool:
    """Whether the first row under the header is a rule, or describes columns of numbers, as in US census tables."""
    if len(rows) < 2:
        return False
    first, *rest = rows
    if not any(cell.strip("-=") for cell in first):
        return any(first)
    numbers = Counter(index for row in rest for index, cell in enumerate(row) if LOOKS_LIKE_A_VALUE.fullmatch(cell))
    described = [cell for i, cell in enumerate(first) if cell and numbers[i] > max(len(rest) / 2, 1)]
    return _is_words(first) and len(described) > 1


def read_delimited(
    path: Path, name: str, keep: Callable[[str], bool], check: CheckRows, connection: duckdb.DuckDBPyConnection
) -> tuple[pa.Table, Layout]:
    """The columns that `keep` accepts, as text."""
    layout = find_layout(path, name)
    width = len(layout.header)
    kept = [index for index, column in enumerate(layout.header) if keep(column)]
    # Short rows are padded and line ends may be mixed. The same leniency would drop extra cells unseen, and let an
    # open quotation mark swallow the rows after it, so the query looks for both.
    whole_row = rf"\n([^\n]*[{layout.separator}]){{{min(width - 1, 100)}}}[^\n]*\n"
    swallowed = " OR ".join(
        f"CASE WHEN contains(c{index}, chr(10)) THEN regexp_matches(c{index}, '{whole_row}') END"
        for index in range(width)
    )
    query = f"""
        SELECT {"".join(f"c{index}, " for index in kept)} trim(c{width}) != '' AS extra, {swallowed} AS swallowed
        FROM read_csv(getvariable('path'), auto_detect = false, header = false, skip = {layout.first_data_row},
            columns = { {f"c{index}": "VARCHAR" for index in range(width + 1)} }, delim = '{layout.separator}',
            quote = '"', escape = '"', compression = '{COMPRESSIONS.get(path.suffix.lower(), "none")}',
            max_line_size = {MAX_LINE_BYTES}, null_padding = true, strict_mode = false,
            parallel = getvariable('parallel'), hive_partitioning = false)
    """
    try:
        cells = _run(query, path, partial(check, layout.header), connection)
    except (duckdb.Error, OSError) as error:
        if "unicode" in str(error).lower():
            raise _not_utf8(name) from None
        if "line size" in str(error).lower():
            raise _line_too_long(name) from None
        raise InputError(f"{name} cannot be read: {str(error).splitlines()[0]}. Export it again.") from None
    faults = {
        "swallowed": "a quotation mark is never closed, so the rows after it read as one cell. Close or remove it.",
        "extra": f"there are more cells than the {width} that the header names. "
        f"Put quotation marks around cells that hold {SEPARATORS[layout.separator]}.",
    }
    for fault, problem in faults.items():
        if (row := pc.index(cells[fault], True).as_py()) >= 0:
            raise InputError(f"{name}, data row {row + 1:,}: {problem}")
    return cells.drop_columns(list(faults)).rename_columns([layout.header[index] for index in kept]), layout


def _run(query: str, path: Path, check: Callable[[int], None], connection: duckdb.DuckDBPyConnection) -> pa.Table:
    """Only DuckDB's parallel reader lets go of what it has read, but only the other takes line breaks in cells."""
    # A query with parameters of its own is not streamed, and would hold the result twice.
    connection.execute("SET VARIABLE path = ?", [glob.escape(str(path.resolve()))])

    def checked(batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
        rows = 0
        for batch in batches:
            check(rows := rows + len(batch))
            yield batch

    def read(parallel: bool) -> pa.Table:
        connection.execute("SET VARIABLE parallel = ?", [parallel])
        result = connection.sql(query)
        batches = result.to_arrow_reader(min(ROWS_PER_BATCH, CELLS_PER_BATCH // len(result.columns)))
        return gather(checked(batches), batches.schema)

    try:
        return read(parallel=True)
    except (duckdb.Error, OSError):
        return read(parallel=False)


def _not_utf8(name: str) -> InputError:
    return InputError(f"{name} is not UTF-8 text. Save it again as 'CSV UTF-8'.")


def _line_too_long(name: str) -> InputError:
    return InputError(
        f"{name} has a line of more than {MAX_LINE_BYTES:,} bytes, which is the limit. "
        "Check that it has one record a line, and that every quotation mark is closed."
    )
