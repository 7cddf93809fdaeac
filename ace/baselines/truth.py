"""Scoring against groups that are known beforehand. No method ever sees them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from ace.core.arrays import unit_rows
from ace.core.errors import InputError
from ace.core.tables import PERSON_NAMES, Source, read_table
from ace.segments.neighbours import neighbour_graph

SCORES = ("ari", "ami", "neighbour_accuracy")
MOST_GROUPS = 1000
VOTERS = 10
MOST_VOTING_PEOPLE = 20_000


@dataclass(frozen=True, eq=False)
class Truth:
    column: str
    group: np.ndarray  # one for each of the run's people; -1 where it is not known


def read_truth(source: Source, column: str | None, user_ids: np.ndarray) -> Truth:
    """`column` may be left out if the table has only one besides the ids."""
    table = read_table(source, "truth table")
    id_column = table.require(*PERSON_NAMES)
    others = [name for name in table.columns if name != id_column]
    if column is None and len(others) != 1:
        raise table.lacks("single column of groups", "Name one with --truth-column.")
    column = table.require(column or others[0], way_out="Name one of them with --truth-column.")
    table.column(id_column).refuse_rounded_ids()
    codes, names = table.column(column).labels()
    if len(names) > MOST_GROUPS:
        raise InputError(
            f"{table.name} has {len(names):,} distinct values in {column!r}; the limit is {MOST_GROUPS:,}. "
            "Give --truth-column a column that holds groups of people."
        )
    ids = table.text(id_column)
    known = pd.DataFrame({"id": ids, "group": codes})[codes >= 0].dropna().drop_duplicates()
    if len(repeated := known.id[known.id.duplicated()]):
        raise InputError(f"{table.name} gives person {repeated.iloc[0]!r} more than one {column!r}. Keep one.")
    group = np.append(known.group, -1)[pd.Index(known.id).get_indexer(user_ids)]
    if (group < 0).all():
        raise InputError(
            f"{table.name} gives a {column!r} to nobody in this run. Its ids look like {ids[0]!r} and the run's like "
            f"{user_ids[0]!r}; they must be spelt alike."
        )
    return Truth(column, group)


def score(group: np.ndarray, segments: np.ndarray, vectors: np.ndarray, seed: int) -> dict[str, float]:
    """`SCORES` over the people whose group is known. Unassigned people count as one more segment."""
    known = group >= 0
    return {
        "ari": float(adjusted_rand_score(group[known], segments[known])),
        "ami": float(adjusted_mutual_info_score(group[known], segments[known])),
        "neighbour_accuracy": neighbour_accuracy(group, vectors, seed),
    }


def neighbour_accuracy(group: np.ndarray, vectors: np.ndarray, seed: int) -> float:
    """The share of people whose group is the commonest among the ten nearest others; the nearer wins a tie."""
    # Shuffled, or the order of the ids would decide among people whose vectors are the same.
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(group >= 0))[:MOST_VOTING_PEOPLE]
    group = group[rows]
    votes = group[neighbour_graph(unit_rows(vectors[rows]), min(VOTERS + 1, len(rows)))[0][:, 1:]]
    support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
    return float(np.mean(votes[np.arange(len(rows)), support.argmax(axis=1)] == group))
