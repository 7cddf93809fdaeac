"""From a path, folder, pattern or DataFrame to Arrow tables, one for each file."""

import glob
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ace.core.delimited import COMPRESSIONS, ROWS_PER_BATCH, SEPARATORS, CheckRows, connect, read_delimited
from ace.core.errors import InputError
from ace.core.scratch import gather

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Keep = Callable[[str], bool]
RowLimit = Callable[[list[str]], int]

GEOMETRY = "geometry"
TEXT_SUFFIXES = {".csv", ".tsv", ".tab", *COMPRESSIONS}
PARQUET_SUFFIXES = {".parquet", ".parq", ".pq", ".geoparquet"}
GEO_SUFFIXES = {".gpkg", ".geojson", ".json", ".shp", ".fgb"}
UNREAD_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods", ".pkl", ".jsonl", ".feather", ".dta", ".sav", ".rds"}
ARCHIVE_SUFFIXES = {".zip", ".7z", ".rar", ".bz2", ".xz", ".tar", ".tgz"}


@dataclass(frozen=True)
class Part:
    """The cells of one file."""

    name: str  # for messages
    cells: pa.Table
    header: list[str]  # every column, read or not
    form: str
    crs: str | None = None  # of the geometry column, if the file states one


def source_files(source: Source, what: str = "file") -> list[Path]:
    """The files that a source stands for, sorted; none for a DataFrame."""
    if isinstance(source, pd.DataFrame):
        return []
    path = Path(source).expanduser()
    if path.is_dir():
        visible = (p for p in path.rglob("*") if not any(n.startswith((".", "_")) for n in p.relative_to(path).parts))
        files = [p for p in visible if p.suffix.lower() in TEXT_SUFFIXES | PARQUET_SUFFIXES and p.is_file()]
        if not files:
            raise InputError(f"The folder {path}, given as the {what}, holds no CSV or Parquet file.")
    elif path.exists():
        files = [path]
    elif listed := re.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", str(path)):  # as in {train,test}.csv
        files = [file for one in listed[2].split(",") for file in source_files(listed[1] + one + listed[3], what)]
    else:
        files = [Path(p) for p in glob.glob(str(path), recursive=True) if Path(p).is_file()]  # noqa: PTH207
        if not files:
            raise InputError(f"The {what} {path} does not exist. Check the path.")
    return sorted(files)


def source_name(source: Source, what: str) -> str:
    """How a message about the source begins."""
    return f"The {what} {'(a DataFrame)' if isinstance(source, pd.DataFrame) else source}"


def read_parts(source: Source, what: str, keep: Keep, most_rows: RowLimit | None = None) -> Iterator[Part]:
    """`most_rows(header)` limits the rows of all the files together. Reading stops as soon as it is passed."""
    rows_before = 0
    keys: dict[str, str] = {}

    def check_rows(header: list[str], rows: int) -> None:
        if most_rows and rows_before + rows > (most := most_rows(list(dict.fromkeys([*header, *keys])))):
            raise InputError(
                f"{source_name(source, what)} has too many rows: with these columns the limit is {most:,}. "
                "Use a shorter period or a longer step."
            )

    if isinstance(source, pd.DataFrame):
        part = _from_frame(source, source_name(source, what), keep)
        check_rows(part.header, len(source))
        yield part
        return
    root = Path(source).expanduser()
    with connect() as connection:
        files = source_files(source, what)
        # Spark writes an empty file for a partition with no rows.
        for path in [path for path in files if path.stat().st_size] or files:
            name, folders = source_name(path, what), path.relative_to(root).parent.parts if root.is_dir() else ()
            keys = dict(folder.split("=", 1) for folder in folders if "=" in folder)
            try:
                part = _from_file(path, name, keep, check_rows, connection)
            except (OSError, pa.ArrowException) as error:
                raise InputError(f"{name} cannot be read: {error}") from None
            check_rows(part.header, len(part.cells))  # a map layer cannot be stopped sooner
            rows_before += len(part.cells)
            yield _with_folder_keys(part, keys)


def _from_file(path: Path, name: str, keep: Keep, check: CheckRows, connection: duckdb.DuckDBPyConnection) -> Part:
    suffix = path.suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise InputError(f"{name} is a {suffix} file, which ACE does not read. Save it as 'CSV UTF-8' or Parquet.")
    if suffix in ARCHIVE_SUFFIXES or path.name.lower().endswith(".tar.gz"):
        raise InputError(f"{name} is an archive. Unpack it first; only .gz and .zst files are read as they are.")
    if not path.is_file():
        raise InputError(f"{name} is a pipe or a device, which cannot be read twice. Save it to a file first.")
    if suffix in PARQUET_SUFFIXES:
        return _from_parquet(path, name, keep, check)
    if suffix in GEO_SUFFIXES:
        return read_layer(path, name)
    cells, layout = read_delimited(path, name, keep, check, connection)
    form = f"text separated by {SEPARATORS[layout.separator]}"
    return Part(
        name, cells, layout.header, form + (f", header on row {layout.header_row + 1}" * bool(layout.header_row))
    )


def _from_parquet(path: Path, name: str, keep: Keep, check: CheckRows) -> Part:
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        header = file.schema_arrow.names
        check(header, file.metadata.num_rows)
        geo = json.loads((file.schema_arrow.metadata or {}).get(b"geo", b"{}"))
        crs = geo.get("columns", {}).get(geo.get("primary_column"), {}).get("crs")
        names = {} if GEOMETRY in header else {geo.get("primary_column"): GEOMETRY}
        schema = pa.schema(field for field in file.schema_arrow if keep(field.name) or field.name in names)
        cells = gather(file.iter_batches(ROWS_PER_BATCH, columns=schema.names), schema)
    cells = cells.rename_columns([names.get(column, column) for column in cells.column_names])
    return Part(name, cells, header, "Parquet", json.dumps(crs) if isinstance(crs, dict) else crs)


def read_layer(path: Path, name: str, layer: str | None = None, setting: str = "", fids: bool = False) -> Part:
    """A map layer. `setting` is where the user can name one of several; `fids` adds the format's own feature ids."""
    import pyogrio

    try:
        address = layer_address(path)
        layers = [found for found, geometry in pyogrio.list_layers(address) if geometry]
        if layer not in layers and (layer or len(layers) > 1):
            way_out = f"Set {setting} to the one to use." if setting else "Save the one to use as its own file."
            raise InputError(f"{name} has {'the' if layer else 'several'} layers ({', '.join(layers)}). {way_out}")
        layer = layer or next(iter(layers), None)
        # GDAL's own reading of dates would give times with and without an offset the same zone.
        meta, cells = pyogrio.read_arrow(address, layer=layer, datetime_as_string=True, return_fids=fids)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, BadZipFile):
        raise InputError(f"{name} cannot be read as a map layer. Save it as GeoJSON, GeoPackage or CSV.") from None
    if fids and cells.column_names[0] in cells.column_names[1:]:
        cells = cells.remove_column(0)
    geometry = meta["geometry_name"] or "wkb_geometry"
    cells = cells.rename_columns([GEOMETRY if column == geometry else column for column in cells.column_names])
    return Part(name, cells, cells.column_names, "map layer", meta["crs"])


def layer_address(path: Path) -> str:
    """What GDAL is to open. Downloads often keep their shapefiles in a folder of a zip file, where it does not look."""
    if path.suffix.lower() != ".zip":
        return str(path)
    with ZipFile(path) as archive:
        shapefiles = (name for name in archive.namelist() if name.lower().endswith(".shp") and "__MACOSX" not in name)
        folders = {name.rpartition("/")[0] for name in shapefiles}
    return f"/vsizip/{path}/{folders.pop()}" if len(folders) == 1 else str(path)


def _from_frame(frame: pd.DataFrame, name: str, keep: Keep) -> Part:
    series = [(str(column), values) for column, values in frame.items()]
    series += [(str(n), frame.index.get_level_values(n)) for n in frame.index.names if n and n not in frame.columns]
    names, arrays, crs = [], [], None
    for column, values in series:
        if str(values.dtype) == GEOMETRY and keep(GEOMETRY):
            import shapely

            names.append(column if GEOMETRY in frame.columns else GEOMETRY)
            arrays.append(pa.array(shapely.to_wkb(values.to_numpy()), pa.binary()))
            crs = crs or (values.array.crs and values.array.crs.to_wkt())
        elif keep(column):
            names.append(column)
            arrays.append(_from_series(values))
    return Part(name, pa.table(arrays, names=names), [column for column, _ in series], "DataFrame", crs)


def _from_series(values: pd.Series) -> pa.Array:
    if values.dtype == object and all(isinstance(cell, list | tuple | np.ndarray) for cell in values.dropna()):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, from_pandas=True)
    # Python objects may be of mixed kinds; as text they are read as they would be from a file.
    return pa.array(values.astype("string") if _is_best_as_text(values) else values, from_pandas=True)


def _is_best_as_text(values: pd.Series) -> bool:
    if isinstance(values.dtype, pd.PeriodDtype | pd.SparseDtype):
        return True
    return values.dtype == object and pd.api.types.infer_dtype(values) not in ("bytes", "floating", "timedelta")


def _with_folder_keys(part: Part, keys: dict[str, str]) -> Part:
    """Spark and Arrow move a partitioning column out of the files, into folders named `column=value`."""
    for column, value in keys.items():
        if column not in part.header:
            cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value), pa.string())
            cells = part.cells.append_column(column, pa.repeat(cell, len(part.cells)))
            part = replace(part, cells=cells, header=[*part.header, column])
    return part
