"""The outline of a routine: when its people are out, and where. Names and descriptions are made from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ace.personas.functions import ROLE_NAMES, UNKNOWN
from ace.personas.profiles import SLOTS, clock
from ace.personas.routines import Routine

PER_HOUR = SLOTS // 24
LONGEST_BREAK_HOURS = 2.5
SHORTEST_SPELL_HOURS = 2


class Spell(NamedTuple):
    """Slots in which most of a group is out. `last` is exclusive, and can lie in the next day."""

    first: int
    last: int

    @property
    def hours(self) -> float:
        return (self.last - self.first) / PER_HOUR


def spells_of(out: np.ndarray) -> list[Spell]:
    """The runs of True on the clock face, with short breaks bridged and short runs dropped.

    >>> spells_of((np.arange(96) >= 88) | (np.arange(96) < 24))
    [Spell(first=88, last=120)]
    """
    firsts, lasts = (np.flatnonzero(edges) for edges in (out & ~np.roll(out, 1), ~out & np.roll(out, 1)))
    if not len(firsts):
        return [Spell(0, SLOTS)] * bool(out[0])
    lasts = np.roll(lasts, -1) if lasts[0] < firsts[0] else lasts
    breaks = (np.roll(firsts, -1) - lasts) % SLOTS
    ends = np.flatnonzero((breaks > LONGEST_BREAK_HOURS * PER_HOUR) | (breaks == breaks.max()))
    starts = firsts[(np.roll(ends, 1) + 1) % len(firsts)].tolist()
    spells = (Spell(at, at + (end - at) % SLOTS) for at, end in zip(starts, lasts[ends].tolist(), strict=True))
    return sorted(spell for spell in spells if spell.hours >= SHORTEST_SPELL_HOURS)


@dataclass(frozen=True, eq=False)
class Outline:
    routine: Routine

    @cached_property
    def spells(self) -> list[Spell]:
        """The two longest times out, in order; none for a group that is mostly at home or thinly observed."""
        away = self.routine.away
        spells = [] if away is None else spells_of(away >= 0.5)
        return sorted(sorted(spells, key=lambda spell: -spell.hours)[:2])

    @property
    def hours(self) -> float:
        return sum(spell.hours for spell in self.spells)

    @property
    def start(self) -> float:
        """The clock hour at which the first spell begins."""
        return self.hour(self.spells[0].first) % 24

    @property
    def times(self) -> str:
        hour = self.routine.day_start_hour
        return " and ".join(f"{clock(first, hour)}\u2013{clock(last, hour)}" for first, last in self.spells)

    @property
    def breaks_at_home(self) -> bool:
        """Whether many come home in the middle of a long spell."""
        if self.routine.away is None or len(self.spells) != 1 or self.hours < 6:
            return False
        away = self.routine.away.take(np.arange(*self.spells[0]), mode="wrap")
        rim = np.minimum(np.maximum.accumulate(away), np.maximum.accumulate(away[::-1])[::-1])
        return bool((rim - away).max() >= 0.3)

    @cached_property
    def time(self) -> np.ndarray:
        """(functions, SLOTS) shares of the time away from home; of all the recorded time if that is not known."""
        time = self.routine.profile.recorded
        if self.routine.away is not None:
            time[0] = 0
        return time / (time.sum() or 1)

    @cached_property
    def places(self) -> dict[str, float]:
        """The share of `time` at each function that enough people are seen at, largest first."""
        shown = ~np.isnan(self.routine.profile.share).all(axis=1)
        shares = zip(self.routine.functions[:-1], self.time.sum(axis=1), shown, strict=False)
        named = {name: float(share) for name, share, is_shown in shares if is_shown and share}
        return dict(sorted(named.items(), key=lambda item: -item[1]))

    @property
    def is_blank(self) -> bool:
        """Whether so much is withheld that nothing can be said of when or where."""
        return self.routine.away is None and not self.places

    @property
    def usual_place(self) -> str | None:
        """The function that takes far more of the time away than any other. Roles do not count as functions."""
        name, share = next(iter(self.places.items()), ("", 0))
        return name if share >= 0.45 and name not in (*ROLE_NAMES, UNKNOWN) else None

    @property
    def is_anchored(self) -> bool:
        """Whether people go to the same place day after day, which a single day cannot show."""
        habits = self.routine.habits
        return habits.days_followed >= 3 and habits.main_place_share >= 0.5

    @property
    def busiest_hour(self) -> float:
        return self._peak_hour(self.time.sum(axis=0))

    def busiest_hour_at(self, function: str) -> float:
        return self._peak_hour(self.time[self.routine.functions.index(function)])

    def _peak_hour(self, curve: np.ndarray) -> float:
        """The hour around which a (SLOTS,) curve is highest, smoothed over about three hours."""
        smooth = gaussian_filter1d(curve, PER_HOUR, mode="wrap")
        return self.hour(int(smooth.argmax())) % 24

    def hour(self, slot: int) -> float:
        return self.routine.day_start_hour + slot / PER_HOUR
