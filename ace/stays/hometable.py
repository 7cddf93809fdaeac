"""The user's own table of homes."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ace.core.columns import matches
from ace.core.geo import project
from ace.core.tables import PERSON_NAMES, Table, read_table
from ace.stays.records import Stays
from ace.stays.settings import StaySettings

YES = r"(?i)^(1(\.0*)?|true|t|yes|y)$"
NO = r"(?i)^(0(\.0*)?|false|f|no|n)$"


@dataclass(frozen=True, eq=False)
class HomeTable:
    """Homes go by name if both files name places, else by distance."""

    homes: pd.DataFrame  # sorted by person, with significant_place, or with x and y
    user_ids: np.ndarray  # what `person` is a row of
    no_match: str  # what to say if none is a place in the stay file

    @classmethod
    def read(cls, stays: Stays, crs: str, settings: StaySettings) -> "HomeTable":
        table = read_table(str(settings.home_table_path), "home table")
        person = pd.Index(stays.user_ids).get_indexer(table.text(table.require(*PERSON_NAMES)))
        rows = (person >= 0) & _is_home(table)
        if stays.own_place is not None and (named := table.find("significant_place")):
            homes = pd.DataFrame({"person": person, "significant_place": table.text(named)})
            advice = "Check that user_id and significant_place are written alike in both files."
        else:
            if not table.point_columns():
                raise table.lacks("coordinates", "Add them, or give both files a significant_place column.")
            x, y = project(*table.points(settings.input_crs or settings.projected_crs or crs), crs)
            homes = pd.DataFrame({"person": person, "x": x, "y": y})
            advice = "Check that user_id is written alike in both files, and that projected_crs is that of its points."
        no_match = f"{table.name} has no home that matches a place in the stay file. {advice}"
        return cls(homes[rows].sort_values("person"), stays.user_ids, no_match)

    def of(self, partition: Stays) -> pd.DataFrame:
        """The homes of a partition's people, numbered as they are there."""
        first = bisect_left(self.user_ids, partition.user_ids[0])
        low, high = self.homes.person.searchsorted([first, first + len(partition.user_ids)])
        return self.homes.iloc[low:high].assign(person=lambda homes: homes.person - first)


def listed_homes(homes: pd.DataFrame, radius: float, places: pd.DataFrame) -> np.ndarray:
    """(places,) True for those that are among `homes`."""
    if "significant_place" in homes:
        return pd.MultiIndex.from_frame(places[list(homes)]).isin(pd.MultiIndex.from_frame(homes))
    pairs = places[["person", "cluster_x", "cluster_y"]].reset_index(names="place").merge(homes, on="person")
    near = np.hypot(pairs.x - pairs.cluster_x, pairs.y - pairs.cluster_y) <= radius
    return places.index.isin(pairs.place[near])


def _is_home(table: Table) -> np.ndarray:
    """A table with one row a person needs no `is_home` column."""
    name = table.find("is_home", "home")
    if name is None:
        if pd.Index(table.text(table.require(*PERSON_NAMES))).has_duplicates:
            raise table.lacks("column 'is_home'", "Add it, or keep one row for each person.")
        return np.ones(len(table), dtype=bool)
    column = table.column(name)
    text = column.present()
    if (unread := matches(text, ".") & ~matches(text, f"{YES}|{NO}")).any():
        column.refuse(unread, "is neither true nor false. Write 1 for a home and 0 for other places.")
    return matches(text, YES)
