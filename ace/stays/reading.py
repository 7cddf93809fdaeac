"""From a user's table to stays: which column is which, what the times mean, and which rows are incomplete."""

from dataclasses import replace
from difflib import get_close_matches
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from ace.core.columns import Column, is_text, matches
from ace.core.errors import InputError
from ace.core.geo import time_zones
from ace.core.points import LATITUDE_NAMES, LONGITUDE_NAMES, POINT_NAMES, read_points
from ace.core.tables import PERSON_NAMES, Source, Table, name_key, read_table
from ace.core.times import Times, read_times
from ace.stays.chains import DAY_SECONDS
from ace.stays.cleaning import refuse_heavy_loss
from ace.stays.clock import Clock, known_zone
from ace.stays.records import Reading, Stays
from ace.stays.settings import StaySettings

DURATION_SECONDS = {
    **dict.fromkeys(("duration_s", "duration_sec", "duration_secs", "duration_seconds", "seconds"), 1),
    **dict.fromkeys(("duration_min", "duration_mins", "duration_minutes", "minutes"), 60),
    **dict.fromkeys(("duration_h", "duration_hours", "hours"), 3600),
}
# Each list is in order of preference.
NAMES = {
    "user_id": PERSON_NAMES,
    "start_time": (
        *("start_time", "started_at", "start_datetime", "start_timestamp", "arrival_time", "start", "arrival"),
        *(
            "t_start",
            "time_start",
            "begin_time",
            "datetime",
            "timestamp",
            "checkin_time",
            "local_time",
            "utc_time",
            "time",
        ),
    ),
    "end_time": (
        *("end_time", "finished_at", "end_datetime", "end_timestamp", "departure_time", "end", "departure"),
        *(
            "t_end",
            "time_end",
            "leaving_datetime",
            "leaving_time",
            "leave_time",
            "ended_at",
            "finish_time",
            "stop_time",
        ),
    ),
    "duration": (*DURATION_SECONDS, "duration", "stay_duration", "dwell_time"),
    "tz_offset": ("tz_offset",),
    "end_inferred": ("end_inferred",),
    "significant_place": ("significant_place",),
    "row": ("row",),
    "col": ("col",),
}
POINT_KEYS = ("longitude", "latitude", "geometry")
NOISE_PLACE = "-1"
PLAUSIBLE_SECONDS = (-2_208_988_800, 7_258_118_400)  # 1900 to 2200


def read_stays(source: Source, settings: StaySettings) -> Stays:
    """The complete rows of a stay table, as they come. An end that the file lacks is set to the start."""
    zone = known_zone(settings.timezone) if settings.timezone else None
    wanted = [*chain(*NAMES.values()), *POINT_NAMES, *settings.stay_columns.values(), settings.label_column or ""]
    table = read_table(source, "stay file", only=filter(None, wanted))
    columns = _find_columns(table, settings)

    person, user_ids = columns["user_id"].ids()
    columns["user_id"].refuse_rounded_ids()
    points = [columns[key] for key in POINT_KEYS if key in columns]
    longitude, latitude, at_zero = read_points(points, table.crs, settings.input_crs, "input_crs")
    start, end = _times(columns, settings)
    label, label_names = columns["label"].labels() if "label" in columns else (np.full(len(table), -1, np.int32), ())
    inferred = np.isnan(end.seconds)
    if "end_inferred" in columns:
        inferred |= matches(columns["end_inferred"].text(), "(?i)^(1|true)$")
    rules = {
        "no_person": person < 0,
        "no_start": np.isnan(start.seconds),
        "no_position": np.isnan(longitude),
        "at_zero": at_zero,
    }
    complete = ~np.any(list(rules.values()), axis=0)
    _refuse_past_limits(start.seconds, end.seconds, complete, columns, settings)

    names = {key: column.name for key, column in columns.items()}
    stays = Stays(
        user_ids=user_ids,
        label_names=tuple(label_names),
        own_place_names=np.empty(0, dtype=object),
        clock=Clock.covering(None, 0, 0),
        reading=Reading(len(table), len(user_ids), table.n_files, table.form, names, start.form, None, None),
        person=person,
        start=np.where(complete, start.seconds, 0).astype(np.int64),
        end=np.where(complete, np.where(np.isnan(end.seconds), start.seconds, end.seconds), 0).astype(np.int64),
        inferred=inferred,
        longitude=longitude,
        latitude=latitude,
        label=label,
    )
    stays = _with_optional_columns(stays, columns)
    kept = np.ones(len(table), dtype=bool)
    for rule, rows in rules.items():
        stays = stays.without(rule, rows[kept])
        kept &= ~rows
    refuse_heavy_loss(stays, table.name)
    offset = columns["tz_offset"].numbers()[kept] if "tz_offset" in columns else None
    return _on_local_clock(stays, start.absolute, zone, offset, table.name)


def _find_columns(table: Table, settings: StaySettings) -> dict[str, Column]:
    mapped, keys = settings.stay_columns, [*NAMES, *POINT_KEYS]
    for key in mapped.keys() - keys:
        nearest = get_close_matches(key, keys, n=1, cutoff=0)[0]
        raise InputError(f"stay_columns has the key {key!r}; did you mean {nearest!r}? Its keys are {', '.join(keys)}.")
    found = {key: table.find(*aliases) for key, aliases in NAMES.items() if key not in mapped}
    if not any(mapped.get(key) for key in POINT_KEYS):
        points = table.point_columns()
        found |= dict(zip(POINT_KEYS[2:] if len(points) == 1 else POINT_KEYS, points, strict=False))
    elif not mapped.get("geometry"):
        found |= {"longitude": table.find(*LONGITUDE_NAMES), "latitude": table.find(*LATITUDE_NAMES)}
    found |= {
        key: name and table.require(name, way_out=f"Check {key} in stay_columns.") for key, name in mapped.items()
    }
    if settings.label_column:
        found["label"] = table.require(settings.label_column, way_out="Check label_column.")

    for key in ("user_id", "start_time", *(() if found.get("geometry") else POINT_KEYS[:2])):
        if not found.get(key):
            raise table.lacks(f"{key} column", f'Add one, or name it with stay_columns={{"{key}": "COLUMN"}}.')
    unused = set()
    if found.get("end_time") and not mapped.get("duration"):
        unused.add("duration")
    elif found.get("duration"):
        unused.add("end_time")
    if not (found.get("row") and found.get("col")):
        unused |= {"row", "col"}
    return {key: table.column(name) for key in [*keys, "label"] if (name := found.get(key)) and key not in unused}


def _times(columns: dict[str, Column], settings: StaySettings) -> tuple[Times, Times]:
    start, *ends = read_times(
        [columns[key] for key in ("start_time", "end_time") if key in columns], settings.date_order
    )
    if not ends:
        duration = _duration(columns["duration"], settings) if "duration" in columns else np.nan
        return start, replace(start, seconds=np.rint(start.seconds + duration))
    given = np.isfinite(ends[0].seconds)
    if start.absolute != ends[0].absolute and (given & np.isfinite(start.seconds)).any():
        columns["end_time"].refuse(given, "and its start are not both local or both with an offset. Write them alike.")
    return start, ends[0]


def _duration(column: Column, settings: StaySettings) -> np.ndarray:
    if pa.types.is_duration(column.values.type):
        return column.values.to_pandas().dt.total_seconds().to_numpy()
    if is_text(column.values) and matches(column.values, ":").any():
        text = column.present().to_pandas().str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        seconds = pd.to_timedelta(text, errors="coerce").dt.total_seconds().to_numpy()
        if (unread := np.isnan(seconds) & text.notna().to_numpy()).any():
            column.refuse(unread, "is not a duration such as 01:30:00. Correct it, or leave the cell empty.")
        return seconds
    units = {name_key(name): seconds for name, seconds in DURATION_SECONDS.items()}
    unit = units.get(name_key(settings.duration_unit or column.name))
    numbers = column.numbers(lambda: None)
    if unit is None:
        column.refuse(np.isfinite(numbers), "has no unit. Set duration_unit=minutes (NOMAD) or duration_unit=seconds.")
    return numbers * unit


def _refuse_past_limits(
    start: np.ndarray, end: np.ndarray, complete: np.ndarray, columns: dict[str, Column], settings: StaySettings
) -> None:
    if not complete.any():
        return
    starts = columns["start_time"]
    ends = columns.get("end_time") or columns.get("duration") or starts
    if (absurd := complete & ((start < PLAUSIBLE_SECONDS[0]) | (start > PLAUSIBLE_SECONDS[1]))).any():
        starts.refuse(absurd, "is not between the years 1900 and 2200. Correct or remove the row.")
    if (too_long := complete & (np.abs(end - start) > settings.max_stay_days * DAY_SECONDS)).any():
        ends.refuse(
            too_long,
            f"puts the end more than {settings.max_stay_days:,} days from the start. "
            "Correct it, leave it empty if the end is unknown, or raise max_stay_days.",
        )
    if (span := np.ptp(start[complete]) / DAY_SECONDS) > settings.max_span_days:
        distance = np.where(complete, np.abs(start - np.median(start[complete])), 0)
        starts.refuse(
            distance == distance.max(),
            f"makes the stays span {span:,.0f} days. Correct or remove it, or raise max_span_days "
            f"from {settings.max_span_days:,}.",
        )


def _with_optional_columns(stays: Stays, columns: dict[str, Column]) -> Stays:
    if "row" in columns:
        stays = replace(stays, row=columns["row"].numbers(), col=columns["col"].numbers())
    if "significant_place" in columns:
        codes, names = columns["significant_place"].ids()
        # Clustering tools give -1 to all the stays that belong to no place.
        noise = np.isin(codes, np.flatnonzero(names == NOISE_PLACE))
        stays = replace(stays, own_place=np.where(noise, -1, codes), own_place_names=names)
    return stays


def _on_local_clock(stays: Stays, absolute: bool, zone: str | None, offset: np.ndarray | None, name: str) -> Stays:
    source, elsewhere = "the timezone setting" if zone else None, 0.0
    first, last = int(stays.start.min()), int(max(stays.start.max(), stays.end.max()))
    if absolute and not zone:
        zone, elsewhere = _zone_of_points(stays, first, last, name)
        source = "the coordinates"
    clock = Clock.covering(zone, first, last)
    start, end = stays.start, stays.end
    if not absolute:
        start, end = clock.instant(stays.start), clock.instant(stays.end)
        end = np.where(end < start, clock.instant(stays.end, second_pass=True), end)
    elif source == "the coordinates" and offset is not None and np.isfinite(offset).all():
        # The file knows better than the map what its people's clocks showed.
        if (offset != clock.offset(start)).any():
            if (np.abs(offset) > 14 * 3600).any() or (offset % 900).any():
                raise InputError(f"{name} has a tz_offset that is not in seconds. Set timezone, or correct the column.")
            start, end = start + offset.astype(np.int64), end + offset.astype(np.int64)
            clock, source, elsewhere = Clock.covering(None, first, last), "the tz_offset column", 0.0
    reading = replace(stays.reading, timezone=clock.zone, timezone_source=source, other_timezone_share=elsewhere)
    return replace(stays, start=start, end=end, clock=clock, reading=reading)


def _zone_of_points(stays: Stays, first: int, last: int, name: str) -> tuple[str, float]:
    """The commonest zone, and the share of points where clocks show another time."""
    zones = time_zones(stays.longitude, stays.latitude)
    zone = zones[0][0]
    at_sea = zone.startswith("Etc/") and np.abs(stays.longitude).max() <= 90
    if at_sea and not (swapped := time_zones(stays.latitude, stays.longitude)[0][0]).startswith("Etc/"):
        raise InputError(
            f"{name} has its points at sea, but they would be in {swapped} with longitude and latitude swapped. "
            "Swap them back, or set timezone if they are right."
        )
    moments = np.linspace(first, last, 12).astype(np.int64)
    offsets = [Clock.covering(other, first, last).offset(moments) for other, _ in zones]
    return zone, sum(share for (_, share), other in zip(zones, offsets, strict=True) if (other != offsets[0]).any())
