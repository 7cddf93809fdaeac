"""Which road leads on to which: from a link file, or from the junctions that the roads share."""

import logging

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ace.core.arrays import ragged_range
from ace.core.columns import matches
from ace.core.errors import InputError
from ace.core.tables import Table

log = logging.getLogger(__name__)

MAX_TURNS = 64
MAX_LINKS = 10_000_000
END_NAMES = (("u", "v"), ("source", "target"), ("from_node", "to_node"), ("from_node_id", "to_node_id"))
JUNCTION_DECIMALS = 6  # of a degree: about 10 cm
TWINS_IF_DIRECTED = 0.2
CIRCULATING_IF_DIRECTED = 0.9


def read_ids(table: Table, name: str) -> np.ndarray:
    """Text as written, None where blank, but without the `.0` that pandas gives a whole column of numbers."""
    ids = table.text(name)
    if (given := matches(table.column(name).text(), r"^\d+\.0$")).sum() == pd.notna(ids).sum():
        ids[given] = [written.removesuffix(".0") for written in ids[given]]
    return ids


def road_numbers(written: pa.ChunkedArray, ids: np.ndarray) -> np.ndarray:
    """Each id's place in `ids`, or -1. An id may have gained a `.0` on its way through a column of floats."""
    known = pa.array(ids, written.type)
    found = pc.index_in(written, known)
    if found.null_count:
        found = pc.coalesce(found, pc.index_in(pc.replace_substring_regex(written, r"\.0+$", ""), known))
    return found.fill_null(-1).to_numpy(zero_copy_only=False).astype(np.int64)


def link_ends(table: Table) -> list[str]:
    return [table.require("origin_id", "origin", "from"), table.require("destination_id", "destination", "to")]


def listed_links(table: Table, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A link file's (links, 2) roads and its weights, from 0 to 1."""
    ends = []
    for column in map(table.column, link_ends(table)):
        ends.append(road_numbers(column.text(), ids))
        if (ends[-1] < 0).any():
            column.refuse(ends[-1] < 0, "is not a road of the network. Remove the link, or check road_id_column.")
    name = table.find("geographical_weight", "weight", "link_weight")
    if not name or np.isnan(weights := table.numbers(name)).all():
        return np.column_stack(ends), np.ones(len(table))
    if (weights < 0).any():
        table.column(name).refuse(weights < 0, "is below zero. Give weights from 0 up, larger for a closer tie.")
    weights[np.isnan(weights)] = np.nanmedian(weights)
    return np.column_stack(ends), weights / max(weights.max(), 1)


def junction_links(
    table: Table, lines: tuple[np.ndarray, np.ndarray] | None, two_way: bool | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ways to drive are the roads and then the two-way ones reversed; each leads on to those starting at its end.

    Returns the (links, 2) ways, each way's road, and whether it runs against the drawing.
    """
    ends = _junctions(table, lines)
    oneway = table.find("oneway")
    direction = _directions(table, oneway, two_way) if oneway else np.zeros(len(table), dtype=int)
    joined = ends.min(axis=1) >= 0
    if two_way is None:
        is_directed = not oneway and (bool(table.find("geo_id")) or _circulates(ends[joined]))
        two_way = not (is_directed or _has_twins(ends[joined & (direction == 0)]))
        log.info("Roads not marked oneway are taken to run %s.", "both ways" if two_way else "as they are drawn")
    both = np.flatnonzero(joined & (direction == 0) & two_way)
    road, against = np.append(np.arange(len(table)), both), np.append(direction < 0, np.ones(len(both), dtype=bool))
    way = np.flatnonzero(joined[road])
    entry, leaving = np.where(against[:, None], ends[road, ::-1], ends[road])[way].T
    order = np.argsort(entry)
    first, last = entry[order].searchsorted(leaving), entry[order].searchsorted(leaving, "right")
    if (last - first).sum() > MAX_LINKS:
        raise InputError(f"{table.name} gives more than {MAX_LINKS:,} links, which is the limit. Check its junctions.")
    origin, rank = ragged_range(last - first)
    return np.column_stack([way[origin], way[order[first[origin] + rank]]]), road, against


def _junctions(table: Table, lines: tuple[np.ndarray, np.ndarray] | None) -> np.ndarray:
    """(roads, 2) a number for where each road starts and ends; -1 where unknown."""
    for names in END_NAMES:
        if all(map(table.find, names)):
            named = pd.factorize(np.column_stack([table.text(name) for name in names]).ravel())[0].reshape(-1, 2)
            if lines is None or (named >= 0).all():
                return named
    if lines is None:
        raise table.lacks("geometry, nor u and v", "Add them, or give a .rel file of the links between the roads.")
    vertices, counts = lines
    places = np.cumsum(counts)[:, None] - np.column_stack([counts, np.ones_like(counts)])
    points = np.append(vertices.round(JUNCTION_DECIMALS) @ (1, 1j), np.nan)
    return pd.factorize(points[np.where(counts[:, None] > 0, places, -1)].ravel())[0].reshape(-1, 2)


def _directions(table: Table, name: str, two_way: bool | None) -> np.ndarray:
    """1 for only as drawn, -1 for only against that, 0 for neither."""
    written = table.column(name).text()
    text = pc.utf8_lower(written)
    # In Geofabrik's extracts B is both, F forward and T backward; elsewhere T and F are true and false.
    is_geofabrik = bool(table.find("fclass") or matches(text, "^b$").any())
    if not (is_geofabrik or two_way) and matches(written, "^F$").all():
        log.info("The roads' oneway is F throughout, which is read as forward. If it means false, set two_way=true.")
        is_geofabrik = True
    along, against = ("f", "|t") if is_geofabrik else ("t", "")
    forward = matches(text, rf"^(yes|y|true|1(\.0)?|ft|{along})$")
    return forward.astype(int) - matches(text, rf"^(-1(\.0)?|reverse|tf{against})$")


def _has_twins(ends: np.ndarray) -> bool:
    """Whether enough roads have another that runs the other way, as in a layer with a row for each direction."""
    start, end = ends[ends[:, 0] != ends[:, 1]].T
    return bool(np.isin(start << 32 | end, end << 32 | start).sum() >= TWINS_IF_DIRECTED * len(start))


def _circulates(ends: np.ndarray) -> bool:
    """Whether nearly all roads lie on a round trip as they are drawn, as in a layer of one-way carriageways."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(ends.max(initial=0) + 1,) * 2)
    component = connected_components(graph, connection="strong")[1][ends]
    return bool((component[:, 0] == component[:, 1]).sum() >= CIRCULATING_IF_DIRECTED * len(ends))
