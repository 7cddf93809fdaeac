"""From clusterings to personas. What leaves this module has been through disclosure control."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ace.core.reporting.disclosure import CrossTable, Disclosure, cross_count
from ace.core.reporting.style import segment_colour
from ace.personas.descriptions import describe
from ace.personas.edits import Edits
from ace.personas.functions import Functions
from ace.personas.geography import Areas, Geography
from ace.personas.groups import UNASSIGNED, Groups, form_groups
from ace.personas.names import numbered, segment_names
from ace.personas.outline import Outline
from ace.personas.routines import Days, Routine
from ace.personas.settings import PersonaSettings
from ace.personas.weights import weighted_shares
from ace.segments.clustering import Clustering
from ace.stays.chains import Chains, DayType

KINDS_OF_DAY: tuple[DayType, ...] = ("weekday", "weekend")
VERDICTS = ("clear", "weak", "none")
TITLES = {"weekday": "Weekday", "weekend": "Weekend", "overall": "Whole-week"}


@dataclass(frozen=True, eq=False)
class Persona:
    segment: int
    name: str
    description: str
    colour: str
    people: float
    share: float
    weighted_share: float
    routines: tuple[Routine, ...]  # of weekdays, weekend days or both; none if too few people are left to describe
    merged: tuple[int, ...]  # the segments that the user merged into it

    @property
    def label(self) -> str:
        is_numbered = self.name in (f"Group {self.segment}", f"Segment {self.segment}")
        return self.name if is_numbered or self.segment == UNASSIGNED else f"{self.segment} · {self.name}"


@dataclass(frozen=True, eq=False)
class PersonaSet:
    """The segments of one day type. `clustering` and `groups` are personal data."""

    day_type: DayType
    clustering: Clustering
    groups: Groups
    personas: list[Persona]  # one for each group
    suggested: dict[int, str]  # the names made by rule

    @property
    def verdict(self) -> str:
        return self.clustering.quality["verdict"]

    @property
    def title(self) -> str:
        return TITLES[self.day_type]

    @property
    def segments(self) -> list[Persona]:
        """Without the unassigned."""
        return [persona for persona in self.personas if persona.segment != UNASSIGNED]

    @property
    def is_divided(self) -> bool:
        return bool(self.segments) and self.clustering.quality["segments"] > 1

    @property
    def has_personas(self) -> bool:
        return self.is_divided and self.verdict != "none"


@dataclass(frozen=True, eq=False)
class Analysis:
    chains: Chains
    places: pd.DataFrame
    functions: Functions
    clusterings: Mapping[DayType, Clustering]
    edits: Mapping[DayType, Edits]
    geography: Geography | None
    given_weights: np.ndarray | None
    settings: PersonaSettings

    @property
    def rules(self) -> Disclosure:
        return Disclosure(self.settings.min_cell_size)

    @cached_property
    def groups(self) -> dict[DayType, Groups]:
        """Of the day types that have enough people, and are no copy of another."""
        groups = {}
        for day_type in ("weekday", "weekend", "overall"):
            if (clustering := self.clusterings.get(day_type)) and self.original(day_type) == day_type:
                labels = self.edits[day_type].merged(clustering.found.labels)
                groups[day_type] = form_groups(clustering.person, labels, self.chains.n_people, self.rules)
        return {day_type: found for day_type, found in groups.items() if len(found)}

    def original(self, day_type: DayType) -> DayType:
        """With only one kind of day, the overall segments are as a rule that day's segments again."""
        only: DayType = "weekend" if self.chains.weekend[0] else "weekday"
        if day_type != "overall" or not self.chains.of_type(only).all() or not {only, day_type} <= {*self.clusterings}:
            return day_type
        same = np.array_equal(self.clusterings[only].found.labels, self.clusterings[day_type].found.labels)
        return only if same else day_type

    @cached_property
    def weights(self) -> np.ndarray | None:
        if self.settings.weight_by_population and self.geography:
            return self.geography.weights(self.rules)
        return self.given_weights

    @property
    def everyone(self) -> dict[DayType, Routine]:
        return self._routines[0]

    @cached_property
    def sets(self) -> dict[DayType, PersonaSet]:
        """In the report's order."""
        lead = self.settings.report_day_type and self.original(self.settings.report_day_type)
        sets = [self._persona_set(day_type) for day_type in self.groups]
        first = min(sets, key=lambda one: (one.day_type != lead, VERDICTS.index(one.verdict)), default=None)
        return {one.day_type: one for one in sorted(sets, key=lambda one: one is not first)}

    @cached_property
    def mapped(self) -> list[PersonaSet]:
        """The sets with maps and census. Overall segments are so like the others that both would undo the cover."""
        divided = [one for one in self.sets.values() if one.is_divided]
        sets = [one for one in divided if one.has_personas] or divided
        if sets and sets[0].day_type == "overall":
            return sets[:1]
        return [one for one in sets if one.day_type != "overall"]

    @cached_property
    def areas(self) -> Areas | None:
        if self.geography is None or not self.mapped:
            return None
        return self.geography.areas(self.mapped[0].groups.sizes, self.rules)

    @cached_property
    def area_tables(self) -> dict[DayType, CrossTable]:
        areas = self.areas
        return {one.day_type: areas.table(one.groups, self.rules) for one in self.mapped} if areas else {}

    @cached_property
    def indices(self) -> dict[DayType, pd.DataFrame]:
        """Census index scores, indexed by the position of the persona."""
        if self.geography is None or self.geography.traits is None or not self.mapped:
            return {}
        located = self.geography.zone >= 0
        first, last = self.mapped[0].groups, self.mapped[-1].groups
        among = located & ~self.rules.isolated(first.of_person, last.of_person, located)
        scores = {one.day_type: self.geography.indices(one.groups, among, self.rules) for one in self.mapped}
        return {day_type: table for day_type, table in scores.items() if table.index_sample.notna().any()}

    @cached_property
    def flows(self) -> CrossTable | None:
        """(weekday groups, weekend groups + 1); the last column is of people with no weekend day."""
        if not all(day in self.sets and self.sets[day].has_personas for day in KINDS_OF_DAY):
            return None
        weekday, weekend = (self.groups[day] for day in KINDS_OF_DAY)
        counts = cross_count(weekday.counted, weekend.counted, len(weekday) + 1, len(weekend) + 1)
        return CrossTable(*(part[:-1] for part in self.rules.cross_table(counts)))

    @cached_property
    def _routines(self) -> tuple[dict[DayType, Routine], dict[DayType, list[tuple[Routine, ...]]]]:
        """Everyone's routine by kind of day, and each group's routines by day type."""
        everyone: dict[DayType, Routine] = {}
        routines: dict[DayType, list[tuple[Routine, ...]]] = {key: [()] * len(one) for key, one in self.groups.items()}
        one_group = np.zeros(self.chains.n_people, np.int64)
        for days in KINDS_OF_DAY:
            groups = {key: self.groups[key] for key in (days, "overall") if key in self.groups}
            first, second, *_ = *(one.of_person for one in groups.values()), one_group, one_group
            seen = np.bincount(self.chains.person[self.chains.of_type(days)], minlength=len(one_group)) > 0
            among = seen & ~self.rules.isolated(first, second, seen)
            if not among.any():
                continue
            theirs = Days(self.chains, self.places, self.functions, days, among)
            if usual := theirs.routines(one_group, 1, self.rules)[0]:
                everyone[days] = usual
            for key, one in groups.items():
                for index, routine in enumerate(theirs.routines(one.of_person, len(one), self.rules)):
                    routines[key][index] += (routine,) if routine else ()
        return everyone, routines

    def _persona_set(self, day_type: DayType) -> PersonaSet:
        groups, edits, clustering = self.groups[day_type], self.edits[day_type], self.clusterings[day_type]
        people, weighted = self.rules.count(groups.sizes), np.full(len(groups), np.nan)
        if self.weights is not None:
            weighted = weighted_shares(groups, self.weights, self.rules)
        personas = [
            Persona(
                segment,
                *_plain_words(segment, groups, clustering.quality),
                colour=segment_colour(segment, day_type),
                people=float(people[index]),
                share=round(float(people[index] / people.sum()), 3),
                weighted_share=float(weighted[index]),
                routines=self._routines[1][day_type][index],
                merged=tuple(sorted(other for other, target in edits.merges.items() if target == segment)),
            )
            for index, segment in enumerate(groups.segments)
        ]
        if clustering.quality["verdict"] != "none":
            personas = self._named(personas)
        suggested = {persona.segment: persona.name for persona in personas}
        names = numbered([edits.names.get(persona.segment, persona.name) for persona in personas])
        personas = [
            replace(persona, name=name, description=edits.descriptions.get(persona.segment, persona.description))
            for persona, name in zip(personas, names, strict=True)
        ]
        return PersonaSet(day_type, clustering, groups, personas, suggested)

    def _named(self, personas: list[Persona]) -> list[Persona]:
        everyone = {str(days): Outline(routine) for days, routine in self.everyone.items()}
        outlines = {
            one: list(map(Outline, one.routines)) for one in personas if one.routines and one.segment != UNASSIGNED
        }
        telling = {one: told for one, days in outlines.items() if (told := [day for day in days if not day.is_blank])}
        names = dict(zip(telling, segment_names(list(telling.values()), everyone), strict=True))
        return [
            replace(one, name=names.get(one, one.name), description=describe(outlines[one], everyone))
            if one in outlines
            else one
            for one in personas
        ]


def _plain_words(segment: int, groups: Groups, quality: dict) -> tuple[str, str]:
    """The name and description of a group that has no routine to be named after."""
    if segment == UNASSIGNED:
        if groups.pools_small_segments:
            return "Unassigned or in small segments", "People who fit no segment, or one that is too small to show."
        return "Unassigned", "People who fit no segment."
    if quality["verdict"] == "none":
        return f"Group {segment}", "The evidence does not support reading this group as a persona."
    return f"Segment {segment}", "Too few of its people are left to describe once privacy is protected."
