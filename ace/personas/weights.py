"""Weights, which turn shares of the sample into shares of a population."""

import logging

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.reporting.disclosure import Disclosure
from ace.core.tables import PERSON_NAMES, Source, read_table
from ace.personas.groups import Groups
from ace.personas.settings import PersonaSettings

log = logging.getLogger(__name__)

WEIGHT_NAMES = ("weight", "weights", "person_weight", "survey_weight", "wt", "wgt", "expansion_factor")


def read_weights(source: Source, user_ids: np.ndarray, settings: PersonaSettings) -> np.ndarray:
    """(people,) each person's weight; NaN for the few who may have none."""
    table = read_table(source, "weights table")
    id_column = table.require(*PERSON_NAMES, "id", way_out="Name the column of people's ids user_id.")
    names = (settings.weight_column,) if settings.weight_column else WEIGHT_NAMES
    column = table.require(*names, way_out="Set weight_column to the one that holds the weights.")
    rows = pd.DataFrame({"id": pd.array(table.text(id_column), "str"), "weight": table.numbers(column)})
    if (negative := rows.weight.to_numpy() < 0).any():
        table.column(column).refuse(negative, "is negative, which a weight cannot be.")
    rows = rows.dropna().drop_duplicates()
    if (twice := rows.id.duplicated()).any():
        raise InputError(f"{table.name} gives {rows.id[twice].iloc[0]!r} two different weights. Keep one row a person.")
    weights = _of_people(rows.set_index("id").weight, pd.Index(user_ids))
    missing = np.isnan(weights)
    if 2 * missing.sum() > len(weights) or not np.nansum(weights):
        raise InputError(
            f"{table.name} has a weight above zero for only {(weights > 0).sum():,} of the {len(weights):,} people. "
            f"Its ids must be written as in the stay file, such as {user_ids[missing.argmax()]!r}."
        )
    if missing.any():
        log.warning("%s has no weight for %s people; weighted shares leave them out.", table.name, f"{missing.sum():,}")
    return weights


def _of_people(weights: pd.Series, people: pd.Index) -> np.ndarray:
    """Leading zeros, which spreadsheets drop, are ignored unless they tell two ids apart."""
    ours, theirs = weights.index.str.lstrip("0"), people.str.lstrip("0")
    if ours.is_unique and theirs.is_unique:
        weights, people = weights.set_axis(ours), theirs
    return weights.reindex(people).to_numpy(float)


def population_weights(area: np.ndarray, residents: np.ndarray) -> np.ndarray:
    """(people,) the residents of a person's area for each of its sampled people; NaN for those in no area."""
    sampled = np.bincount(area[area >= 0], minlength=len(residents))
    return np.append(residents / sampled.clip(min=1), np.nan)[area]


def weighted_shares(groups: Groups, weights: np.ndarray, rules: Disclosure) -> np.ndarray:
    """(groups,) shares of the weight; NaN where few people have one, or a few carry nearly all of it."""
    known = (weights > 0) & (groups.counted < len(groups))
    group, weights = groups.counted[known], weights[known]
    if not known.any():
        return np.full(len(groups), np.nan)
    effective = weights.sum() ** 2 / (weights**2).sum()  # Kish's sample size
    shares = rules.share(np.bincount(group, weights, len(groups)) / weights.sum(), round(effective))
    people = np.bincount(group, minlength=len(groups))
    return np.where(rules.withheld_parts(people[None])[0], np.nan, shares)
