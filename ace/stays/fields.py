"""Which column of a stay table holds what."""

import re
from difflib import get_close_matches
from itertools import chain

from ace.core.columns import Column
from ace.core.errors import InputError
from ace.core.points import LATITUDE_NAMES, LONGITUDE_NAMES, POINT_NAMES
from ace.core.tables import PERSON_NAMES, Table
from ace.core.times import is_clock_only
from ace.stays.settings import StaySettings

DURATION_SECONDS = {
    **dict.fromkeys(("duration_s", "duration_sec", "duration_secs", "duration_seconds", "seconds"), 1),
    **dict.fromkeys(("duration_min", "duration_mins", "duration_minutes", "minutes"), 60),
    **dict.fromkeys(("duration_h", "duration_hours", "hours"), 3600),
}
# Each list is in order of preference.
START_NAMES = (
    "start_time started_at start_datetime start_timestamp arrival_time start arrival t_start time_start begin_time "
    "datetime timestamp checkin_time local_time utc_time time start_date"
)
END_NAMES = (
    "end_time finished_at end_datetime end_timestamp departure_time end departure t_end time_end leaving_datetime "
    "leaving_time leave_time ended_at finish_time stop_time checkout_time end_date"
)
NAMES = {
    "user_id": PERSON_NAMES,
    "start_time": tuple(START_NAMES.split()),
    "end_time": tuple(END_NAMES.split()),
    "start_date": ("start_date", "arrival_date", "date"),
    "end_date": ("end_date", "departure_date"),
    "duration": (*DURATION_SECONDS, "duration", "stay_duration", "dwell_time"),
    "tz_offset": ("tz_offset",),
    "significant_place": ("significant_place",),
    "row": ("row",),
    "col": ("col",),
}
POINT_KEYS = ("longitude", "latitude", "geometry")
MIGHT_BE_AN_END = re.compile(
    r"(?<![a-z])(end(ed|s|time)?|exit|left|leav(e|ing)|depart(ure|ed)?|finish(ed)?|until|dur(ation)?|dwell)(?![a-z])"
)


def wanted_names(settings: StaySettings) -> list[str]:
    """Every column that could be of use."""
    names = [*chain(*NAMES.values()), *POINT_NAMES, *settings.stay_columns.values(), settings.label_column]
    return [name for name in names if name]


def find_columns(table: Table, settings: StaySettings) -> dict[str, Column]:
    """The columns in use, under their standard names."""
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
    columns = {key: table.column(name) for key in [*keys, "label"] if (name := found.get(key))}
    if not {"end_time", "duration"} & (columns.keys() | mapped.keys()):
        _refuse_overlooked_end(table, columns)
    unused = _unused(columns, prefer_duration=bool(mapped.get("duration")))
    return {key: column for key, column in columns.items() if key not in unused}


def _unused(columns: dict[str, Column], prefer_duration: bool) -> set[str]:
    unused = set()
    no_end = "end_time" in columns and columns["end_time"].values.null_count == len(columns["end_time"].values)
    if prefer_duration or (no_end and "duration" in columns):
        unused |= {"end_time", "end_date"}
    elif "end_time" in columns:
        unused.add("duration")
    if not {"row", "col"} <= columns.keys():
        unused |= {"row", "col"}
    if "geometry" in columns:
        unused |= {"longitude", "latitude"}
    for date, time in (("start_date", "start_time"), ("end_date", "end_time")):
        if date in columns and not (time in columns and is_clock_only(columns[time])):
            unused.add(date)
    return unused


def _refuse_overlooked_end(table: Table, columns: dict[str, Column]) -> None:
    """Stays read as check-ins would lose their lengths and their homes."""
    used = {column.name for column in columns.values()}
    for name in table.header:
        if name not in used and MIGHT_BE_AN_END.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()):
            raise InputError(
                f"{table.name} has no end_time column, but {name!r} might be one. Name it in stay_columns as "
                '"end_time" or "duration", or set stay_columns={"end_time": ""} if the rows are check-ins.'
            )
