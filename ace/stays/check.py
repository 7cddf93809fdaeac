"""The data check: how the file was read, what cleaning cost, and what looks suspect. It holds aggregates only."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from ace.stays.chains import DAY_SECONDS, Chains
from ace.stays.cleaning import LOSSLESS_RULES, RULES, WAYS_OUT
from ace.stays.clock import date_text
from ace.stays.records import Stays

QUANTILES = {"p10": 0.1, "median": 0.5, "p90": 0.9}
NOTABLE_SHARE = 0.05
MIN_STAYS_FOR_A_RHYTHM = 200
MANY_LABELS = 200


@dataclass(frozen=True, kw_only=True)
class DataCheck:
    rows_read: int
    people_read: int
    stays: int  # after cleaning, before they are cut into days
    users: int
    chains: int

    files: int
    file_format: str
    columns: dict[str, str]
    time_format: str
    timezone: str | None
    timezone_source: str | None
    other_timezone_share: float
    at_sea: bool = False
    crs: str

    lost: dict[str, dict[str, int]]  # by rule: the rows, and the people left with none
    overlaps_trimmed: int
    ends_inferred: int
    days_dropped: int

    first_day: str
    last_day: str
    day_start_hour: int
    usual_first_hour: int | None  # where most people's records begin on the same stroke of the clock, as diaries do
    weekend_chains: int
    users_with_weekday: int
    users_with_weekend: int
    days_per_person: dict[str, float]
    stays_per_chain: dict[str, float]
    share_of_day_observed: dict[str, float]
    starts_by_hour: list[int]  # 24 counts, without stays cut at midnight or at the opening of a diary

    places: int
    homes_found: int
    labels: int
    blank_labels: int
    unknown_place_share: float | None = None  # of stays; known only after the place look-up

    @property
    def advice(self) -> list[str]:
        return [*self._on_reading(), *self._on_time(), *self._on_content()]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"advice": self.advice}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "DataCheck":
        return cls(**{known.name: values[known.name] for known in fields(cls) if known.name in values})

    def _on_reading(self) -> Iterator[str]:
        if self.at_sea:
            yield "Most points lie at sea. Check that longitude and latitude are not swapped, and check input_crs."
        for rule, loss in self.lost.items():
            if rule not in LOSSLESS_RULES and (share := loss["rows"] / self.rows_read) >= NOTABLE_SHARE:
                yield f"{share:.0%} of rows were dropped: {RULES[rule]}. {WAYS_OUT.get(rule, '')}".strip()
        if (share := self.overlaps_trimmed / self.rows_read) >= NOTABLE_SHARE:
            yield f"{share:.0%} of rows overlap an earlier stay and were trimmed. Check that each id is one person."
        if (share := self.ends_inferred / self.stays) >= NOTABLE_SHARE:
            yield (
                f"{share:.0%} of stays have no end time, so each lasts until the next or for checkin_cap_seconds. "
                'If a column holds the end, name it with stay_columns={"end_time": "COLUMN"}.'
            )

    def _on_time(self) -> Iterator[str]:
        if self.other_timezone_share >= NOTABLE_SHARE:
            yield (
                f"About {self.other_timezone_share:.0%} of stays lie where clocks differ from {self.timezone}. "
                "Write each time as its local clock showed it, with no offset, or run each region by itself."
            )
        if self.usual_first_hour not in (None, self.day_start_hour):
            yield (
                f"Most people's records begin at {self.usual_first_hour:02}:00, as survey diaries do, but days are cut "
                f"at {self.day_start_hour:02}:00. Set day_start_hour={self.usual_first_hour}."
            )
        starts = sum(self.starts_by_hour)
        if starts >= MIN_STAYS_FOR_A_RHYTHM and sum(self.starts_by_hour[1:5]) > starts * 4 / 24:
            yield (
                "Stays begin more often between 01:00 and 05:00 than in the rest of the day. Times in UTC need a Z or "
                "an offset, and local times must not have a Z; check timezone too."
            )

    def _on_content(self) -> Iterator[str]:
        if (observed := self.share_of_day_observed["median"]) < 0.25:
            yield f"A typical day is only {observed:.0%} observed, so segments may reflect when people are recorded."
        if self.days_per_person["median"] <= 1:
            yield "Most people have a single day, so segments describe that day and not a routine."
        if 2 * self.homes_found < self.users:
            yield (
                f"Home is known for {self.homes_found:,} of {counted(self.users)}, which weakens maps and census "
                "profiles. If you know people's homes, set home_table_path."
            )
        for day_type, users in (("weekday", self.users_with_weekday), ("weekend", self.users_with_weekend)):
            if not users:
                yield f"There are no {day_type} chains, so there will be no {day_type} results."
        if self.labels > MANY_LABELS:
            yield f"The label column has {self.labels:,} values. Group them into kinds of place, or check label_column."
        if (self.unknown_place_share or 0) >= NOTABLE_SHARE:
            yield (
                f"{self.unknown_place_share:.0%} of stays have no place vector and count as an unknown place. "
                "Check that the raster or POIs cover the study area."
            )


@dataclass(frozen=True, eq=False)
class Tally:
    """What the check needs to know of the stays themselves. The tallies of partitions add up."""

    stays: int = 0
    ends_inferred: int = 0
    blank_labels: int = 0
    days_dropped: int = 0
    # (seconds of a day,) the people whose record opens at each, and (24,) the later starts, but for those at midnight
    first_times: np.ndarray = field(default_factory=lambda: np.zeros(DAY_SECONDS, np.int64))
    later_hours: np.ndarray = field(default_factory=lambda: np.zeros(24, np.int64))

    @classmethod
    def of(cls, stays: Stays, days_dropped: int) -> "Tally":
        clock_time = stays.clock.reading(stays.start) % DAY_SECONDS
        opens_record = np.diff(stays.person, prepend=-1) > 0
        return cls(
            stays=len(stays),
            ends_inferred=int(stays.inferred.sum()),
            blank_labels=int((stays.label < 0).sum()),
            days_dropped=days_dropped,
            first_times=np.bincount(clock_time[opens_record], minlength=DAY_SECONDS),
            later_hours=np.bincount(clock_time[~opens_record & (clock_time > 0)] // 3600, minlength=24),
        )

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, count.name) + getattr(other, count.name) for count in fields(self)))


def check_data(stays: Stays, tally: Tally, chains: Chains, places: pd.DataFrame, crs: str) -> DataCheck:
    """`stays` tells how the file was read and what was lost, and need have no rows."""
    reading, first_times = stays.reading, tally.first_times
    usual_first = int(first_times.argmax())
    is_diary = usual_first % 3600 == 0 and first_times[usual_first] > max(first_times.sum() / 2, 9)
    first_hours = 0 if is_diary else np.append(0, first_times[1:]).reshape(24, -1).sum(axis=1)
    return DataCheck(
        rows_read=reading.rows,
        people_read=reading.people,
        stays=tally.stays,
        users=chains.n_people,
        chains=len(chains),
        files=reading.files,
        file_format=reading.form,
        columns=reading.columns,
        time_format=reading.time_format,
        timezone=reading.timezone,
        timezone_source=reading.timezone_source,
        other_timezone_share=round(reading.other_timezone_share, 2),
        at_sea=reading.at_sea,
        crs=crs,
        lost={rule: asdict(stays.losses[rule]) for rule in RULES if rule in stays.losses},
        overlaps_trimmed=stays.trimmed,
        ends_inferred=tally.ends_inferred,
        days_dropped=tally.days_dropped,
        first_day=date_text(chains.day.min()),
        last_day=date_text(chains.day.max()),
        day_start_hour=chains.day_start_hour,
        usual_first_hour=usual_first // 3600 if is_diary else None,
        weekend_chains=int(chains.weekend.sum()),
        users_with_weekday=len(np.unique(chains.person[~chains.weekend])),
        users_with_weekend=len(np.unique(chains.person[chains.weekend])),
        days_per_person=_spread(np.bincount(chains.person)),
        stays_per_chain=_spread(chains.lengths),
        share_of_day_observed=_spread(chains.coverage),
        starts_by_hour=(tally.later_hours + first_hours).tolist(),
        places=len(places),
        homes_found=int(places.is_home.sum()),
        labels=len(chains.label_names),
        blank_labels=tally.blank_labels if "label" in reading.columns else 0,
    )


def counted(number: int, one: str = "person", many: str = "people") -> str:
    return f"{number:,} {one if number == 1 else many}"


def _spread(values: np.ndarray) -> dict[str, float]:
    quantiles = np.quantile(values, list(QUANTILES.values()), method="lower")
    return {
        name: round(float(value), 3)
        for name, value in zip([*QUANTILES, "mean"], [*quantiles, values.mean()], strict=True)
    }
