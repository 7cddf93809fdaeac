"""The census: reading it, and joining it to the zones."""

import logging
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.tables import Source, name_key, read_table
from ace.personas.settings import PersonaSettings
from ace.personas.traits import NOT_TRAITS, column_named, residents_column, words_of, zone_traits

log = logging.getLogger(__name__)

NO_VALUE = -1e8  # the US Census Bureau writes -666666666 and the like for an estimate that it does not have
ROW_NUMBERS = ("fid", "objectid", "index")
# The US Census Bureau's prefix, zeros that spreadsheets drop, and the decimal that a column of floats adds.
ID_TRIMMINGS = r"^(\d{7}US)?0*|\.0$"


@dataclass(frozen=True, eq=False)
class Census:
    text: pd.DataFrame  # the columns that could hold zone ids
    numbers: pd.DataFrame


@dataclass(frozen=True, eq=False)
class ZoneFigures:
    """Rows follow the zones."""

    id_column: str  # of the zones
    traits: pd.DataFrame  # headed by the words that the report uses
    population: np.ndarray | None


def read_census(source: Source) -> Census:
    table = read_table(source, "census table")
    text, numbers = {}, {}
    for column in table.columns:
        if column == "geometry":
            continue
        cells = pd.Series(table.text(column), dtype="str")
        if cells.nunique() > len(cells) / 100:
            text[column] = cells
        try:
            numbers[column] = table.numbers(column)
        except InputError:
            if pd.to_numeric(cells.str.replace(r"[,%]", "", regex=True), errors="coerce").count() > 0.8 * cells.count():
                if cells.is_unique and words_of(column) & NOT_TRAITS:
                    continue
                raise
    figures = pd.DataFrame(numbers).dropna(axis="columns", how="all")
    return Census(pd.DataFrame(text), figures.where(figures > NO_VALUE))


def join_census(zones: pd.DataFrame, census: Census, settings: PersonaSettings) -> ZoneFigures:
    """Each zone's figures; NaN for a zone that the census lacks."""
    zone_column, census_column = _id_columns(zones, census.text, settings)
    keys, wanted = _keys(census.text[census_column], zones[zone_column])
    if (twice := keys.duplicated() & keys.isin(wanted.dropna())).any():
        raise InputError(
            f"The census table has several rows for zone {census.text[census_column][twice].iloc[0]!r} in its column "
            f"{census_column!r}. Give one row a zone and one column a trait, or set census_id_column."
        )
    numbers = census.numbers.drop(columns=census_column, errors="ignore")
    figures = numbers.set_axis(keys)[keys.isin(wanted.dropna()).to_numpy()].reindex(wanted).reset_index(drop=True)
    residents = residents_column(figures, settings)
    population = figures[residents].clip(lower=0) if residents else None
    traits = zone_traits(figures, residents, settings)
    if population is None:
        log.info("The census has no column of residents, so segments are compared with the sample alone.")
        return ZoneFigures(zone_column, traits, None)
    # A zone in several pieces has its residents once.
    pieces = wanted.map(wanted.value_counts()).fillna(1).to_numpy(float)
    return ZoneFigures(zone_column, traits, population.to_numpy() / pieces)


def _loose(ids: pd.Series) -> pd.Series:
    return ids.str.replace(ID_TRIMMINGS, "", regex=True).str.casefold()


def _keys(one: pd.Series, other: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Ids to match on. Case and trimmings are ignored unless they tell two ids apart."""
    loose = _loose(one), _loose(other)
    return loose if (loose[0].nunique(), loose[1].nunique()) == (one.nunique(), other.nunique()) else (one, other)


def _id_columns(zones: pd.DataFrame, census: pd.DataFrame, settings: PersonaSettings) -> tuple[str, str]:
    """The pair of columns with the most ids in common. Numbers that could match by chance must also share a name."""
    theirs = [column for column in zones if column != "geometry"]
    if settings.zone_id_column:
        theirs = [column_named(zones, settings.zone_id_column, "zone_id_column")]
    ours = list(census)
    if settings.census_id_column:
        ours = [column_named(census, settings.census_id_column, "census_id_column")]
    chosen = settings.zone_id_column or settings.census_id_column
    values = {column: set(_loose(census[column].dropna())) for column in ours}
    scores = {}
    for zone_column in theirs:
        ids = set(_loose(zones[zone_column].dropna()))
        for column in ours:
            common, same_name = ids & values[column], name_key(column) == name_key(zone_column)
            by_chance = _could_be_chance(common) and (not same_name or name_key(column) in ROW_NUMBERS)
            if 2 * len(common) > min(len(ids), len(values[column])) and (chosen or not by_chance):
                scores[zone_column, column] = (len(common), same_name)
    if not scores:
        raise InputError(
            f"No column of the zones ({', '.join(theirs[:12]) or 'they have none'}) clearly holds the same ids as one "
            f"of the census table ({', '.join(ours[:12])}). Check that both are of the same zones, and set "
            "zone_id_column and census_id_column."
        )
    return max(scores, key=scores.__getitem__)


def _could_be_chance(common: set[str]) -> bool:
    """Row numbers and measurements match without being ids."""
    if not all(re.fullmatch(r"\d*\.?\d*", value) for value in common):
        return False
    return all("." in value or int(value or 0) <= 3 * len(common) + 10 for value in common)
