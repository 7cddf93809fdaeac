"""A road network from LibCity's or BIGCity's files, or from any layer of lines."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ace.core.columns import is_text, matches
from ace.core.errors import InputError
from ace.core.geo import time_zones
from ace.core.points import GEOMETRY_NAMES
from ace.core.sources import GEO_SUFFIXES, read_layer, source_name
from ace.core.tables import Source, Table, read_table, source_files
from ace.roads.network import Network
from ace.roads.reading.directions import with_reversed_copies
from ace.roads.reading.lines import SHORTEST_METRES, metres_along, read_lines
from ace.roads.reading.links import MAX_TURNS, junction_links, listed_links, road_numbers
from ace.roads.reading.numbering import ID_NAMES, as_ids, linked_ids, rival_ids, road_ids
from ace.roads.reading.settings import ReadingSettings
from ace.stays.clock import known_zone

log = logging.getLogger(__name__)

MAX_ROADS = 1_000_000
MAX_FEATURES = 32
MAX_CATEGORIES = 64
BINS = 16
LINE_NAMES = (*GEOMETRY_NAMES[:-1], "coordinates")
LAYER_SUFFIXES = GEO_SUFFIXES | {".zip", ".gml", ".kml", ".sqlite"}
NOT_A_FEATURE = re.compile(
    r"(.*[\W_]|osm|object|geo|road|edge|link|f|g|r)?id|.*name.*|ref|u|v|key|index|source|target|from|to|(from|to).?node"
    r"|ogc_fid|coordinates|wkt|.*geom(etry)?",
    re.IGNORECASE,
)


def read_network(
    roads: Source | None,
    links: Source | None = None,
    features: Source | None = None,
    settings: ReadingSettings | None = None,
    *,
    strict: bool = True,
    directed: bool = False,
) -> Network:
    """The roads in the order of their file. Unless `strict`, they have no features and may have broken geometry.

    If `directed`, each two-way street that is drawn once gains a reversed copy. Otherwise it is linked at both ends.
    """
    settings = settings or ReadingSettings()
    link_table = None if links is None else read_table(links, "link file")
    feature_table = None if features is None else read_table(features, "road feature file")
    table = feature_table if roads is None else _read_roads(roads, settings)
    if table is not None:
        ids = road_ids(table, settings.road_id_column, roads)
    elif link_table is not None:
        ids = linked_ids(link_table)
    else:
        raise InputError("There is no road network. Give a .geo file or a layer of lines, or a .rel file of links.")
    if len(ids) > MAX_ROADS:
        raise InputError(f"The network has {len(ids):,} roads, and the limit is {MAX_ROADS:,}. Cut it to one city.")
    lines = None
    if table is not None and (name := table.find(*LINE_NAMES)):
        column = table.column(name)
        # LibCity lets a file leave the coordinates empty throughout.
        if not (strict and is_text(column.values) and not matches(column.values, r"[^\[\] ]").any()):
            lines = read_lines(column, settings.roads_crs or table.crs, strict)
    is_split = False
    if link_table is not None:
        pairs, weights = listed_links(link_table, ids)
    elif table is not None:
        pairs, road, against = junction_links(table, lines, settings.two_way)
        is_split = directed and len(road) > len(ids)
        pairs, weights = pairs if is_split else road[pairs], np.ones(len(pairs))
    described = table if feature_table is None else feature_table
    categories = _features(described if strict else None, ids, feature_table is not None, settings)
    network = Network(ids, *_distinct(pairs, weights), categories, _lengths(table, lines), *(lines or (None, None)))
    if table is not None and not settings.road_id_column:
        network = replace(network, rival_ids=rival_ids(table))
    if is_split:
        network = with_reversed_copies(network, road, against)
    if strict:
        _check_turns(network.links, network.ids)
    return network


def zone_of(network: Network, settings: ReadingSettings) -> str | None:
    """The time zone that the user gave, else the one in which most of the roads lie."""
    if settings.timezone:
        return known_zone(settings.timezone)
    if network.vertices is None or not (known := np.isfinite(network.vertices).all(axis=1)).any():
        return None
    return time_zones(*network.vertices[known].T)[0][0]


def lacks_shx(path: Path) -> bool:
    return path.suffix.lower() == ".shp" and not any(path.with_suffix(end).exists() for end in (".shx", ".SHX"))


def _read_roads(source: Source, settings: ReadingSettings) -> Table:
    files, name = source_files(source, "road file"), source_name(source, "road file")
    if len(files) != 1 or files[0].suffix.lower() not in LAYER_SUFFIXES:
        return read_table(source, "road file")
    if lacks_shx(files[0]):
        raise InputError(f"{name} has no .shx file beside it. Copy all of the shapefile: .shp, .shx, .dbf and .prj.")
    table = Table([read_layer(files[0], name, settings.roads_layer, "roads_layer", fids=True)], name)
    if not len(table):
        raise InputError(f"{name} holds no roads. Export it again.")
    return table


def _distinct(pairs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted links between different roads, each once with the largest of its weights."""
    order = np.argsort(-weights, kind="stable")
    order = order[pairs[order, 0] != pairs[order, 1]]
    order = order[np.unique(pairs[order] @ (1 << 32, 1), return_index=True)[1]]
    return pairs[order], weights[order]


def _check_turns(pairs: np.ndarray, ids: np.ndarray) -> None:
    if not len(pairs):
        raise InputError("No road leads on to another. Split the lines at their junctions, or give a .rel file.")
    turns = np.bincount(pairs[:, 0])
    if turns.max() > MAX_TURNS:
        raise InputError(
            f"Road {ids[turns.argmax()]!r} leads on to {turns.max():,} roads, and the limit is {MAX_TURNS}. "
            "Link only the roads that meet at a junction."
        )


def _lengths(table: Table | None, lines: tuple[np.ndarray, np.ndarray] | None) -> np.ndarray | None:
    if lines is not None and lines[1].max() > 1:
        return metres_along(*lines)
    name = table.find("length", "length_m") if table is not None else None
    if table is None or not name or not ((lengths := table.numbers(name)) > 0).any():
        return None
    return np.where(lengths >= 0, lengths, np.nanmedian(lengths)).clip(min=SHORTEST_METRES)


def _features(table: Table | None, ids: np.ndarray, own_file: bool, settings: ReadingSettings) -> np.ndarray:
    """(roads, features) from the columns that describe a road without naming it."""
    if table is None:
        return np.empty((len(ids), 0), dtype=np.int64)
    names = [name for name in table.columns if not NOT_A_FEATURE.fullmatch(name) and name != settings.road_id_column]
    read = {name: _categories(table, name, own_file) for name in names if table.columns.count(name) == 1}
    useful = {name: codes for name, codes in read.items() if codes is not None and codes.any()}
    names = sorted(useful, key=str.casefold)[:MAX_FEATURES]
    log.info("Road features: %s.", ", ".join(names) or "none")
    features = np.array([useful[name] for name in names], dtype=np.int64).reshape(len(names), len(table)).T
    return features[_rows_of_roads(table, ids, settings)] if own_file else features


def _rows_of_roads(table: Table, ids: np.ndarray, settings: ReadingSettings) -> np.ndarray:
    """Each road's row in a feature file: the one with its id, or else row i for road i."""
    if name := table.find(*filter(None, [settings.road_id_column]), *ID_NAMES):
        rows = road_numbers(pa.chunked_array([ids], pa.string()), road_ids(table, name))
        if (rows < 0).any():
            raise InputError(f"{table.name} has no row for road {ids[rows.argmin()]!r}. Give every road one.")
        return rows
    if len(table) != len(ids):
        raise InputError(f"{table.name} has {len(table):,} rows for {len(ids):,} roads. Give one row for each road.")
    rows = road_numbers(pa.chunked_array([ids], pa.string()), as_ids(np.arange(len(ids))))
    return rows if (rows >= 0).all() else np.arange(len(ids))


def _categories(table: Table, name: str, own_file: bool) -> np.ndarray | None:
    """Codes from 0, with blank as a category; None for a column that would only tell the roads apart."""
    column, values = table.column(name), None
    with suppress(InputError):
        values = column.labels()[0]
        values = table.numbers(name)
    if values is None:
        return None
    is_number = values.dtype.kind == "f"
    distinct, codes = np.unique(values, return_inverse=True)
    is_measure = is_number and (values % 1 > 0).any()
    many = len(distinct) > MAX_CATEGORIES
    if (many and not is_number) or (len(distinct) > 0.9 * len(table) and not is_measure and (many or not own_file)):
        return None
    if many:
        bins = np.searchsorted(np.nanquantile(values, np.arange(1, BINS) / BINS), values)
        codes = np.unique(np.where(np.isnan(values), BINS, bins), return_inverse=True)[1]
    return codes
