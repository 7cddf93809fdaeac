"""From a stay file to chains, places and the data check."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.geo import metric_crs, project
from ace.core.progress import Progress, silent
from ace.core.sources import Source, source_name
from ace.stays.chains import Chains
from ace.stays.check import DataCheck, check_data
from ace.stays.cleaning import clean, refuse_heavy_loss
from ace.stays.days import cut_into_days
from ace.stays.reading import read_stays
from ace.stays.records import Stays, write_clean
from ace.stays.settings import StaySettings
from ace.stays.significant import find_places

__all__ = ["Prepared", "Stays", "load_and_prepare_stays", "load_stays", "prepare_activity_chain_index", "write_clean"]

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


def load_and_prepare_stays(source: Source, settings: StaySettings, progress: Progress = silent) -> Prepared:
    """Read and clean a stay file, find each person's places, and cut their days into chains."""
    return prepare_activity_chain_index(load_stays(source, settings, progress), settings, progress)


def load_stays(source: Source, settings: StaySettings, progress: Progress = silent) -> Stays:
    """The cleaned stays of a file, a folder or pattern of files, or a DataFrame."""
    progress("Reading stays", 0, 1)
    # Unnamed, the rows as read can be freed as soon as cleaning has sorted them.
    stays = clean(read_stays(source, settings), settings)
    refuse_heavy_loss(stays, source_name(source, "stay file"))
    progress("Reading stays", 1, 1)
    return stays


def prepare_activity_chain_index(stays: Stays, settings: StaySettings, progress: Progress = silent) -> Prepared:
    """Places and daily chains of cleaned stays. People left with no chain are dropped."""
    crs = metric_crs(stays.longitude, stays.latitude, settings.projected_crs)
    x, y = project(stays.longitude, stays.latitude, crs)
    mapped = (np.abs(x) < MAX_PROJECTED_METRES) & (np.abs(y) < MAX_PROJECTED_METRES)
    if not mapped.all():
        stays, x, y = stays.without("too_far", ~mapped), x[mapped], y[mapped]
    # Places come first: a day at home that is too plain to be a chain is still the best sign of where home is.
    place, places = find_places(stays, x, y, crs, settings, progress)
    del x, y
    chains, stay_of_piece = cut_into_days(stays, place, places.role.to_numpy()[place], settings)

    full = chains.lengths >= settings.min_stays_per_chain
    if not full.any():
        raise InputError(f"Nobody has min_stays_per_chain={settings.min_stays_per_chain} stays on one day. Lower it.")
    if not full.all():
        used = np.bincount(stay_of_piece, full[chains.chain_of_stay]) > 0
        stays, chains = stays.without("sparse_day", ~used), chains.select(full)
    chains, places = _without_absent_people(chains, places)
    check = check_data(stays, chains, places, crs, days_dropped=int((~full).sum()))
    return Prepared(chains, places, crs, stays.clock.zone, check)


def _without_absent_people(chains: Chains, places: pd.DataFrame) -> tuple[Chains, pd.DataFrame]:
    present = np.bincount(chains.person, minlength=chains.n_people) > 0
    kept = present[places.person]
    person, place = (np.cumsum(flags, dtype=np.int32) - 1 for flags in (present, kept))
    chains = replace(chains, user_ids=chains.user_ids[present], person=person[chains.person], place=place[chains.place])
    return chains, places.assign(person=person[places.person])[kept].reset_index(drop=True)
