"""Two sentences on each segment: what its day is like, and how it differs from everyone's."""

from collections.abc import Sequence

import numpy as np

from ace.personas.functions import ROLE_NAMES, UNKNOWN
from ace.personas.names import distinctive_place, when
from ace.personas.outline import Outline
from ace.personas.vocabulary import listed

# A habit sets a segment apart if it is this much above or below everyone's.
TELLING_RATIO = 1.15
PLAIN_PLACES = dict(zip(ROLE_NAMES, ("home", "one main place", "a variety of places"), strict=True))
PLAIN_PLACES[UNKNOWN] = "places of unknown kind"


def describe(days: Sequence[Outline], everyone: dict[str, Outline]) -> str:
    """From the outline of a segment's weekdays, its weekend days, or both in that order."""
    told = [_day(outline, everyone[outline.routine.days]) for outline in days]
    if len(told) > 1:
        return f"On weekdays {told[0]}. At weekends {told[1]}."
    return f"{told[0][0].upper()}{told[0][1:]}. {_contrast(days[0], everyone[days[0].routine.days])}."


def _day(outline: Outline, everyone: Outline) -> str:
    if outline.is_blank:
        return "too few are seen at the same time and kind of place to describe their day"
    if outline.routine.away is None:
        if (place := distinctive_place(outline, everyone)) is None:
            return f"they are seen most {when(outline.busiest_hour)}, and no kind of place sets them apart"
        usual = everyone.routine.profile.recorded[everyone.routine.functions.index(place)].sum()
        return (
            f"they spend {outline.places[place]:.0%} of their recorded time at {_place(place)} "
            f"(everyone: {usual:.0%}), most often {when(outline.busiest_hour_at(place))}"
        )
    if outline.routine.hours_away < 0.5:
        return "they stay at home all day, or nearly"
    if not outline.spells:
        return f"they are mostly at home, and likeliest to be out {when(outline.busiest_hour)}{_places(outline)}"
    hours = "day and night" if outline.hours >= 20 else outline.times
    return f"most are out {hours}{', with a break at home for many' * outline.breaks_at_home}{_places(outline)}"


def _places(outline: Outline) -> str:
    leading = [(name, share) for name, share in outline.places.items() if share >= 0.15][:2]
    if not leading:
        return ""
    parts = [f"{_place(name)} ({share:.0%})" for name, share in leading]
    most = sum(share for _, share in leading) > 0.5
    return f"; their time away {'goes mainly to' if most else 'is spread widely, led by'} {listed(parts)}"


def _place(name: str) -> str:
    return PLAIN_PLACES.get(name, f"“{name}”")


def _contrast(outline: Outline, everyone: Outline) -> str:
    own, usual = outline.routine, everyone.routine
    candidates = (
        (own.hours_away, usual.hours_away, "spend {} time out ({:g} h against {:g})", "less", "more"),
        (own.habits.distance_km, usual.habits.distance_km, "travel {} ({:g} km against {:g})", "less", "further"),
        (own.habits.stays, usual.habits.stays, "make {} stays ({:g} against {:g})", "fewer", "more"),
    )
    facts = [
        (abs(ratio), words.format(more if ratio > 0 else less, value, other))
        for value, other, words, less, more in candidates
        if abs(ratio := np.log((value + 0.5) / (other + 0.5))) >= np.log(TELLING_RATIO)
    ]
    if not facts:
        return "They travel about as far as people in general, and make about as many stays"
    return f"Compared with everyone, they {listed([words for _, words in sorted(facts, reverse=True)[:2]])}"
