"""What a persona's card shows: its day as small charts, its habits, and facts about its neighbourhoods."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ace.personas.analysis import Analysis, Persona, PersonaSet
from ace.personas.figures import DAY_NAMES, drawn, is_thin
from ace.personas.groups import UNASSIGNED
from ace.personas.habits import CommonChain
from ace.personas.routines import Routine
from ace.personas.tables import habit_row
from ace.personas.vocabulary import listed
from ace.segments.verdict import STABILITY

MOST_ROWS = 4
FAINTEST_ROW = 0.04
MOST_TRAITS = 3
HABITS = {
    "leaves": ("Leaves", "{}"),
    "returns": ("Returns", "{}"),
    "hours_away": ("Time away", "{:g} h"),
    "stays": ("Stays a day", "{:g}"),
    "distance_km": ("Travels", "{:g} km"),
    "gyration_km": ("Range", "{:g} km"),
}


class Row(NamedTuple):
    """One function's share through the day, as SVG paths in a box of 96 by 100."""

    function: str
    area: str
    everyone: str
    most: str  # where most are there, but the share is withheld


@dataclass(frozen=True)
class Day:
    title: str
    rows: list[Row]
    unseen: str  # an SVG path over the slots with too few people
    habits: list[tuple[str, str]]
    chains: list[CommonChain]


@dataclass(frozen=True)
class Card:
    persona: Persona
    days: list[Day]
    notes: list[str]


def cards(analysis: Analysis, one: PersonaSet) -> list[Card]:
    return [
        Card(
            persona,
            [day_panel(analysis, routine) for routine in persona.routines],
            [*_caveats(persona, one), *_weekend(analysis, one, index), *neighbourhood_facts(analysis, one, index)],
        )
        for index, persona in enumerate(one.segments)
    ]


def day_panel(analysis: Analysis, routine: Routine) -> Day:
    thin = is_thin(analysis)
    own, usual = (np.nan_to_num(drawn(each, thin)) for each in (routine, analysis.everyone[routine.days]))
    if thin:
        own, usual = (
            values / (max(own[:-1].max(initial=0), usual[:-1].max(initial=0)) or 1) for values in (own, usual)
        )
    most = routine.profile.most & ~routine.profile.seen & (not thin)
    height = (own + most)[:-1]
    chosen = [row for row in np.argsort(-height.sum(axis=1), kind="stable") if height[row].max() >= FAINTEST_ROW]
    rows = [
        Row(routine.functions[row], f"M0,100L{_line(own[row])} 96,100Z", f"M{_line(usual[row])}", _bars(most[row]))
        for row in chosen[:MOST_ROWS]
    ]
    unseen = _bars(~routine.profile.seen & ~most.any(axis=0))
    values = {key: value for key, value in habit_row(routine).items() if pd.notna(value)}
    habits = [(label, form.format(values[key])) for key, (label, form) in HABITS.items() if key in values]
    return Day(DAY_NAMES[routine.days], rows, unseen, habits, routine.chains[:3])


def _bars(slots: np.ndarray) -> str:
    return "".join(f"M{slot},0h1v100h-1z" for slot in np.flatnonzero(slots))


def _line(shares: np.ndarray) -> str:
    heights = np.round(100 * (1 - shares.clip(0, 1))).astype(int)
    # Only the corners: a flat run needs no points in between.
    corner = (np.diff(heights, prepend=-1) != 0) | (np.diff(heights, append=-1) != 0)
    points = (f"{slot + 0.5},{heights[slot]}" for slot in np.flatnonzero(corner))
    return f"0,{heights[0]} {' '.join(points)} 96,{heights[-1]}"


def _caveats(persona: Persona, one: PersonaSet) -> list[str]:
    if others := listed([str(segment) for segment in persona.merged]):
        return [f"Includes segment{'s' * (len(persona.merged) > 1)} {others}, merged by the analyst."]
    stability = dict(enumerate(one.clustering.quality["segment_stability"])).get(persona.segment, 1)
    return ["Doubtful: this persona does not come back when people are resampled."] * (stability < STABILITY[0])


def _weekend(analysis: Analysis, one: PersonaSet, index: int) -> list[str]:
    if one.day_type != "weekday" or analysis.flows is None:
        return []
    share, most = analysis.flows.share[index, :-1], analysis.flows.most[index, :-1]
    column = int(most.argmax() if most.any() else np.nan_to_num(share).argmax())
    other = analysis.sets["weekend"].personas[column]
    if other.segment == UNASSIGNED or not (most.any() or share[column] >= 0.3):
        return []
    return [f"At weekends, {'most' if np.isnan(share[column]) else f'{share[column]:.0%}'} are “{other.name}”."]


def neighbourhood_facts(analysis: Analysis, one: PersonaSet, index: int) -> list[str]:
    """The traits that stand out most, said of the neighbourhoods and never of the people."""
    if one.day_type not in analysis.indices or analysis.geography is None:
        return []
    scores = analysis.indices[one.day_type].loc[[index]].query("stands_out").sort_values("index_sample")
    sides = {"higher": scores[scores.index_sample > 100][::-1], "lower": scores[scores.index_sample < 100]}
    facts = [
        f"{side} on "
        + listed([f"“{row.trait}” (index {row.index_sample:.0f})" for row in rows[:MOST_TRAITS].itertuples()])
        for side, rows in sides.items()
        if len(rows)
    ]
    whose = (
        "Their home neighbourhoods"
        if analysis.geography.anchor == "home"
        else "The neighbourhoods of their main places"
    )
    return [f"{whose} are {', and '.join(facts)}."] if facts else []
