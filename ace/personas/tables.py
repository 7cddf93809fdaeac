"""The report's tables. Every cell is fit to publish; a blank one rests on too few people."""

from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import pandas as pd

from ace.personas.analysis import Analysis, PersonaSet
from ace.personas.groups import UNASSIGNED
from ace.personas.profiles import SLOTS, clock
from ace.personas.routines import Routine
from ace.stays.chains import DayType

EVERYONE = "Everyone"
HABIT_COLUMNS = ("commonest_chain", "leaves", "returns", "hours_away", "stays", "distance_km", "gyration_km")
PERSONA_COLUMNS = ("segment", "name", "description", "people", "share", "weighted_share")


def habit_row(routine: Routine) -> dict[str, str | float | None]:
    habits = routine.habits
    leaves, returns = (
        None if np.isnan(slot) or routine.away is None else clock(slot, routine.day_start_hour)
        for slot in (habits.leaves, habits.returns)
    )
    chain = " > ".join(routine.chains[0].steps) if routine.chains else None
    values = (chain, leaves, returns, routine.hours_away, habits.stays, habits.distance_km, habits.gyration_km)
    return dict(zip(HABIT_COLUMNS, values, strict=True))


def persona_rows(one: PersonaSet) -> pd.DataFrame:
    """One row a persona. For overall segments, the habits are those of weekdays, and `weekend_` ones follow."""
    rows = []
    for persona in one.personas:
        row = {column: getattr(persona, column) for column in PERSONA_COLUMNS}
        for routine in persona.routines:
            prefix = "weekend_" * (one.day_type == "overall" and routine.days == "weekend")
            row |= {prefix + column: value for column, value in habit_row(routine).items()}
        rows.append(row | {"verdict": one.verdict, "colour": persona.colour})
    table = pd.DataFrame(rows)
    return table if table.weighted_share.notna().any() else table.drop(columns="weighted_share")


def profile_table(analysis: Analysis, difference: bool = False) -> pd.DataFrame:
    """A row a group and function, a column a quarter hour: shares of observed time, or those less everyone's."""
    times = [clock(slot, analysis.chains.day_start_hour) for slot in range(SLOTS)]
    blocks = []
    for heading, routine in _routines(analysis):
        names, values = routine.functions, routine.profile.share
        if not difference:
            names, values = (*names, "(share of time observed)"), np.vstack([values, routine.profile.observed])
        elif heading["name"] == EVERYONE and heading["segment"] is None:
            continue
        else:
            values = (values - analysis.everyone[routine.days].profile.share).round(3)
        blocks.append(pd.DataFrame(heading | {"function": names}).join(pd.DataFrame(values, columns=times)))
    return _stacked(blocks)


def chain_table(analysis: Analysis) -> pd.DataFrame:
    return _stacked(
        [
            pd.DataFrame([heading | {"chain": " > ".join(chain.steps), "share_of_days": chain.share}])
            for heading, routine in _routines(analysis)
            for chain in routine.chains
        ]
    )


def habit_table(analysis: Analysis) -> pd.DataFrame:
    return _stacked([pd.DataFrame([heading | habit_row(routine)]) for heading, routine in _routines(analysis)])


def flow_table(analysis: Analysis) -> pd.DataFrame:
    """A row for each pair of a weekday and a weekend segment."""
    if analysis.flows is None:
        return pd.DataFrame()
    people, share, most = analysis.flows
    weekend = [(persona.segment, persona.name) for persona in analysis.sets["weekend"].personas]
    rows = [
        (persona.segment, persona.name, *other, people[row, column], share[row, column], most[row, column])
        for row, persona in enumerate(analysis.sets["weekday"].personas)
        for column, other in enumerate([*weekend, (None, "Not seen at weekends")])
    ]
    headings = ["weekday_segment", "weekday_name", "weekend_segment", "weekend_name"]
    return pd.DataFrame(rows, columns=[*headings, "people", "share_of_weekday_segment", "is_most"])


def census_table(analysis: Analysis, day_type: DayType) -> pd.DataFrame:
    """A row a segment and trait, with index scores and their 95% intervals."""
    if day_type not in analysis.indices:
        return pd.DataFrame()
    scores, personas = analysis.indices[day_type], analysis.sets[day_type].personas
    heading = pd.DataFrame(
        [(day_type, one.segment, one.name) for one in personas], columns=["day_type", "segment", "name"]
    )
    return heading.join(scores, how="right").dropna(axis="columns", how="all").reset_index(drop=True)


def area_layer(analysis: Analysis) -> gpd.GeoDataFrame | None:
    """The mapped areas, with the people and the share of each segment, as in `weekday_0_share`."""
    if analysis.areas is None:
        return None
    columns: dict[str, np.ndarray] = {}
    for day_type, table in analysis.area_tables.items():
        for index, persona in enumerate(analysis.sets[day_type].personas):
            stem = f"{day_type}_{'unassigned' if persona.segment == UNASSIGNED else persona.segment}"
            columns |= {f"{stem}_people": table.people[:, index], f"{stem}_share": table.share[:, index]}
    return analysis.areas.shapes.join(pd.DataFrame(columns))


def all_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """By file name; those with nothing to say are left out."""
    columns = [*PERSONA_COLUMNS, "verdict", "colour"]
    divided = [one for one in analysis.sets.values() if one.is_divided]
    layer = area_layer(analysis)
    tables = {
        "personas": _stacked([_headed(persona_rows(one).filter(columns), one.day_type) for one in divided]),
        "habits": habit_table(analysis),
        "chains": chain_table(analysis),
        "profiles": profile_table(analysis),
        "differences": profile_table(analysis, difference=True),
        "flows": flow_table(analysis),
        "census": _stacked([census_table(analysis, day_type) for day_type in analysis.indices]),
        "areas": pd.DataFrame(None if layer is None else layer.drop(columns="geometry")),
    }
    return {name: table for name, table in tables.items() if len(table)}


def _routines(analysis: Analysis) -> Iterator[tuple[dict, Routine]]:
    for days, routine in analysis.everyone.items():
        yield {"day_type": days, "segment": None, "name": EVERYONE, "days": days}, routine
    for one in analysis.sets.values():
        for persona in one.personas * one.is_divided:
            for routine in persona.routines:
                heading = {"day_type": one.day_type, "segment": persona.segment, "name": persona.name}
                yield heading | {"days": routine.days}, routine


def _headed(table: pd.DataFrame, day_type: str) -> pd.DataFrame:
    return pd.DataFrame({"day_type": day_type}, table.index).join(table)


def _stacked(blocks: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(blocks, ignore_index=True) if blocks else pd.DataFrame()
