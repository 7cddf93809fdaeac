"""From a user's table to stays: what the times mean, and which rows are incomplete."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ace.core.columns import Column, is_text, matches
from ace.core.delimited import ROWS_PER_BATCH
from ace.core.errors import InputError
from ace.core.geo import time_zones
from ace.core.points import read_points
from ace.core.sources import Source, source_name
from ace.core.tables import name_key, read_table
from ace.core.times import Times, is_clock_only, on_dates, read_times
from ace.stays.chains import DAY_SECONDS
from ace.stays.cleaning import refuse_heavy_loss
from ace.stays.clock import Clock, known_zone
from ace.stays.fields import DURATION_SECONDS, POINT_KEYS, find_columns, wanted_names
from ace.stays.records import Reading, Stays
from ace.stays.settings import StaySettings

NOISE_PLACES = ("-1", "-1.0")
PLAUSIBLE_SECONDS = (-2_208_988_800, 7_258_118_400)  # 1900 to 2200


def read_stays(source: Source, settings: StaySettings) -> Stays:
    """The complete rows of a stay table, as they come. An end that the file lacks is set to the start."""
    zone = known_zone(settings.timezone) if settings.timezone else None
    name = source_name(source, "stay file")
    stays, faults, absolute, offset = _read_rows(source, settings)
    pa.default_memory_pool().release_unused()  # what was made of the file's text on the way
    kept = np.ones(len(stays), dtype=bool)
    for rule, rows in faults.items():
        stays = stays.without(rule, rows[kept])
        kept &= ~rows
    refuse_heavy_loss(stays, len(stays), name)
    return _on_local_clock(stays, absolute, zone, None if offset is None else offset[kept], name)


def _read_rows(source: Source, settings: StaySettings) -> tuple[Stays, dict[str, np.ndarray], bool, np.ndarray | None]:
    """Every row, the incomplete ones by rule, whether times are UTC instants, and the file's own UTC offsets."""
    table = read_table(source, "stay file", only=wanted_names(settings))
    columns = find_columns(table, settings)
    person, user_ids = columns["user_id"].ids()
    columns["user_id"].refuse_rounded_ids()
    points = [columns[key] for key in POINT_KEYS if key in columns]
    longitude, latitude, at_zero = read_points(points, table.crs, settings.input_crs, "input_crs")
    start, end = _times(columns, settings, lambda: table.decimal_mark)
    label, label_names = columns["label"].labels() if "label" in columns else (np.full(len(table), -1, np.int32), ())
    inferred = np.isnan(end.seconds)
    np.copyto(end.seconds, start.seconds, where=inferred)
    faults = {
        "no_person": person < 0,
        "no_start": np.isnan(start.seconds),
        "no_position": np.isnan(longitude),
        "at_zero": at_zero,
    }
    incomplete = np.any(list(faults.values()), axis=0)
    start.seconds[incomplete] = end.seconds[incomplete] = np.nan
    if not incomplete.all():
        _refuse_past_limits(start.seconds, end.seconds, columns, settings)
    start.seconds[incomplete] = end.seconds[incomplete] = 0

    names = {key: column.name for key, column in columns.items()}
    stays = Stays(
        user_ids=user_ids,
        label_names=tuple(label_names),
        own_place_names=np.empty(0, dtype=object),
        clock=Clock.covering(None, 0, 0),
        reading=Reading(len(table), len(user_ids), table.n_files, table.form, names, start.form),
        person=person,
        start=_as_integers(start.seconds),
        end=_as_integers(end.seconds),
        inferred=inferred,
        longitude=longitude,
        latitude=latitude,
        label=label,
    )
    offset = columns["tz_offset"].numbers() if "tz_offset" in columns and start.absolute else None
    return _with_optional_columns(stays, columns), faults, start.absolute, offset


def _as_integers(seconds: np.ndarray) -> np.ndarray:
    """Whole floats as int64, in the same memory."""
    integers = seconds.view(np.int64)
    for rows in _blocks(len(seconds)):
        integers[rows] = seconds[rows].astype(np.int64)
    return integers


def _blocks(count: int) -> Iterator[slice]:
    return (slice(low, low + ROWS_PER_BATCH) for low in range(0, count, ROWS_PER_BATCH))


def _times(
    columns: dict[str, Column], settings: StaySettings, decimal_mark: Callable[[], str | None]
) -> tuple[Times, Times]:
    written = [columns[key] for key in ("start_time", "end_time") if key in columns]
    dates = [columns.get("start_date"), columns.get("end_date") or columns.get("start_date")]
    dated = [
        on_dates(time, on) if on and is_clock_only(time) else time for time, on in zip(written, dates, strict=False)
    ]
    start, *ends = read_times(dated, settings.date_order)
    one_date = "start_date" in columns and "end_date" not in columns
    if (
        one_date
        and not start.absolute
        and (early := start.seconds % DAY_SECONDS < settings.day_start_hour * 3600).any()
    ):
        dated[0].refuse(
            early,
            "is before day_start_hour, so its date could be that of the calendar or of the survey day. "
            "Write the calendar date and the time in one cell.",
        )
    if not ends:
        duration = _duration(columns["duration"], settings, decimal_mark) if "duration" in columns else np.nan
        return start, replace(start, seconds=np.rint(start.seconds + duration))
    end = ends[0]
    if start.absolute != end.absolute and (given := np.isfinite(end.seconds) & np.isfinite(start.seconds)).any():
        columns["end_time"].refuse(given, "and its start are not both local or both with an offset. Write them alike.")
    if one_date and is_clock_only(columns["end_time"]):
        end.seconds[end.seconds < start.seconds] += DAY_SECONDS
    return start, end


def _duration(column: Column, settings: StaySettings, decimal_mark: Callable[[], str | None]) -> np.ndarray:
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
    numbers = column.numbers(decimal_mark)
    if unit is None:
        column.refuse(np.isfinite(numbers), "has no unit. Set duration_unit=minutes (NOMAD) or duration_unit=seconds.")
    return numbers * unit


def _refuse_past_limits(start: np.ndarray, end: np.ndarray, columns: dict[str, Column], settings: StaySettings) -> None:
    starts = columns["start_time"]
    ends = columns.get("end_time") or columns.get("duration") or starts
    if (absurd := (start < PLAUSIBLE_SECONDS[0]) | (start > PLAUSIBLE_SECONDS[1])).any():
        starts.refuse(absurd, "is not between the years 1900 and 2200. Correct or remove the row.")
    if (too_long := abs(end - start) > settings.max_stay_days * DAY_SECONDS).any():
        ends.refuse(
            too_long,
            f"puts the end more than {settings.max_stay_days:,} days from the start. "
            "Correct it, leave it empty if the end is unknown, or raise max_stay_days.",
        )
    if (span := (np.nanmax(start) - np.nanmin(start)) / DAY_SECONDS) > settings.max_span_days:
        distance = np.nan_to_num(np.abs(start - np.nanmedian(start)))
        starts.refuse(
            distance == distance.max(),
            f"makes the stays span {span:,.0f} days. Correct or remove it, or raise max_span_days "
            f"from {settings.max_span_days:,}.",
        )


def _with_optional_columns(stays: Stays, columns: dict[str, Column]) -> Stays:
    if "row" in columns:
        stays = replace(stays, row=columns["row"].numbers(), col=columns["col"].numbers())
    if "significant_place" in columns:
        column = columns["significant_place"]
        codes, names = replace(column, values=column.present()).ids()
        # Clustering tools give -1 to all the stays that belong to no place.
        noise = np.isin(codes, np.flatnonzero(np.isin(names, NOISE_PLACES)))
        stays = replace(stays, own_place=np.where(noise, -1, codes), own_place_names=names)
    return stays


def _on_local_clock(stays: Stays, absolute: bool, zone: str | None, offset: np.ndarray | None, name: str) -> Stays:
    source, elsewhere = "the timezone setting" if zone else None, 0.0
    first, last = int(stays.start.min()), int(max(stays.start.max(), stays.end.max()))
    zones = time_zones(stays.longitude, stays.latitude)
    swapped_zone = _zone_if_swapped(stays) if _at_sea(zones) else None
    if absolute and not zone:
        if swapped_zone:
            raise InputError(
                f"{name} has its points at sea, but they would be in {swapped_zone} with longitude and latitude "
                "swapped. Swap them back, or set timezone if they are right."
            )
        zone, source, elsewhere = zones[0][0], "the coordinates", _share_on_other_clocks(zones, first, last)
    clock = Clock.covering(zone, first, last)
    start, end = stays.start, stays.end
    if zone and not absolute:
        for rows in _blocks(len(stays)):
            start[rows], first_pass = clock.instant(start[rows]), clock.instant(end[rows])
            end[rows] = np.where(first_pass < start[rows], clock.instant(end[rows], second_pass=True), first_pass)
    elif source == "the coordinates" and offset is not None and _disagrees(offset, clock.offset(start)):
        # The file knows better than the map what its people's clocks showed.
        if (np.abs(offset) > 14 * 3600).any() or (offset % 900).any():
            raise InputError(f"{name} has a tz_offset that is not in seconds. Set timezone, or correct the column.")
        start, end = start + offset.astype(np.int64), end + offset.astype(np.int64)
        clock, source, elsewhere = Clock.covering(None, first, last), "the tz_offset column", 0.0
    reading = replace(
        stays.reading,
        timezone=clock.zone,
        timezone_source=source,
        other_timezone_share=elsewhere,
        at_sea=_at_sea(zones),
    )
    return replace(stays, start=start, end=end, clock=clock, reading=reading)


def _disagrees(given: np.ndarray, expected: np.ndarray) -> bool:
    return bool(np.isfinite(given).all() and (given != expected).any())


def _at_sea(zones: list[tuple[str, float]]) -> bool:
    return zones[0][0].startswith("Etc/")


def _zone_if_swapped(stays: Stays) -> str | None:
    """The zone in which the points would be on land, were their longitude and latitude swapped."""
    if np.abs(stays.longitude).max() > 90:
        return None
    zones = time_zones(stays.latitude, stays.longitude)
    return None if _at_sea(zones) else zones[0][0]


def _share_on_other_clocks(zones: list[tuple[str, float]], first: int, last: int) -> float:
    """The share of points where clocks show another time than in the commonest zone."""
    moments = np.linspace(first, last, 12).astype(np.int64)
    offsets = [Clock.covering(other, first, last).offset(moments) for other, _ in zones]
    return sum(share for (_, share), other in zip(zones, offsets, strict=True) if (other != offsets[0]).any())
