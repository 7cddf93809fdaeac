"""Settings for reading stays and cutting them into days."""

from dataclasses import dataclass
from typing import Literal

from ace.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class StaySettings:
    stay_columns: dict[str, str] = setting(  # noqa: RUF009 (it makes a field with a factory)
        {}, 'The file\'s own column names, as in {"user_id": "imei"}. An empty name ignores that column.'
    )
    label_column: str | None = setting(None, "A column that gives each stay's purpose or kind of place.")
    timezone: str | None = setting(None, "The study's time zone, such as Europe/London. Default: that of the points.")
    date_order: Literal["day_first", "month_first", "year_first"] | None = setting(
        None, "How to read a date such as 03/04/25, where the file does not settle it."
    )
    duration_unit: Literal["seconds", "minutes", "hours"] | None = setting(
        None, "The unit of a `duration` column, in a file with no end time."
    )
    input_crs: str | None = setting(None, "The coordinate system of input points that are not in degrees.")
    projected_crs: str | None = setting(None, "The metric coordinate system for distances. Default: the UTM zone.")

    checkin_cap_seconds: int = setting(7200, "A record with no end lasts until the next one, or this long.", gt=0)
    merge_gap_seconds: int = setting(60, "Stays at one place with a gap no longer than this are one visit.", ge=0)
    min_stay_seconds: int = setting(120, "Shorter stays are dropped, unless their end was inferred.", ge=0)
    place_radius_metres: float = setting(100.0, "One person's stays this close together are one place.", ge=5)
    home_table_path: str | None = setting(None, "Your own table of homes: user_id, significant_place, is_home.")

    day_start_hour: int = setting(0, "The local hour at which a day begins; often 4 in surveys.", ge=0, le=23)
    weekend_days: tuple[str, ...] = setting(("saturday", "sunday"), "The days of the weekend.")
    holidays: tuple[str, ...] = setting((), "Dates, as in 2025-12-25, that count as weekend days.")
    min_stays_per_chain: int = setting(1, "Days with fewer stays are dropped. 2 drops days spent at home.", ge=1)

    max_stays_per_chain: int = setting(288, "A file with more stays on one person's day is refused.", ge=1, le=2048)
    max_stay_days: int = setting(366, "A file with a longer stay is refused.", ge=1)
    max_span_days: int = setting(7305, "A file whose stays span more days is refused.", ge=1, le=40_000)

    partition_stays: int = setting(250_000, "Stays prepared and embedded at once; results do not depend on it.", ge=1)
    dask_scheduler: str | None = setting(None, "Run the partitions on this Dask cluster, as in tcp://HOST:8786.")
