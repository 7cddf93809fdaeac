"""A short, distinct name for each segment, made by rule from what sets it apart."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ace.core.reporting.style import shortened
from ace.personas.functions import ROLE_NAMES, UNKNOWN
from ace.personas.outline import Outline
from ace.personas.vocabulary import NO_MEANING, meaning_of, part_of_day

LONGEST_FUNCTION = 32
STRONGEST_HABIT = 3.0  # where people go says more than how far, however unlike the distances are
HABIT_WORDS = {
    "distance_km": ("shorter trips", "longer trips"),
    "stays": ("fewer stops", "more stops"),
}


def segment_names(segments: Sequence[Sequence[Outline]], everyone: dict[str, Outline]) -> list[str]:
    """One name for each segment, from the outline of its weekdays, its weekend days, or both in that order."""
    stems = [_stem(days, everyone) for days in segments]
    names = []
    for days, stem in zip(segments, stems, strict=True):
        alike = [other for other, its_stem in zip(segments, stems, strict=True) if its_stem == stem]
        rivals = [other[0] for other in alike if other is not days and _same_hours(other[0], days[0])]
        qualifier = max(_qualifiers(days[0], rivals, stem), default=(0, ""))[1] if rivals else ""
        # A name that tells of two kinds of day has no room for hours, unless it needs them.
        timed = days[0].spells and days[0].hours < 20 and (len(days) == 1 or len(alike) > len(rivals) + 1)
        hours = f", {'out ' * ('out' not in stem.lower().split())}{days[0].times}"
        names.append(stem + f" ({qualifier})" * bool(qualifier) + hours * bool(timed))
    return numbered(names)


def numbered(names: Sequence[str]) -> list[str]:
    """
    >>> numbered(["Day out", "At home", "Day out"])
    ['Day out (A)', 'At home', 'Day out (B)']
    """
    totals, seen = Counter(names), Counter[str]()
    distinct = []
    for name in names:
        lap, letter = divmod(seen[name], 26)
        distinct.append(f"{name} ({chr(ord('A') + letter) * (lap + 1)})" if totals[name] > 1 else name)
        seen[name] += 1
    return distinct


def _stem(days: Sequence[Outline], everyone: dict[str, Outline]) -> str:
    first, *others = (_pattern(outline, everyone[outline.routine.days]) for outline in days)
    if not others or others[0] == first or any(outline.routine.away is None for outline in days):
        return first
    weekend = others[0][0].lower() + others[0][1:].partition(", often")[0]
    return f"{first}; {weekend}{'' if 'weekend' in weekend else ' at weekends'}"


def _pattern(outline: Outline, everyone: Outline) -> str:
    if outline.routine.away is None:
        return _by_records(outline, everyone)
    if not outline.spells:
        return _home_based(outline)
    if outline.hours >= 20:
        return "Away day and night"
    place = outline.usual_place
    meaning = meaning_of(place) if place else NO_MEANING
    is_duty = outline.is_anchored or not meaning.outing
    stem = _duty(outline, meaning.workday) if is_duty else _outing(outline, meaning.outing)
    return f"{stem}: {_function(place)}" if place and meaning is NO_MEANING and "shift" not in stem else stem


def _home_based(outline: Outline) -> str:
    if outline.routine.hours_away < 0.5:
        return "At home all day"
    if outline.routine.hours_away >= 4.5:
        return f"Varied hours, often out {when(outline.busiest_hour)}"
    if outline.routine.days == "weekend":
        return "Quiet weekend at home"
    return f"Home-based, {part_of_day(outline.busiest_hour)} errands"


def _duty(outline: Outline, workday: str) -> str:
    """Work or study, by its hours."""
    start, hours = outline.start, outline.hours
    middle = part_of_day(start + hours / 2)
    if workday in ("School day", "Study day"):
        school = workday.split()[0]
        if hours < 5.5 or middle in ("evening", "night"):
            return f"{school} {_plural(middle)}"
        return f"Long {workday.lower()}" if hours >= 11 else workday
    if len(outline.spells) > 1:
        return "Split shift"
    if start < 3 or start + hours >= 27:
        return "Night shift"
    if hours >= 11:
        return "Long day"
    if start >= 16:
        return "Evening work"
    if hours < 5.5:
        return f"Part-time {_plural(middle)}"
    if start >= 11.5:
        return "Late shift"
    return "Early shift" if start <= 7.25 and start + hours <= 15.5 else workday or "Full day"


def _outing(outline: Outline, outing: str) -> str:
    start, hours, weekend = outline.start, outline.hours, outline.routine.days == "weekend"
    middle = part_of_day(start + hours / 2)
    if len(outline.spells) > 1:
        return "Out twice a day"
    if start >= 17 or start < 3:
        return "Nights out" if start < 3 or start + hours >= 22.5 else "Evenings out"
    # With no other function to go by, a day of mixed places that has much shopping in it is a shopping day.
    shopping = sum(share for name, share in outline.places.items() if meaning_of(name).outing == "Shopping")
    if shopping >= 0.45:
        return "Shopping weekend" if weekend else f"{middle.capitalize()} shopping"
    if hours < 5.5:
        return f"{middle.capitalize()} {outing.lower()}"
    if not outline.usual_place and outline.routine.habits.stays >= 5.5:
        return "On the move"
    if weekend or outing != NO_MEANING.outing:
        return "Days out"
    return "Early start" if start <= 6.5 else "Late start" if start >= 11.5 else "Day away from home"


def _by_records(outline: Outline, everyone: Outline) -> str:
    """For check-ins and other thin records, which show where people are seen but not when they are at home."""
    place = distinctive_place(outline, everyone)
    if place is None:
        return f"Mixed places {when(outline.busiest_hour)}"
    words = "Unknown places" if place == UNKNOWN else _function(place)
    return f"{words[:1].upper()}{words[1:]} {when(outline.busiest_hour_at(place))}"


def distinctive_place(outline: Outline, everyone: Outline) -> str | None:
    """The function whose share of the group's time most exceeds its share of everyone's, if that is by much."""
    usual = dict(zip(everyone.routine.functions, everyone.routine.profile.recorded.sum(axis=1), strict=True))
    excess = {name: share - usual[name] for name, share in outline.places.items()}
    place = max(excess, key=excess.__getitem__, default=None)
    return place if place and excess[place] >= 0.06 else None


def _same_hours(one: Outline, other: Outline) -> bool:
    if len(one.spells) != len(other.spells):
        return False
    return all(np.abs(np.subtract(*pair)).max() < 4 for pair in zip(one.spells, other.spells, strict=True))


def _qualifiers(outline: Outline, rivals: list[Outline], stem: str) -> Iterator[tuple[float, str]]:
    """Each way in which a segment differs from all its namesakes, with a strength that is 1 where it begins to tell."""
    strengths = [(10.0 * (outline.breaks_at_home and not any(r.breaks_at_home for r in rivals)), "home at midday")]
    for name, share in outline.places.items():
        if name not in (*ROLE_NAMES, UNKNOWN) and _function(name).lower() not in stem.lower():
            theirs = max(rival.time[rival.routine.functions.index(name)].sum() for rival in rivals)
            strengths.append(((share - theirs) / 0.06, f"more {_function(name)}"))
    for habit, (low, high) in HABIT_WORDS.items():
        own, *others = (np.log(getattr(each.routine.habits, habit) + 0.5) for each in (outline, *rivals))
        gaps = ((min(others) - own) / 0.2, low), ((own - max(others)) / 0.2, high)
        strengths += [(gap if gap < 1 else STRONGEST_HABIT - (STRONGEST_HABIT - 1) / gap, words) for gap, words in gaps]
    later = [(outline.busiest_hour - rival.busiest_hour + 12) % 24 - 12 for rival in rivals if not outline.spells]
    strengths += [(min(later) / 2, "later"), (-max(later) / 2, "earlier")] if later else []
    return ((strength, words) for strength, words in strengths if strength >= 1)


def _function(name: str) -> str:
    return shortened(name.replace("_", " "), LONGEST_FUNCTION)


def _plural(part: str) -> str:
    return "around midday" if part == "midday" else f"{part}s"


def when(hour: float) -> str:
    part = part_of_day(hour)
    return f"at {part}" if part in ("night", "midday") else f"in the {part}"
