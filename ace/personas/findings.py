"""The tables and figures of a report, by name."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd
from matplotlib.figure import Figure

from ace.core.errors import InputError
from ace.core.reporting.comparison import comparison_figure
from ace.personas import evidence
from ace.personas.analysis import Analysis
from ace.personas.figures import everyone_figure, persona_figure, profile_figure
from ace.personas.maps import density_figure, map_figure
from ace.personas.provenance import Provenance, data_rows
from ace.personas.tables import all_tables
from ace.stays.chains import DAY_TYPES

log = logging.getLogger(__name__)

TABLES = (
    *("personas", "habits", "chains", "profiles", "differences", "flows", "census", "areas"),
    *("evidence", "stability", "data_check", "comparison"),
)
FIGURES = ("everyone", "personas", "profiles", "differences", "map", "density", "comparison")
NEEDS = {
    "flows": "weekday and weekend personas",
    "census": "zones, a census, and segments of the day type that leads the report or of its counterpart",
    "areas": "zones, and enough people in them",
    "map": "zones, enough people in them, and segments of the day type that leads the report or of its counterpart",
    "comparison": "`ace compare` to have been run",
    "personas": "segments whose verdict is clear or weak",
}


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What `share/` holds. `table` and `figure` give aggregates only; `analysis` is personal data."""

    analysis: Analysis
    run: Provenance
    comparison: evidence.Comparison | None

    def __repr__(self) -> str:
        return f"Findings(tables={list(self.tables)}, figures={list(self.drawings)})"

    @property
    def is_withheld(self) -> bool:
        """With too few people in all, nothing is shown."""
        return self.analysis.chains.n_people < self.analysis.rules.smallest

    def table(self, name: str, day_type: str | None = None) -> pd.DataFrame:
        """One of `TABLES`, or its rows for one day type; empty if the experiment lacks what it needs."""
        table = self.tables.get(_known(name, TABLES), pd.DataFrame())
        if day_type and "day_type" in table:
            table = table[table.day_type == self._original(day_type)].drop(columns="day_type").reset_index(drop=True)
        if table.empty:
            _explain_absence(name, "table")
        return table

    def figure(self, name: str, day_type: str | None = None) -> Figure | None:
        """One of `FIGURES`, by default for the leading day type; None if the experiment lacks what it needs."""
        day_type = self._original(day_type) if day_type else next(iter(self.analysis.sets), "")
        draw = self.drawings.get(_known(name, FIGURES)) or self.drawings.get(f"{name}_{day_type}")
        if draw is None:
            _explain_absence(name, "figure")
        return draw() if draw else None

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        if self.is_withheld:
            return {}
        tables = all_tables(self.analysis) | {
            "evidence": evidence.evidence_table(self.analysis),
            "stability": evidence.stability_table(self.analysis),
            "data_check": pd.DataFrame(data_rows(self.analysis, self.run.check), columns=["item", "value"]),
        }
        if self.comparison:
            tables["comparison"] = evidence.comparison_table(self.comparison, self.analysis)
        return {name: table for name, table in tables.items() if len(table)}

    @cached_property
    def drawings(self) -> dict[str, Callable[[], Figure]]:
        """How to draw each figure that there is, by file name."""
        analysis = self.analysis
        figures: dict[str, Callable[[], Figure]] = {}
        if analysis.everyone:
            figures["everyone"] = partial(everyone_figure, analysis)
        for day_type, one in analysis.sets.items():
            if one.is_divided and any(persona.routines for persona in one.segments):
                if one.has_personas:
                    figures[f"personas_{day_type}"] = partial(persona_figure, analysis, day_type)
                figures[f"profiles_{day_type}"] = partial(profile_figure, analysis, day_type)
                figures[f"differences_{day_type}"] = partial(profile_figure, analysis, day_type, difference=True)
        for day_type, table in analysis.area_tables.items():
            if ((table.people > 0) | table.most)[:, : len(analysis.sets[day_type].segments)].any():
                figures[f"map_{day_type}"] = partial(map_figure, analysis, day_type)
        if analysis.mapped:
            figures["density"] = partial(density_figure, analysis)
        if "comparison" in self.tables:
            figures["comparison"] = partial(comparison_figure, self.tables["comparison"].query("not skipped"))
        return figures

    def _original(self, day_type: str) -> str:
        return self.analysis.original(next(known for known in DAY_TYPES if known == _known(day_type, DAY_TYPES)))


def _known(name: str, choices: tuple[str, ...]) -> str:
    if name not in choices:
        raise InputError(f"{name!r} is not one of {', '.join(choices)}.")
    return name


def _explain_absence(name: str, kind: str) -> None:
    log.warning("There is no %s %s: it needs %s.", name, kind, NEEDS.get(name, "segments of that day type"))
