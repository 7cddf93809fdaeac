"""The user's own table of homes."""

import numpy as np
import pandas as pd

from ace.core.columns import matches
from ace.core.errors import InputError
from ace.core.geo import project
from ace.core.tables import PERSON_NAMES, Table, read_table
from ace.stays.records import Stays
from ace.stays.settings import StaySettings

YES = r"(?i)^(1(\.0*)?|true|t|yes|y)$"
NO = r"(?i)^(0(\.0*)?|false|f|no|n)$"


def listed_homes(places: pd.DataFrame, stays: Stays, crs: str, settings: StaySettings) -> np.ndarray:
    """(places,) True for those that the table calls home: by name if both files name places, else by distance."""
    table = read_table(str(settings.home_table_path), "home table")
    person = pd.Index(stays.user_ids).get_indexer(table.text(table.require(*PERSON_NAMES)))
    rows = (person >= 0) & _is_home(table)
    if stays.own_place is not None and (named := table.find("significant_place")):
        homes = pd.MultiIndex.from_arrays([person[rows], table.text(named)[rows]])
        listed = pd.MultiIndex.from_frame(places[["person", "significant_place"]]).isin(homes)
        advice = "Check that user_id and significant_place are written alike in both files."
    else:
        if not table.point_columns():
            raise table.lacks("coordinates", "Add them, or give both files a significant_place column.")
        x, y = project(*table.points(settings.input_crs or settings.projected_crs or crs), crs)
        homes = pd.DataFrame({"person": person, "x": x, "y": y})[rows]
        pairs = places[["person", "cluster_x", "cluster_y"]].reset_index(names="place").merge(homes, on="person")
        near = np.hypot(pairs.x - pairs.cluster_x, pairs.y - pairs.cluster_y) <= settings.place_radius_metres
        listed = places.index.isin(pairs.place[near])
        advice = "Check that user_id is written alike in both files, and that projected_crs is that of its points."
    if not listed.any():
        raise InputError(f"{table.name} has no home that matches a place in the stay file. {advice}")
    return listed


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
