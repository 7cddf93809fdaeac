"""Finding a city's files in the folders that LibCity, HOSER and BIGCity use."""

import logging
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.parquet as pq

from ace.core.delimited import find_layout
from ace.core.errors import InputError
from ace.core.sources import PARQUET_SUFFIXES, TEXT_SUFFIXES, UNREAD_SUFFIXES, Source, layer_address
from ace.core.tables import name_key
from ace.roads.reading.network import LAYER_SUFFIXES, LINE_NAMES, lacks_shx
from ace.roads.reading.visits import PATH_NAMES, ROAD_NAMES, TIME_LIST_NAMES, TIME_NAMES, TRIP_NAMES, part_in_name
from ace.series.grids import Grid

log = logging.getLogger(__name__)

# The columns that make a table one of trips, with a trip to a row or a visit to a row.
TRIP_LAYOUTS = ((PATH_NAMES, TIME_LIST_NAMES), (TRIP_NAMES, ROAD_NAMES, TIME_NAMES))


@dataclass(frozen=True, eq=False)
class CityFiles:
    roads: Source | None
    links: Source | None
    features: Source | None
    trips: Source | None
    states: Grid | None


def find_files(folder: Path, trips: Source | None = None, states: Grid | None = None) -> CityFiles:
    """The files of the city in a folder, or beside a road file. `trips` and `states` are the user's own choices."""
    given = Path(folder).expanduser()
    folder, headers = given if given.is_dir() else given.parent, {path: _header(path) for path in _files(given)}
    roads, links = _network(given, headers, None)
    features = _only([path for path in headers if _holds_features(path, headers[path])], "road features", "Keep one.")
    trip_files = [path for path in headers if _holds_trips(headers[path])]
    dyna_files = [path for path in _ending(headers, ".dyna") if path not in trip_files]
    trips = _trips(trip_files) if trips is None else _located(trips, folder)
    states = (
        _only(dyna_files, "traffic states", "Choose one with --states.") if states is None else _located(states, folder)
    )
    if trips is None:
        used = [roads, features, *dyna_files, Path(states) if isinstance(states, str | os.PathLike) else None]
        for path in (path for path in headers if path not in used):
            if reason := _why_not_trips(path, headers[path]):
                log.warning("%s is not taken for trips: %s.", path.name, reason)
    return CityFiles(roads, links, features, trips, states)


def find_network(given: Path, links: Source | None = None) -> tuple[Path | None, Source | None]:
    """The roads and links that `find_files` would give, whatever else is there. `links` is the user's own choice."""
    return _network(given, {path: _header(path) if given.is_dir() else set() for path in _files(given)}, links)


def _files(given: Path) -> list[Path]:
    if not given.exists():
        raise InputError(f"The city folder or road file {given} does not exist. Check the path.")
    folder = given if given.is_dir() else given.parent
    # Only these subfolders are searched, so that the results of an earlier run are never taken for inputs.
    inner = [path for path in _visible(folder) if path.is_dir() and "roadmap" in path.name.lower()]
    folders = [folder, *(path for path in inner if not (path / "metrics.json").exists())]
    return [path for inside in folders for path in _visible(inside) if path.is_file()]


def _network(given: Path, headers: dict[Path, set[str]], links: Source | None) -> tuple[Path | None, Source | None]:
    roads = None if given.suffix.lower() == ".rel" else given
    if given.is_dir():
        others = [
            path for path, header in headers.items() if not (_holds_trips(header) or _holds_features(path, header))
        ]
        candidates = _ending(headers, ".geo") or [path for path in others if _holds_lines(path, headers[path])]
        # A shapefile that cannot be opened is better named by its reader than passed over.
        roads = _only(
            candidates or list(filter(lacks_shx, others)), "roads", "Give the one to use in place of the folder."
        )
    if links is None:
        listed, named = _ending(headers, ".rel"), roads or given
        own = [path for path in listed if (path.parent, path.stem) == (named.parent, named.stem)]
        unclaimed = [path for path in listed if path.with_suffix(".geo") not in headers]
        links = _only(own or unclaimed, "links", "Keep one, or give it the name of the road file.")
    if roads is None and links is None:
        raise InputError(
            f"The folder {given} holds no roads. Add a .geo file, a layer of lines or a .rel file. "
            "For a table of sensors and its graph, give --states SERIES --graph ADJ in place of the folder."
        )
    return roads, links


def _ending(paths: Iterable[Path], suffix: str) -> list[Path]:
    return [path for path in paths if path.suffix.lower() == suffix]


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_", "~$")))


def _located(choice: Any, folder: Path) -> Any:
    """A name or pattern that fits nothing in the working directory is looked for in the city's folder."""
    if not isinstance(choice, str | os.PathLike) or (path := Path(choice).expanduser()).is_absolute() or path.exists():
        return choice
    is_inside = (folder / path).exists() or (len(path.parts) == 1 and not any(Path().glob(path.name)))
    return folder / path if is_inside else choice


def _only(paths: list[Path], what: str, way_out: str) -> Path | None:
    if len(paths) > 1:
        names = ", ".join(path.name for path in paths[:20]) + ", ..." * (len(paths) > 20)
        raise InputError(f"The folder {paths[0].parent} has several files that could be the {what}: {names}. {way_out}")
    return paths[0] if paths else None


def _trips(paths: list[Path]) -> Path | None:
    """The one trip file, or a pattern for files that are the parts of one split."""
    parts = [part_in_name(path.name) for path in paths]
    if len(set(parts)) == len(parts) > 1 and -1 not in parts and len({path.parent for path in paths}) == 1:
        return paths[0].parent / f"{{{','.join(path.name for path in paths)}}}"
    return _only(paths, "trips", "Choose one with --trips.")


def _header(path: Path) -> set[str]:
    try:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            return set(map(name_key, pq.read_schema(path).names))
        if path.suffix.lower() in TEXT_SUFFIXES | {".dyna"}:
            return set(map(name_key, find_layout(path, f"The file {path}").header))
    except (InputError, OSError, pa.ArrowException) as error:
        log.warning("%s is passed over. %s", path.name, error)
    return set()


def _lacking(header: set[str], *needs: tuple[str, ...]) -> list[str]:
    return [names[0] for names in needs if header.isdisjoint(map(name_key, names))]


def _holds_trips(header: set[str]) -> bool:
    # The answers of `ace roads predict` have a column called recovered.
    return "recovered" not in header and not all(_lacking(header, *layout) for layout in TRIP_LAYOUTS)


def _why_not_trips(path: Path, header: set[str]) -> str | None:
    """What is wrong with a file that looks like trips by its name, its kind or all but one of its columns."""
    if path.suffix.lower() in UNREAD_SUFFIXES:
        return f"ACE does not read {path.suffix} files. Save it as 'CSV UTF-8' or Parquet"
    lists, visits = (_lacking(header, *layout) for layout in TRIP_LAYOUTS)
    lacking = lists if len(lists) == 1 else visits
    if lacking and header and (len(lacking) == 1 or re.search("trip|traj", path.name, re.IGNORECASE)):
        return f"it has no column named {' or '.join(lacking)}. Rename the column that holds each, or add it"
    return None


def _holds_features(path: Path, header: set[str]) -> bool:
    return bool(header) and "roadfeatures" in name_key(path.name)


def _holds_lines(path: Path, header: set[str]) -> bool:
    if path.suffix.lower() not in LAYER_SUFFIXES:
        return not _lacking(header, LINE_NAMES)
    import pyogrio

    try:
        return any("Line" in kind or kind == "Unknown" for _, kind in pyogrio.list_layers(layer_address(path)) if kind)
    except (pyogrio.errors.DataSourceError, BadZipFile):
        return False
