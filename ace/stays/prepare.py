"""From a stay file to chains, places and the data check.

Whatever concerns one person at a time runs per partition. Whatever concerns the file is decided here, for everyone.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.executor import run_tasks
from ace.core.geo import metric_crs, project
from ace.core.progress import Progress, silent
from ace.core.sources import Source, source_name
from ace.stays.chains import Chains
from ace.stays.check import DataCheck, Tally, check_data
from ace.stays.cleaning import clean, refuse_heavy_loss
from ace.stays.days import cut_into_days, refuse_crowded_days
from ace.stays.hometable import HomeTable, listed_homes
from ace.stays.partitions import NO_ROWS, Joiner, Partitions
from ace.stays.reading import read_stays
from ace.stays.records import Stays, write_clean
from ace.stays.settings import StaySettings
from ace.stays.significant import find_places

__all__ = [
    "Prepared",
    "Stays",
    "load_and_prepare_stays",
    "load_partitions",
    "load_stays",
    "prepare_activity_chain_index",
    "write_clean",
]

Result = TypeVar("Result")

MAX_PROJECTED_METRES = 5e7


@dataclass(frozen=True, eq=False)
class Prepared:
    chains: Chains
    # Row i is `chains.place == i`: person, significant_place, cluster_x, cluster_y, longitude, latitude, label,
    # is_home, role, seconds.
    places: pd.DataFrame
    crs: str  # of cluster_x and cluster_y
    timezone: str | None  # None if times were taken as written
    check: DataCheck


@dataclass(frozen=True, eq=False)
class _Days:
    """What one partition gives."""

    header: Stays  # no rows, only what was lost on the way
    tally: Tally
    lists_a_home: bool = False
    kept: tuple[Chains, pd.DataFrame] | None = None  # the chains and places, if anybody is left


def load_and_prepare_stays(source: Source, settings: StaySettings, progress: Progress = silent) -> Prepared:
    """Read and clean a stay file, find each person's places, and cut their days into chains."""
    return prepare_activity_chain_index(load_partitions(source, settings, progress), settings, progress)


def load_partitions(source: Source, settings: StaySettings, progress: Progress = silent) -> Partitions:
    """The cleaned stays of a file, a folder or pattern of files, or a DataFrame."""
    progress("Reading stays", 0, 1)
    read = Partitions.of(read_stays(source, settings), settings.partition_stays)
    progress("Reading stays", 1, 1)
    tasks = (partial(clean, part, settings) for part in read)
    cleaned = Partitions(read.header, _run("Cleaning stays", tasks, len(read), settings, progress), len(read))
    refuse_heavy_loss(cleaned.header, cleaned.n_stays, source_name(source, "stay file"))
    return cleaned


def load_stays(source: Source, settings: StaySettings, progress: Progress = silent) -> Stays:
    """As `load_partitions`, but in one piece in memory."""
    partitions = load_partitions(source, replace(settings, partition_stays=np.iinfo(np.int64).max), progress)
    (stays,) = partitions
    return stays.counting(partitions.header)


def prepare_activity_chain_index(
    stays: Stays | Partitions, settings: StaySettings, progress: Progress = silent
) -> Prepared:
    """Places and daily chains of cleaned stays. People left with no chain are dropped."""
    parts = stays if isinstance(stays, Partitions) else Partitions.of(stays, settings.partition_stays)
    crs = metric_crs(parts.column("longitude"), parts.column("latitude"), settings.projected_crs)
    header, tally, lists_a_home = parts.header, Tally(), False
    table = HomeTable.read(header, crs, settings) if settings.home_table_path else None
    tasks = (partial(_days_of, part, crs, table and table.of(part), settings) for part in parts)
    joiner = Joiner()
    for days in _run("Finding places and days", tasks, len(parts), settings, progress):
        header, tally = header.counting(days.header), tally + days.tally
        lists_a_home |= days.lists_a_home
        if days.kept:
            joiner.add(*days.kept)
    if table and not lists_a_home:
        raise InputError(table.no_match)
    if not (joined := joiner.joined()):
        raise InputError(f"Nobody has min_stays_per_chain={settings.min_stays_per_chain} stays on one day. Lower it.")
    chains, places = joined
    del joiner
    refuse_crowded_days(chains, settings)
    return Prepared(chains, places, crs, header.clock.zone, check_data(header, tally, chains, places, crs))


def _run(
    name: str, tasks: Iterable[Callable[[], Result]], count: int, settings: StaySettings, progress: Progress
) -> Iterator[Result]:
    progress(name, 0, count)
    for done, result in enumerate(run_tasks(tasks, settings.dask_scheduler), start=1):
        yield result
        progress(name, done, count)


def _days_of(stays: Stays, crs: str, homes: pd.DataFrame | None, settings: StaySettings) -> _Days:
    x, y = project(stays.longitude, stays.latitude, crs)
    mapped = (np.abs(x) < MAX_PROJECTED_METRES) & (np.abs(y) < MAX_PROJECTED_METRES)
    if not mapped.all():
        stays, x, y = stays.without("too_far", ~mapped), x[mapped], y[mapped]
    if not len(stays):
        return _Days(stays, Tally())
    # Places come first: a day at home that is too plain to be a chain is still the best sign of where home is.
    listed = None if homes is None else partial(listed_homes, homes, settings.place_radius_metres)
    place, places = find_places(stays, x, y, crs, settings, listed)
    lists_a_home = listed is not None and bool(places.is_home.any())
    chains, stay_of_piece = cut_into_days(stays, place, places.role.to_numpy()[place], settings)

    full = chains.lengths >= settings.min_stays_per_chain
    if not full.all():
        used = np.bincount(stay_of_piece, full[chains.chain_of_stay]) > 0
        stays, chains = stays.without("sparse_day", ~used), chains.select(full)
    kept = _without_absent_people(chains, places) if full.any() else None
    return _Days(stays.take(NO_ROWS), Tally.of(stays, days_dropped=int((~full).sum())), lists_a_home, kept)


def _without_absent_people(chains: Chains, places: pd.DataFrame) -> tuple[Chains, pd.DataFrame]:
    present = np.bincount(chains.person, minlength=chains.n_people) > 0
    kept = present[places.person]
    person, place = (np.cumsum(flags, dtype=np.int32) - 1 for flags in (present, kept))
    chains = replace(chains, user_ids=chains.user_ids[present], person=person[chains.person], place=place[chains.place])
    return chains, places.assign(person=person[places.person])[kept].reset_index(drop=True)
