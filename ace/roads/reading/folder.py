"""Finding a city's files in the folders that LibCity, HOSER and BIGCity use."""

import logging
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ace.core.delimited import find_layout
from ace.core.errors import InputError
from ace.core.sources import PARQUET_SUFFIXES, TEXT_SUFFIXES, Source, layer_address
from ace.core.tables import name_key
from ace.roads.reading.network import LAYER_SUFFIXES, LINE_NAMES
from ace.roads.reading.visits import PATH_NAMES, ROAD_NAMES, TIME_LIST_NAMES, TIME_NAMES, TRIP_NAMES, part_in_name

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CityFiles:
    roads: Source | None
    links: Source | None
    features: Source | None
    trips: Source | None
    states: Source | None


def find_links(roads_path: Path) -> Path | None:
    """The .rel file with the same name as a road file."""
    return next((path for path in map(Path(roads_path).with_suffix, (".rel", ".REL")) if path.is_file()), None)


def find_files(folder: Path, trips: Source | None = None) -> CityFiles:
    """The files of the city in a folder, or beside a road file. `trips` is the user's own choice of trips."""
    given = Path(folder).expanduser()
    if not given.exists():
        raise InputError(f"The city folder {given} does not exist. Check the path.")
    folder = given if given.is_dir() else given.parent
    # Only these subfolders are searched, so that the results of an earlier run are never taken for inputs.
    folders = [folder, *(path for path in _visible(folder) if path.is_dir() and "roadmap" in path.name.lower())]
    files = [path for inside in folders if not _is_run(inside, folder) for path in _visible(inside) if path.is_file()]
    headers = {path: _header(path) for path in files}

    def ending(suffix: str) -> list[Path]:
        return [path for path in files if path.suffix.lower() == suffix]

    trip_files = [path for path in files if _holds_trips(headers[path])]
    features = [path for path in files if headers[path] and "roadfeatures" in name_key(path.name)]
    if given.is_dir():
        others = (path for path in files if path not in trip_files + features)
        candidates = ending(".geo") or [path for path in others if _holds_lines(path, headers[path])]
        roads = _only(candidates, "roads", "Give the one to use in place of the folder.")
    else:
        roads = None if given.suffix.lower() == ".rel" else given
    links = find_links(roads or given) if roads or given.is_file() else None
    if not links:
        unclaimed = [path for path in ending(".rel") if path.with_suffix(".geo") not in files]
        links = _only(unclaimed, "links", "Keep one, or give it the name of the road file.")
    if not (roads or links):
        raise InputError(f"The folder {folder} holds no roads. Add a .geo file, a layer of lines or a .rel file.")
    if trips is None:
        trips = _trips(trip_files)
    elif not isinstance(trips, pd.DataFrame) and _is_inside(Path(trips).expanduser(), folder):
        trips = folder / trips
    states = _only([path for path in ending(".dyna") if path not in trip_files], "traffic states", "Keep one.")
    return CityFiles(roads, links, _only(features, "road features", "Keep one."), trips, states)


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_", "~$")))


def _is_run(inside: Path, folder: Path) -> bool:
    return inside != folder and (inside / "metrics.json").exists()


def _is_inside(path: Path, folder: Path) -> bool:
    """Whether a name or pattern fits nothing in the working directory, but may in the city's folder."""
    if path.is_absolute() or path.exists():
        return False
    return (folder / path).exists() or (len(path.parts) == 1 and not any(Path().glob(path.name)))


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


def _has(header: set[str], *needs: tuple[str, ...]) -> bool:
    return all(header.intersection(map(name_key, names)) for names in needs)


def _holds_trips(header: set[str]) -> bool:
    if "recovered" in header:  # the answers of `ace roads predict`
        return False
    return _has(header, PATH_NAMES, TIME_LIST_NAMES) or _has(header, TRIP_NAMES, ROAD_NAMES, TIME_NAMES)


def _holds_lines(path: Path, header: set[str]) -> bool:
    if path.suffix.lower() not in LAYER_SUFFIXES:
        return _has(header, LINE_NAMES)
    import pyogrio

    try:
        return any("Line" in kind or kind == "Unknown" for _, kind in pyogrio.list_layers(layer_address(path)) if kind)
    except (pyogrio.errors.DataSourceError, BadZipFile):
        return False
