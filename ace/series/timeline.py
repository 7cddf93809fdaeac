"""Putting readings on a regular grid of times."""

import re
from dataclasses import replace
from datetime import tzinfo

import numpy as np
import pandas as pd

from ace.core.columns import Column
from ace.core.errors import InputError
from ace.core.times import Times
from ace.series.settings import SeriesSettings
from ace.stays.clock import Clock, known_zone

MOST_READINGS = 100_000_000
LEAST_FILLED = 0.1


def refuse_too_large(steps: int, nodes: int, name: str, most_nodes: int | None = None) -> None:
    if most_nodes and nodes > most_nodes:
        raise InputError(
            f"{name} has {nodes:,} nodes, and the limit is {most_nodes:,}. "
            "Check that each row is a time, or take one district at a time."
        )
    if steps * nodes > MOST_READINGS:
        raise InputError(
            f"{name} has {steps:,} steps of {nodes:,} nodes, and the limit is {MOST_READINGS:,} readings. "
            "Use a shorter period or a longer step."
        )


def step_seconds(step: str) -> int:
    """
    >>> step_seconds("5min"), step_seconds("3H"), step_seconds("1 day")
    (300, 10800, 86400)
    """
    # pandas would read a bare number as nanoseconds, and M, which some mean as months, as minutes.
    unclear = re.fullmatch(r"[\d.\s]*M?", step)
    try:
        seconds = 0 if unclear else pd.Timedelta(step.lower().replace("d", "D").replace("w", "W")).total_seconds()
    except ValueError:
        seconds = 0
    if not seconds >= 1 or seconds % 1:
        raise InputError(f"step is {step!r}. Give a whole number of seconds or more, with its unit, as in 5min or 3h.")
    return int(seconds)


def step_text(seconds: int) -> str:
    """
    >>> step_text(300), step_text(86_400), step_text(90)
    ('5min', '1d', '90s')
    """
    unit, size = next(pair for pair in (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1)) if not seconds % pair[1])
    return f"{seconds // size}{unit}"


def step_of(index: pd.Index) -> int | None:
    """The seconds between a series' rows; None if it has no times."""
    return int(pd.Timedelta(index.freq).total_seconds()) if isinstance(index, pd.DatetimeIndex) else None


def regular(first: pd.Timestamp | int, step: int | None, steps: int) -> pd.Index:
    """Times `step` seconds apart, or with no step, row numbers."""
    if step is None:
        return pd.RangeIndex(first, first + steps, name="time")
    return pd.date_range(first, periods=steps, freq=f"{step}s", name="time", unit="s")


def stated_times(steps: int, settings: SeriesSettings) -> pd.Index:
    """The times of a series that has none of its own."""
    if settings.start is None and settings.step is None:
        return regular(0, None, steps)
    if settings.start is None or settings.step is None:
        raise InputError("The series has no times, so it needs both, as in --set start=2012-03-01 --set step=5min.")
    return regular(_start(settings), step_seconds(settings.step), steps)


def _start(settings: SeriesSettings) -> pd.Timestamp:
    try:
        start = pd.to_datetime(settings.start, format="ISO8601").floor("s")
    except ValueError:
        start = pd.NaT
    if pd.isna(start):
        raise InputError(f"start is {settings.start!r}. Write it as in 2012-03-01 or 2012-03-01T06:30.")
    return start.tz_convert(known_zone(settings.timezone)) if start.tz and settings.timezone else start


def place_times(
    column: Column, times: Times, settings: SeriesSettings, zone: tzinfo | str | None, name: str
) -> tuple[pd.Index, np.ndarray]:
    """The regular times that span the rows, and each row's position among them. `zone` is the column's own."""
    if (blank := np.isnan(times.seconds)).any():
        column.refuse(blank, "is not a time. Fill it in, or remove the row.")
    seconds = times.seconds.astype(np.int64)
    distinct = np.unique(seconds)
    if len(distinct) < 2:
        raise InputError(f"{name} has only one time. Give a row for each time.")
    step = _commonest(np.diff(distinct))
    if settings.step and step_seconds(settings.step) != step:
        raise InputError(f"{name} has a step of {step_text(step)}, not {settings.step}. Resample it to that step.")
    zone = known_zone(settings.timezone) if settings.timezone else zone
    if (astray := seconds % step != _commonest(distinct % step)).any():
        if not times.absolute:
            column.refuse(astray, f"is off the series' step of {step_text(step)}. Resample it to a regular step.")
        # Steps such as days are regular on the local clock alone.
        local = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone).tz_localize(None).as_unit("s")
        return place_times(column, replace(times, seconds=local.asi8, absolute=False), settings, zone, name)
    steps = int(distinct[-1] - distinct[0]) // step + 1
    if len(distinct) < LEAST_FILLED * steps:
        farthest = distinct[np.abs(distinct - np.median(distinct)).argmax()]
        column.refuse(seconds == farthest, "is so far from the rest that most steps would be empty. Remove that part.")
    first = pd.Timestamp(distinct[0], unit="s")
    if times.absolute:
        first = first.tz_localize("UTC").tz_convert(zone)
    if settings.start and _start(settings).tz_localize(None) != first.tz_localize(None):
        raise InputError(f"{name} has its own times, which begin at {first}, not {settings.start}. Leave out start.")
    return regular(first, step, steps), (seconds - distinct[0]) // step


def shown_twice(times: Times, settings: SeriesSettings) -> np.ndarray:
    """True for clock times in the hour that is repeated when the clocks go back."""
    seconds = times.seconds.astype(np.int64)
    zone = known_zone(settings.timezone) if settings.timezone and not times.absolute else None
    clock = Clock.covering(zone, seconds.min(), seconds.max())
    return clock.instant(seconds) != clock.instant(seconds, second_pass=True)


def _commonest(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])
