"""Reading a graph as (nodes, nodes) weights: symmetric, without self-loops, in the order of the series' columns."""

import logging

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.sources import GEO_SUFFIXES, GEOMETRY, Part, Source
from ace.core.tables import Table, name_key
from ace.series import grids
from ace.series.grids import INDEX, ROW, Grid
from ace.series.settings import GraphSettings

log = logging.getLogger(__name__)

WHAT = "graph"
END_NAMES = (("from", "to"), ("from_id", "to_id"), ("source", "target"), ("origin", "destination"), ("src", "dst"))
DISTANCE_NAMES = ("cost", "distance", "dist", "length")
TOUCHING_DEGREES = 1e-5  # about a metre, for outlines that were drawn or simplified one by one


def read_graph(
    source: Grid, nodes: list[str], settings: GraphSettings | None = None, way_out: str = "Check it."
) -> np.ndarray:
    """From a list of links, an adjacency matrix or zone polygons. `way_out` is the advice if it links nothing."""
    settings, name = settings or GraphSettings(), grids.name_of(source, WHAT)
    if grids.is_array(source):
        weights = _from_matrix(grids.read_array(source, WHAT), nodes, settings, name)
    elif grids.suffix_of(source) in GEO_SUFFIXES:
        weights = _from_zones(source, nodes, settings, name)
    else:
        parts = grids.read_with_index(source, WHAT)
        keys = set(map(name_key, parts[0].header))
        if ends := next((pair for pair in END_NAMES if keys >= set(map(name_key, pair))), None):
            weights = _from_links(Table(parts, name), ends, nodes, settings)
        elif GEOMETRY in keys:
            weights = _from_zones(source, nodes, settings, name)
        else:
            weights = _from_matrix(_matrix_in(parts[0], nodes), nodes, settings, name)
    weights = undirected(weights)
    if len(nodes) > 1 and not weights.any():
        raise InputError(f"{name} links no two nodes of the series. {way_out}")
    return weights


def nodes_kept(weights: np.ndarray, settings: GraphSettings) -> np.ndarray:
    """(nodes,) False for those that `drop_unlinked` leaves out."""
    linked = np.count_nonzero(weights, axis=1) > 0
    return linked if settings.drop_unlinked and linked.any() else np.ones_like(linked)


def undirected(weights: np.ndarray) -> np.ndarray:
    """The stronger of the two directions, and no self-loops."""
    weights = np.maximum(weights, weights.T).astype(np.float32)
    np.fill_diagonal(weights, 0)
    return weights


def gaussian_kernel(distances: np.ndarray, sigma_squared: float, epsilon: float) -> np.ndarray:
    """exp(-d² / sigma²) where that is at least epsilon, else 0. d is in mean distances, so the unit does not matter.

    >>> gaussian_kernel(np.array([100.0, 300.0]), 1, 0.2).round(2).tolist()
    [0.78, 0.0]
    """
    apart = distances[(distances > 0) & np.isfinite(distances)]
    weights = np.exp(-((distances / (apart.mean() if len(apart) else 1)) ** 2) / sigma_squared)
    return np.where(weights >= epsilon, weights, 0)


def touching(shapes: np.ndarray) -> np.ndarray:
    """Links between polygons, in degrees, that share a border or a corner."""
    import shapely

    weights = np.zeros((len(shapes), len(shapes)))
    weights[tuple(shapely.STRtree(shapes).query(shapes, "dwithin", TOUCHING_DEGREES))] = 1
    return undirected(weights)


def _from_links(table: Table, ends: tuple[str, str], nodes: list[str], settings: GraphSettings) -> np.ndarray:
    ids = np.concatenate([table.text(end) for end in ends])
    if (blank := pd.isna(ids).reshape(2, -1)).any():
        side = int(blank.any(axis=1).argmax())
        table.column(ends[side]).refuse(blank[side], "is not a node id. Fill it in, or remove the row.")
    first, second = _node_numbers(ids, nodes, table.name).reshape(2, -1)
    kept = (first >= 0) & (second >= 0) & (first != second)
    value_name = table.find("weight", *DISTANCE_NAMES)
    if not value_name and set(table.columns) - {INDEX, *map(table.require, ends)}:
        raise table.lacks("column 'distance' or 'weight'", "Rename the one to use, or keep only the two ends.")
    values = table.numbers(value_name) if value_name else np.ones(len(table))
    if value_name and (unusable := kept & ~(values >= 0)).any():
        table.column(value_name).refuse(unusable, "must be a number, 0 or above. Correct it, or remove the row.")
    values = values[kept]
    if value_name and name_key(value_name) != "weight":
        values = gaussian_kernel(values, settings.sigma_squared, settings.epsilon)
    weights = np.zeros((len(nodes), len(nodes)))
    np.maximum.at(weights, (first[kept], second[kept]), values)
    return weights


def _node_numbers(ids: np.ndarray, nodes: list[str], name: str) -> np.ndarray:
    """The column of the series that each id names, or -1. If none is a name, they may count the columns from 0."""
    numbered = grids.positions(len(nodes))
    by_name, by_position = (pd.Index(names).get_indexer(ids) for names in (nodes, numbered))
    if (by_name >= 0).all():
        return by_name
    if (by_name < 0).all() and (by_position >= 0).all():
        return by_position
    # Counting from 1 on one side and from 0 on the other would match nearly every id, each to the wrong node.
    if (by_name < 0).all() or (by_position >= 0).all() or set(nodes) == set(numbered):
        raise InputError(
            f"{name} names the node {ids[by_name < 0][0]!r}, but the series' nodes are {nodes[0]!r} to {nodes[-1]!r}. "
            "Use the same ids in both; for an array, list them in node_ids_path."
        )
    log.info("%s names %d nodes that the series lacks; their links are left out.", name, len(set(ids[by_name < 0])))
    return by_name


def _matrix_in(part: Part, nodes: list[str]) -> np.ndarray:
    """A table's numbers, with its rows and columns in the order of `nodes` if it names them."""
    named = set(nodes) <= set(part.header)
    if part.form.startswith("text") and len(part.cells) == len(part.header) - 1 and not _has_row_names(part):
        if named and len(nodes) > 2:
            raise InputError(f"{part.name} has fewer rows than columns. Give a square matrix.")
        part = grids.with_header_as_row(part)
        return grids.numbers_of(grids.with_every_row(part), part.header)
    table = grids.with_every_row(part)
    columns = [column for column in table.columns if column != ROW]
    rows = columns
    if len(columns) == len(table) + 1:
        rows = table.text(label := INDEX if INDEX in columns else columns[0]).tolist()
        columns = [column for column in columns if column != label]
        rows = columns if rows == grids.positions(len(rows)) and set(rows) != set(columns) else rows
    if len(table) != len(columns) or set(rows) != set(columns):
        raise InputError(
            f"{part.name} is neither a square matrix nor a list of links. "
            "Give a row and a column for each node, or the columns from, to and distance."
        )
    matrix = pd.DataFrame(grids.numbers_of(table, columns), rows, columns)
    if named:
        return matrix.loc[nodes, nodes].to_numpy()
    if columns != grids.positions(len(columns)) and nodes != grids.positions(len(nodes)):
        lacking = next(node for node in nodes if node not in columns)
        raise InputError(f"{part.name} has no column for the node {lacking!r}. Use the same ids as the series.")
    return matrix.loc[columns].to_numpy()


def _has_row_names(part: Part) -> bool:
    first = {str(cell).strip() for cell in part.cells.column(0).to_pylist()}
    is_list = len(first) == len(part.cells) and first == set(part.header[1:])
    return part.header[0] == INDEX or (is_list and not part.header[0][:1].isdigit())


def _from_matrix(matrix: np.ndarray, nodes: list[str], settings: GraphSettings, name: str) -> np.ndarray:
    if matrix.shape != (len(nodes), len(nodes)):
        raise InputError(
            f"{name} has the shape {matrix.shape}, but the series has {len(nodes):,} nodes. "
            "Give a row and a column for each, in the series' order."
        )
    matrix = np.array(matrix, float)
    if (matrix < 0).any():
        raise InputError(f"{name} has negative numbers. Give weights of 0 or above, with 0 where there is no link.")
    if settings.matrix_holds == "distances":
        distances = np.where(matrix > 0, matrix, np.inf)
        return gaussian_kernel(distances, settings.sigma_squared, settings.epsilon)
    matrix, between = np.nan_to_num(matrix, posinf=0), matrix[~np.eye(len(nodes), dtype=bool)]
    if not settings.matrix_holds and matrix.max() > 1 and not matrix.trace() and (between != 0).mean() > 0.9:
        raise InputError(
            f"{name} could hold distances, where near is small, or weights, where near is large. "
            "Set matrix_holds=distances or matrix_holds=weights."
        )
    return matrix


def _from_zones(source: Source, nodes: list[str], settings: GraphSettings, name: str) -> np.ndarray:
    from ace.personas.settings import PersonaSettings
    from ace.personas.zones import read_zones

    zones = read_zones(source, PersonaSettings(zones_layer=settings.zones_layer, zones_crs=settings.zones_crs))
    columns = [column for column in zones.columns if column != GEOMETRY and settings.zone_id_column in (None, column)]
    fitting = [column for column in columns if set(nodes) <= set(zones[column])]
    if not fitting and not settings.zone_id_column and nodes == grids.positions(len(zones)):
        return touching(zones.geometry.to_numpy())
    if not fitting:
        raise InputError(
            f"{name} has no {settings.zone_id_column or 'id'} column with every node id, such as {nodes[0]!r}; "
            f"its columns are {', '.join(zones.columns)}. Use the same ids in both, or set zone_id_column."
        )
    if not all(zones[column].equals(zones[fitting[0]]) for column in fitting):
        raise InputError(f"{name} has the node ids in each of {', '.join(fitting)}. Set zone_id_column to one.")
    return touching(zones[zones[fitting[0]].isin(nodes)].dissolve(fitting[0]).geometry.loc[nodes].to_numpy())
