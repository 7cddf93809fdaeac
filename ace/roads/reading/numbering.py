"""The roads' ids, and a check that the trips do not number the roads in another way."""

import logging

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.tables import Source, Table
from ace.roads.network import Network
from ace.roads.reading.links import link_ends, read_ids, road_numbers
from ace.roads.reading.visits import Lists

log = logging.getLogger(__name__)

ID_NAMES = ("geo_id", "road_id", "edge_id", "link_id", "segment_id", "rid", "id")
FID_NAMES = ("fid", "ogc_fid", "objectid")
WAY_OUT = "Set road_id_column to the column that trips and links refer to (fid in a GeoPackage), or to row_number."
VISITS_CHECKED = 100_000
LEAST_GAIN, LEAST_GAIN_SHARE = 10, 0.02  # hops that a rival numbering must link on top


def as_ids(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(str).astype(object)


def road_ids(table: Table, chosen: str | None, source: Source | None = None) -> np.ndarray:
    """From the chosen column or a usual one, else from the index of a `source` that is a DataFrame, else the rows."""
    if chosen == "row_number":
        return as_ids(np.arange(len(table)))
    if name := chosen or table.find(*ID_NAMES):
        column = table.column(table.require(name, way_out=WAY_OUT))
        column.refuse_rounded_ids()
        ids = read_ids(table, name)
        if (unfit := pd.isna(ids) | pd.Index(ids).duplicated()).any():
            column.refuse(unfit, f"is blank or the id of an earlier road. {WAY_OUT}")
        return ids
    numbers, taken = np.arange(len(table)), "row numbers from 0"
    index = source.index if isinstance(source, pd.DataFrame) else pd.Index([])
    if pd.api.types.is_integer_dtype(index) and index.is_unique and len(index) == len(table):
        numbers, taken = index.to_numpy(), "DataFrame's index"
    if source is not None:
        log.info("The roads have no id column, so their ids are the %s; road_id_column chooses others.", taken)
    return as_ids(numbers)


def linked_ids(links: Table) -> np.ndarray:
    """The roads that a link file names. If they are numbered from 0, a gap is a road without links."""
    ids = pd.Series(np.concatenate([read_ids(links, name) for name in link_ends(links)])).dropna().drop_duplicates()
    if ids.str.fullmatch("0|[1-9][0-9]{0,8}").all() and ids.astype(int).max() < 2 * len(ids):
        return as_ids(np.arange(ids.astype(int).max() + 1))
    return np.sort(ids.to_numpy(dtype=object))


def rival_ids(table: Table) -> np.ndarray:
    """(rivals, roads) how a map matcher may have numbered the roads: by row from 0, from 1, or by feature id."""
    rivals = [np.arange(len(table)), np.arange(len(table)) + 1]
    if name := table.find(*FID_NAMES):
        fids = pd.to_numeric(table.text(name), errors="coerce")
        rivals += [fids] * (fids.dtype.kind == "i")
    return np.array(rivals)


def check_numbering(visits: Lists, network: Network, name: str) -> None:
    """Roads are often numbered along a street, so trips whose ids are off by one still look mostly linked."""
    if network.rival_ids is None:
        return
    written = visits.items.text()[:VISITS_CHECKED]
    codes = pd.factorize(written.to_numpy(zero_copy_only=False))[0]
    hops = np.flatnonzero((np.diff(codes) != 0) & ~np.isin(np.arange(1, len(codes)), np.cumsum(visits.counts)))
    links = network.drawn[network.links] @ (1 << 32, 1)

    def linked(ids: np.ndarray) -> int:
        roads = road_numbers(written, ids)
        return int(np.isin(roads[hops] << 32 | roads[hops + 1], links).sum())

    own, rival = network.drawn_ids, max(map(as_ids, network.rival_ids), key=linked)
    now, then = linked(own), linked(rival)
    if 2 * then > len(hops) and then - now >= max(LEAST_GAIN, LEAST_GAIN_SHARE * len(hops)):
        raise InputError(
            f"{name} seems to number the roads from {rival[0]} to {rival[-1]}, not from {own[0]} to {own[-1]}: "
            f"{then:,} of {len(hops):,} hops would follow a link, against {now:,}. {WAY_OUT}"
        )
