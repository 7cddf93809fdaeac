"""The census: reading it, joining it to the zones, and telling traits from other columns."""

import logging
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.tables import Source, name_key, read_table
from ace.personas.settings import PersonaSettings

log = logging.getLogger(__name__)

MOST_TRAITS = 300
NO_VALUE = -1e8  # the US Census Bureau writes -666666666 and the like for an estimate that it does not have
POPULATION_WORDS = {"pop", "population", "residents", "inhabitants", "persons", "people", "totpop", "totalpop"}
FILLER_WORDS = {"total", "tot", "all", "usual", "resident", "est", "estimate", "count"}
SHARE_WORDS = {"pct", "percent", "perc", "share", "prop"}
NOT_TRAITS = {"id", "fid", "objectid", "geoid", "code", "fips", "year", "shape", "moe", "unnamed"}
NOT_TRAITS |= {"lat", "lon", "lng", "latitude", "longitude", "easting", "northing"}
NOT_COUNTS = {"median", "mean", "avg", "average", "density", "rate", "index", "score", "rank", "per", "area", "price"}
NOT_COUNTS |= {"income", "rent", *SHARE_WORDS}
ROW_NUMBERS = ("fid", "objectid", "index")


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
                if cells.is_unique and _words(column) & NOT_TRAITS:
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
    residents = next((column for column in figures if _is_population(column)), None)
    if settings.population_column:
        residents = column_named(figures, settings.population_column, "population_column")
    population = figures[residents].clip(lower=0) if residents else None
    traits = _traits(figures, residents, settings)
    if population is None:
        log.info("The census has no column of residents, so segments are compared with the sample alone.")
        return ZoneFigures(zone_column, traits, None)
    # A zone in several pieces has its residents once.
    pieces = wanted.map(wanted.value_counts()).fillna(1).to_numpy(float)
    return ZoneFigures(zone_column, traits, population.to_numpy() / pieces)


def column_named(table: pd.DataFrame, name: str, setting: str) -> str:
    for column in table:
        if name_key(column) == name_key(name):
            return column
    choices = ", ".join(repr(column) for column in table.columns[:30] if column != "geometry")
    raise InputError(f"{setting} names {name!r}, which is not one of the columns that could serve: {choices}.")


def _keys(one: pd.Series, other: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Ids to match on. Leading zeros, which spreadsheets drop, are ignored unless they tell two ids apart."""
    loose = one.str.lstrip("0").str.casefold(), other.str.lstrip("0").str.casefold()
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
    values = {column: set(census[column].dropna().str.lstrip("0").str.casefold()) for column in ours}
    scores = {}
    for zone_column in theirs:
        ids = set(zones[zone_column].dropna().str.lstrip("0").str.casefold())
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


def _words(column: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", column).lower()))


def _is_population(column: str) -> bool:
    words, digits = _words(column), re.findall(r"\d+", column)
    only_years = all(len(number) == 4 for number in digits)
    return only_years and bool(words & POPULATION_WORDS) and words <= POPULATION_WORDS | FILLER_WORDS


def _traits(figures: pd.DataFrame, residents: str | None, settings: PersonaSettings) -> pd.DataFrame:
    chosen = [column_named(figures, name, "census_columns") for name in settings.census_columns]
    labels = {column_named(figures, name, "census_labels"): words for name, words in settings.census_labels.items()}
    columns = chosen or [name for name in figures if name != residents and not _words(name) & NOT_TRAITS]
    if len(columns) > MOST_TRAITS:
        raise InputError(f"The census has {len(columns):,} traits; the limit is {MOST_TRAITS}. Set census_columns.")
    traits: dict[str, pd.Series] = {}
    for column in columns:
        values = figures[column]
        if (values < 0).any():
            log.warning("The census column %r has negative values, so it has no index and is left out.", column)
        elif values.nunique() > 1:
            label = labels.get(column) or _label(column)
            if residents and column != residents and _counts_people(column, values, figures[residents]):
                values = values / figures[residents].where(figures[residents] > 0)
                label += " (per resident)" * (column not in labels)
            traits[column if label in traits else label] = values
    if not traits and not residents:
        raise InputError("The census table has no column of numbers that differ between zones. Check census_columns.")
    return pd.DataFrame(traits, index=figures.index)


def _counts_people(column: str, values: pd.Series, residents: pd.Series) -> bool:
    """A count would make large zones look rich in every trait."""
    whole = bool((values.dropna() % 1 == 0).all())
    return whole and values.max() > 100 and not (values > residents).any() and not _words(column) & NOT_COUNTS


def _label(column: str) -> str:
    """
    >>> _label("pop_asian_pct_est")
    '% asian'
    """
    words = [word for word in column.split("_") if word.lower() not in {"pop", "est"}]
    rest = [word for word in words if word.lower() not in SHARE_WORDS]
    return "% " * (len(rest) < len(words)) + " ".join(rest) if any(rest) else column
