"""What is usual: the calendar, and each node's historical average for a time of day and kind of day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ace.series.timeline import step_of
from ace.stays.chains import DAY_SECONDS
from ace.stays.clock import is_weekend
from ace.stays.settings import StaySettings
from ace.traffic.settings import TrafficSettings

MOST_SLOTS = 288
HARMONICS = 4
CALENDAR_FEATURES = 2 * HARMONICS + 1 + 7
# With fewer, a weekday's own pattern cannot be told from chance, and some weekdays may not occur at all.
DAYS_FOR_WEEKDAYS = 28


@dataclass(frozen=True)
class Calendar:
    """(steps,) each, on the local clock. A series with no times is a day with one slot."""

    day: np.ndarray  # since 1970
    slot: np.ndarray  # of the day
    weekend: np.ndarray  # holidays included
    slots: int

    @classmethod
    def of(cls, index: pd.Index, settings: TrafficSettings) -> "Calendar":
        step = step_of(index)
        seconds = index.tz_localize(None).as_unit("s").asi8 if step else np.zeros(len(index), np.int64)
        slots = min(MOST_SLOTS, -(-DAY_SECONDS // step)) if step else 1
        day, second = np.divmod(seconds, DAY_SECONDS)
        weekend = is_weekend(day, StaySettings(weekend_days=settings.weekend_days, holidays=settings.holidays))
        return cls(day, second * slots // DAY_SECONDS, weekend, slots)

    @property
    def weekday(self) -> np.ndarray:
        return (self.day + 3) % 7


def totals(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    """(2, groups, nodes) the sum and the number of each group's readings."""
    member = sparse.csr_array((np.ones(len(group), np.float32), (group, np.arange(len(group)))), (groups, len(group)))
    return np.stack([member @ np.nan_to_num(values), member @ np.isfinite(values)])


class Routine:
    """Fitted to the training part alone."""

    def __init__(self, training: pd.DataFrame, settings: TrafficSettings) -> None:
        self.settings, self.values = settings, training.to_numpy()
        self.calendar = Calendar.of(training.index, settings)
        self.by_weekday = len(np.unique(self.calendar.day)) >= DAYS_FOR_WEEKDAYS
        self.centre = float(np.nanmean(self.values, dtype=np.float64))
        self.scale = float(np.nanstd(self.values, dtype=np.float64)) or 1.0
        self.floor = 0.0 if np.nanmin(self.values) >= 0 else -np.inf
        self.node_means = training.mean().fillna(self.centre).to_numpy(np.float32)

    def features(self, index: pd.Index) -> np.ndarray:
        """(steps, CALENDAR_FEATURES) waves of the time of day, weekend or not, and the weekday."""
        calendar = Calendar.of(index, self.settings)
        angle = 2 * np.pi * calendar.slot[:, None] / calendar.slots * np.arange(1, HARMONICS + 1)
        # What never varied in training has untrained weights, so it must not vary later.
        weekend = calendar.weekend * (self.calendar.weekend.any() and not self.calendar.weekend.all())
        weekday = np.eye(7)[calendar.weekday] * np.isin(np.arange(7), self.calendar.weekday) * self.by_weekday
        return np.column_stack([np.sin(angle), np.cos(angle), weekend, weekday]).astype(np.float32)

    def usual(self, index: pd.Index) -> np.ndarray:
        """(steps, nodes) the mean at that time of day on the most alike training days that have a reading.

        A training day is left out of its own mean. It would otherwise hold part of the answer, and the model would
        learn to trust the mean more than it deserves.
        """
        calendar, known = Calendar.of(index, self.settings), self.calendar
        moments, moment = np.unique(known.day * known.slots + known.slot, return_inverse=True)
        own_row = pd.Index(moments).get_indexer(calendar.day * known.slots + calendar.slot)
        own = totals(moment, self.values, len(moments) + 1)  # the last, which is empty, serves other days
        usual = np.tile(self.node_means, (len(index), 1))
        for known_kind, kind in zip(self._kinds(known), self._kinds(calendar), strict=True):
            alike = totals(known_kind * known.slots + known.slot, self.values, 14 * known.slots)
            total, count = (
                alike[part, kind * known.slots + calendar.slot] - own[part, own_row] for part in range(len(own))
            )
            np.divide(total, count, out=usual, where=count > 0)
        return usual

    def _kinds(self, calendar: Calendar) -> list[np.ndarray]:
        """Ways to group days, from the coarsest to the finest."""
        weekend = calendar.weekend.astype(int)
        return [0 * weekend, weekend, 7 * weekend + calendar.weekday][: 2 + self.by_weekday]
