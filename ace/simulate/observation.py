"""What a phone records of a life: some days, some stays, parts of those, and never the exact spot."""

from dataclasses import dataclass, replace

import numpy as np

from ace.simulate.days import SHORTEST_HOURS
from ace.simulate.visits import Visits

GPS_METRES = 12


@dataclass(frozen=True)
class Gaps:
    """The odds of each kind of gap for a typical person."""

    day: float  # a whole day is missing
    edge: float  # a day's record starts late, or ends early
    stay: float  # a short stay is missed; long ones are missed less
    hole: float  # a long stay has a hole in it
    trim_hours: float  # mean time lost at each end of a stay


def draw_gaps(strength: float, rng: np.random.Generator) -> Gaps:
    day = 0.9 * rng.lognormal(0, 0.08)
    others = np.array([0.15, 0.15, 0.12, 0.05]) * rng.lognormal(0, 0.3, 4)
    return Gaps(strength * day, *(strength * others))


def observe(stays: Visits, people: int, days: int, gaps: Gaps, rng: np.random.Generator) -> Visits:
    """The record of these stays. How well a person is seen has nothing to do with their routine."""
    days_faintness = rng.lognormal(0, 0.75, people)
    faintness = np.sqrt(days_faintness) * rng.lognormal(0, 0.6, people)  # within a day

    def strikes(odds: np.ndarray) -> np.ndarray:
        return rng.random(odds.shape) < odds / (1 + odds)

    every_day = np.ones((people, days))
    seen = ~strikes(gaps.day * days_faintness[:, None] * every_day)
    lost_first, lost_last = (
        strikes(gaps.edge * faintness[:, None] * every_day) * rng.uniform(0, hours, seen.shape) for hours in (9, 6)
    )
    # Whoever is in a panel was seen at some time, so on one day no stay is missed.
    sure_day = (rng.random(seen.shape) + seen).argmax(axis=1)
    seen[np.arange(people), sure_day] = True

    trims = rng.exponential(gaps.trim_hours, (2, len(stays))) * faintness[stays.person]
    trims = np.minimum(trims, (stays.end - stays.start) / 4)
    pieces, day = _cut_at_midnight(replace(stays, start=stays.start + trims[0], end=stays.end - trims[1]))
    who = pieces.person
    missed = strikes(gaps.stay * faintness[who] / (1 + pieces.end - pieces.start)) & (day != sure_day[who])
    start = np.maximum(pieces.start, 24 * day + lost_first[who, day])
    end = np.minimum(pieces.end, 24 * (day + 1) - lost_last[who, day])
    pieces = replace(pieces, start=start, end=end)[seen[who, day] & ~missed & (end > start)]
    record = pieces.joined(pieces.follows_own() & (pieces.start == np.roll(pieces.end, 1)))

    holed = strikes(gaps.hole * faintness[record.person]) & (record.end - record.start > 3)
    record = _with_holes(record, holed, rng).lasting(SHORTEST_HOURS)
    return replace(record, point=record.point + rng.normal(0, GPS_METRES, record.point.shape))


def _cut_at_midnight(stays: Visits) -> tuple[Visits, np.ndarray]:
    first_day = (stays.start // 24).astype(int)
    counts = np.ceil(stays.end / 24).astype(int) - first_day
    source = np.repeat(np.arange(len(stays)), counts)
    day = first_day[source] + np.arange(len(source)) - (counts.cumsum() - counts)[source]
    whole = stays[source]
    return replace(whole, start=np.maximum(whole.start, 24 * day), end=np.minimum(whole.end, 24 * (day + 1))), day


def _with_holes(stays: Visits, holed: np.ndarray, rng: np.random.Generator) -> Visits:
    hours = stays.end - stays.start
    opens = stays.start + hours * rng.uniform(0.1, 0.6, len(stays))
    closes = opens + hours * rng.uniform(0.05, 0.35, len(stays))
    return Visits.in_order([replace(stays, end=np.where(holed, opens, stays.end)), replace(stays, start=closes)[holed]])
