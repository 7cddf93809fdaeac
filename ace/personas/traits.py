"""What the columns of a census hold: residents, counts of people, other traits, or nothing to profile."""

import logging
import re

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.tables import name_key
from ace.personas.settings import PersonaSettings

log = logging.getLogger(__name__)

MOST_TRAITS = 300
POPULATION_WORDS = {"pop", "population", "residents", "inhabitants", "persons", "people", "totpop", "totalpop"}
TOTAL_WORDS = {"total", "tot", "all"}
FILLER_WORDS = {"usual", "resident", "e", "est", "estimate", "count", "measures", "value", *TOTAL_WORDS}
POPULATION_CODES = re.compile(r"B0100[13]_001E?|P1_001N|P\d\d_POP")  # of the US Census Bureau and INSEE
NOT_PEOPLE = {"household", "households", "dwellings", "families"}
SHARE_WORDS = {"pct", "percent", "perc", "share", "prop"}
NOT_TRAITS = {"id", "fid", "objectid", "geoid", "code", "fips", "year", "shape", "moe", "unnamed"}
NOT_TRAITS |= {"lat", "lon", "lng", "latitude", "longitude", "easting", "northing"}
NOT_COUNTS = {"median", "mean", "avg", "average", "density", "rate", "index", "score", "rank", "per", "area", "price"}
NOT_COUNTS |= {"income", "rent", "decile", "quintile", *SHARE_WORDS}
# Counts are perturbed one by one, so in a nearly empty zone a part can exceed the whole.
MOST_ZONES_EXCEEDED = 0.02


def column_named(table: pd.DataFrame, name: str, setting: str) -> str:
    for column in table:
        if name_key(column) == name_key(name):
            return column
    choices = ", ".join(repr(column) for column in table.columns[:30] if column != "geometry")
    raise InputError(f"{setting} names {name!r}, which is not one of the columns that could serve: {choices}.")


def words_of(column: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", column).lower().replace("%", " pct ")))


def residents_column(figures: pd.DataFrame, settings: PersonaSettings) -> str | None:
    if settings.population_column:
        return column_named(figures, settings.population_column, "population_column")
    if named := next(filter(_is_population, figures), None):
        return named
    # Offices publish a table as its total and the parts of it, as in "Age: Total" and "Age: 4 and under".
    totals = [name for name in figures if words_of(name) & TOTAL_WORDS and not words_of(name) & NOT_COUNTS]
    total = max(totals, key=lambda name: figures[name].sum(), default=None)
    if total is None or not _counts(figures.drop(columns=total), figures[total]):
        return None
    if words_of(total.split(":", 1)[-1]) <= POPULATION_WORDS | FILLER_WORDS and not words_of(total) & NOT_PEOPLE:
        log.info("The census column %r is taken for the residents; population_column names another.", total)
        return total
    if settings.census_columns:
        return None
    raise InputError(
        f"The census holds counts, which would favour large zones, and no column of residents. If they are parts of "
        f"{total!r}, set population_column to that. To profile columns as they are, list them in census_columns."
    )


def zone_traits(figures: pd.DataFrame, residents: str | None, settings: PersonaSettings) -> pd.DataFrame:
    """The columns to profile, headed by the report's words for them. Counts become shares of the residents."""
    chosen = [column_named(figures, name, "census_columns") for name in settings.census_columns]
    labels = {column_named(figures, name, "census_labels"): words for name, words in settings.census_labels.items()}
    columns = chosen or [name for name in figures if name != residents and _is_trait(name, figures.columns)]
    if len(columns) > MOST_TRAITS:
        raise InputError(f"The census has {len(columns):,} traits; the limit is {MOST_TRAITS}. Set census_columns.")
    counts = _counts(figures.drop(columns=residents), figures[residents]) if residents else set()
    traits: dict[str, pd.Series] = {}
    for column in columns:
        values = figures[column]
        if (values < 0).any():
            log.warning("The census column %r has negative values, so it has no index and is left out.", column)
        elif values.nunique() > 1:
            label = labels.get(column) or _label(column)
            if column in counts:
                values = (values / figures[residents].where(figures[residents] > 0)).clip(upper=1)
                label += " (per resident)" * (column not in labels)
            traits[column if label in traits else label] = values
    if not traits and not residents:
        raise InputError("The census table has no column of numbers that differ between zones. Check census_columns.")
    return pd.DataFrame(traits, index=figures.index)


def _is_population(column: str) -> bool:
    words, digits = words_of(column), re.findall(r"\d+", column)
    only_years = all(len(number) == 4 for number in digits)
    is_named = only_years and bool(words & POPULATION_WORDS) and words <= POPULATION_WORDS | FILLER_WORDS
    return is_named or bool(POPULATION_CODES.fullmatch(column))


def _is_trait(column: str, columns: pd.Index) -> bool:
    is_margin_of_error = column.endswith("M") and f"{column[:-1]}E" in columns  # beside its estimate
    return not is_margin_of_error and not words_of(column) & NOT_TRAITS


def _counts(figures: pd.DataFrame, residents: pd.Series) -> set[str]:
    """The columns that count people, and so would make large zones look rich in every trait.

    Whole numbers past 100 are counts. Estimates with decimals, and small numbers beside other counts, could also be
    measures or percentages, so they must grow with the zone.
    """
    fitting = figures.gt(residents, axis=0).sum() <= MOST_ZONES_EXCEEDED * figures.count()
    figures = figures[[name for name in figures if fitting[name] and not words_of(name) & NOT_COUNTS]]
    whole, large = (figures.fillna(0) % 1 == 0).all(), figures.max() > 100
    with np.errstate(invalid="ignore", divide="ignore"):
        grows = figures.rank().corrwith(residents.rank()) > (3 / np.sqrt(figures.count())).clip(0.25, 0.9)
    plain = large & (whole | grows)
    return set(figures.columns[plain | (whole & grows & plain.any())])


def _label(column: str) -> str:
    """
    >>> _label("pop_asian_pct_est")
    '% asian'
    """
    words = [word for word in column.split("_") if word.lower() not in {"pop", "est"}]
    rest = [word for word in words if word.lower() not in SHARE_WORDS]
    return "% " * (len(rest) < len(words)) + " ".join(rest) if any(rest) else column
