"""A routine: everything that is said about one group's weekdays, or its weekend days."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ace.core.reporting.disclosure import Disclosure
from ace.personas.functions import Functions
from ace.personas.habits import CommonChain, Diaries, Habits
from ace.personas.profiles import SLOTS, Profile, profiles, slot_bits
from ace.stays.chains import Chains, DayType

# With less than this, the records do not show when people are at home and when they are out.
LEAST_OBSERVED = 0.2
LEAST_HOME_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Routine:
    days: DayType  # weekday or weekend
    functions: tuple[str, ...]
    day_start_hour: int
    profile: Profile
    habits: Habits
    chains: list[CommonChain]
    # (SLOTS,) the share of people away from home; None if the records are too thin or too few homes are known.
    away: np.ndarray | None

    @property
    def hours_away(self) -> float:
        return np.nan if self.away is None else round(float(self.away.mean()) * 48) / 2


class Days:
    """The chosen people's days of one type."""

    def __init__(
        self, chains: Chains, places: pd.DataFrame, functions: Functions, days: DayType, among: np.ndarray
    ) -> None:
        labelled = replace(chains, label=functions.of_stay, label_names=functions.names)
        self.chains = labelled.select(chains.of_type(days) & among[chains.person])
        self.days, self.has_home = days, functions.has_home
        self.bits = slot_bits(self.chains)
        self.diaries = Diaries(self.chains, places, functions.has_home, np.bincount(chains.person))

    def routines(self, group: np.ndarray, groups: int, rules: Disclosure) -> list[Routine | None]:
        """Each group's routine, or None if too few of its people have such days. `group` has one value a person."""
        parts = zip(
            profiles(self.chains, self.bits, group, groups, rules),
            self.diaries.habits(group, groups, rules),
            self.diaries.common_chains(group, groups, rules),
            strict=True,
        )
        names, hour = self.chains.label_names, self.chains.day_start_hour
        return [
            None if np.isnan(habits.stays) else Routine(self.days, names, hour, day, habits, chains, self._away(day))
            for day, habits, chains in parts
        ]

    def _away(self, profile: Profile) -> np.ndarray | None:
        known = np.flatnonzero(~np.isnan(profile.observed))
        if not self.has_home or len(known) < SLOTS / 2 or np.nansum(profile.observed) < LEAST_OBSERVED * SLOTS:
            return None
        if profile.recorded[0].sum() < LEAST_HOME_SHARE:
            return None
        return 1 - np.interp(np.arange(SLOTS), known, profile.exact[0, known], period=SLOTS)
