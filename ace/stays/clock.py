"""The study's local clock and calendar."""

from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.stays.chains import DAY_SECONDS
from ace.stays.settings import StaySettings

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
CLOCK_CHANGE_GRID_SECONDS = 900


@dataclass(frozen=True, eq=False)
class Clock:
    """Converts between instants and clock readings, both as seconds since 1970. With no zone they are the same."""

    zone: str | None
    changes: np.ndarray  # (changes,) the instants at which the clock is put forward or back
    offsets: np.ndarray  # (changes + 1,) seconds ahead of UTC before, between and after them

    @classmethod
    def covering(cls, zone: str | None, first: int, last: int) -> "Clock":
        if zone is None:
            return cls(None, np.empty(0, np.int64), np.zeros(1, np.int64))
        grid = np.arange((first // DAY_SECONDS - 3) * DAY_SECONDS, last + 3 * DAY_SECONDS, CLOCK_CHANGE_GRID_SECONDS)
        local = pd.DatetimeIndex(grid.astype("datetime64[s]"), tz="UTC").tz_convert(ZoneInfo(zone)).tz_localize(None)
        offsets = local.as_unit("s").asi8 - grid
        changed = np.flatnonzero(np.diff(offsets)) + 1
        return cls(zone, grid[changed], offsets[np.append(0, changed)])

    def offset(self, instants: np.ndarray) -> np.ndarray:
        return self.offsets[np.searchsorted(self.changes, instants, side="right")]

    def reading(self, instants: np.ndarray) -> np.ndarray:
        """What the clock shows, except that it stands still through a repeated hour, so that order is kept."""
        if self.zone is None:
            return instants
        period = np.searchsorted(self.changes, instants, side="right")
        reached = np.append(np.iinfo(np.int64).min, self.changes + self.offsets[:-1] - 1)
        readings = instants + self.offsets[period]
        return np.maximum(readings, reached[period], out=readings)

    def instant(self, readings: np.ndarray, second_pass: bool = False) -> np.ndarray:
        """When the clock shows a reading. A skipped reading is taken as the moment of the change."""
        period = np.searchsorted(self.changes + self.offsets[1:], readings, side="right")
        if not second_pass:
            period = np.minimum(period, np.searchsorted(self.changes + self.offsets[:-1], readings, side="right"))
        return np.minimum(readings - self.offsets[period], np.append(self.changes, np.iinfo(np.int64).max)[period])


def known_zone(name: str) -> str:
    """The zone's standard spelling."""
    zones = {zone.casefold(): zone for zone in available_timezones()}
    if name.casefold() not in zones:
        nearest = get_close_matches(name.casefold(), zones, n=1)
        example = zones[nearest[0]] if nearest else "Europe/London"
        raise InputError(f"timezone={name!r} is not a time zone. Give a name such as {example}.")
    return zones[name.casefold()]


def is_weekend(day: np.ndarray, settings: StaySettings) -> np.ndarray:
    """True for weekend days and holidays; `day` counts from 1970-01-01, a Thursday."""
    weekend = np.zeros(7, dtype=bool)
    for name in settings.weekend_days:
        named = [len(name) >= 3 and weekday.startswith(name.lower()) for weekday in WEEKDAYS]
        if not any(named):
            raise InputError(f"weekend_days has {name!r}, which is not a day. Give names such as friday and saturday.")
        weekend |= named
    holidays = []
    for holiday in settings.holidays:
        try:
            holidays.append((date.fromisoformat(holiday) - date(1970, 1, 1)).days)
        except ValueError:
            raise InputError(f"holidays has {holiday!r}, which is not a date. Write it as in 2025-12-25.") from None
    return weekend[(day + 3) % 7] | np.isin(day, holidays)


def date_text(day: int) -> str:
    return str(np.datetime64(int(day), "D"))
