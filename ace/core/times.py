"""Columns of dates and times, in the forms that programs and spreadsheets write."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ace.core.columns import Column, as_text, encode, is_text, matches, to_floats
from ace.core.scratch import one_by_one

HOUR, DAY = 3600, 86_400
EPOCH = date(1970, 1, 1)
SPREADSHEET_DAY_OF_EPOCH = 25_569
SPREADSHEET_DAYS = (32_874, 73_051)  # 1990 to 2100
EPOCH_SECONDS = (631_152_000, 4_102_444_800)  # likewise
UNITS_PER_SECOND = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
ARROW_UNITS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
MONTHS = "january february march april may june july august september october november december"
ORDERS = {"day_first": (2, 1, 0), "month_first": (2, 0, 1), "year_first": (0, 1, 2)}  # where year, month and day are

ROUNDED = r"^\d([.,]\d{1,5})?E\+\d\d$|^\d\.\d{1,8}e\+\d\d$"  # as a spreadsheet or NumPy writes a long number
COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[T ]?(\d\d)(\d\d)(\d\d)?(Z?)$"
DOTTED_CLOCK = r" (\d\d?)\.(\d\d)(?:\.(\d\d))?$"  # as in Finland and Denmark
CLOCK = (
    r"^(?P<before>[^:]*?)[T ]?(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?(?P<after>.*)$"
)
AFTER_CLOCK = re.compile(
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?"
    r"(?: utc|\[[\w/+-]+\])?(?P<year> \d{4})?"
)
NOT_A_TIME = "is not a date and time that ACE can read. Write both in one cell, as in 2025-02-10 08:30:00."


@dataclass(frozen=True)
class Times:
    seconds: np.ndarray  # float64 whole seconds since 1970, NaN where blank
    absolute: bool  # True for UTC instants, False for readings of a local clock
    form: str


@dataclass(frozen=True)
class _Written:
    """Times whose dates are still fields in an unknown order."""

    column: Column
    dates: list[tuple[str, ...]]  # distinct
    date_of_row: np.ndarray  # -1 where blank
    seconds: np.ndarray  # since the date's midnight
    absolute: bool


def read_times(columns: list[Column], date_order: str | None = None) -> list[Times]:
    """Read columns together, as a date in one can settle whether all are day-first or month-first."""
    read = [_read(column) for column in columns]
    written = [times for times in read if isinstance(times, _Written)]
    order = _settle_order(written, date_order) if written else ""
    return [times if isinstance(times, Times) else _dated(times, order) for times in read]


def is_clock_only(column: Column) -> bool:
    """Whether the column holds times of day with no date."""
    first = replace(column, values=column.values[:1000]).present().drop_null()
    return len(first) > 0 and bool(matches(first, r"^\d\d?:\d\d").all())


def on_dates(clock: Column, dates: Column) -> Column:
    """Times of day joined to the dates in another column."""
    days = pc.replace_substring_regex(dates.present().cast(pa.string()), r"[T ]0?0:00(:00(\.0+)?)?$", "")
    days = pc.replace_substring_regex(days, r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3")
    return replace(clock, values=pc.binary_join_element_wise(days, clock.present().cast(pa.string()), " "))


def _read(column: Column) -> Times | _Written:
    if pa.types.is_timestamp(column.values.type):
        return _from_timestamps(column.values, column.values.type, "timestamps")
    if is_text(column.values) and (times := _from_iso(column.values)):
        return times
    if pa.types.is_integer(column.values.type) and not matches(as_text(column.values.drop_null()[:100]), COMPACT).all():
        return _from_numbers(column)  # without the cost of writing each as text
    text = column.present()
    if text.null_count == len(text):
        return Times(np.full(len(text), np.nan), False, "blank")
    first = text.drop_null()[:100]
    if matches(first, COMPACT).all():
        text = pc.replace_substring_regex(text, COMPACT, r"\1-\2-\3 \4:\5:\6\7")
        text = pc.replace_substring_regex(text, ":(Z?)$", r"\1")
    elif matches(first, r"^\d+([.,]\d*)?([eE]\+?\d+)?$").mean() > 0.5:
        return _from_numbers(column)
    elif matches(first, DOTTED_CLOCK).any():
        text = pc.replace_substring_regex(pc.replace_substring_regex(text, DOTTED_CLOCK, r" \1:\2:\3"), ":$", "")
    return _from_iso(text) or _from_text(column, text)


def _from_timestamps(values: pa.ChunkedArray, kind: pa.DataType, form: str) -> Times:
    seconds = to_floats(values, lambda part: part.cast(kind).cast(pa.int64()))
    seconds /= ARROW_UNITS_PER_SECOND[kind.unit]
    seconds += 0.5
    absolute = kind.tz is not None
    return Times(np.floor(seconds, out=seconds), absolute, form + " with an offset" * absolute)


def _from_iso(text: pa.ChunkedArray) -> Times | None:
    """The quick way, for a column that is all strict ISO 8601 with a time of day."""
    if (pc.max(pc.binary_length(text)).as_py() or 0) <= len("2025-02-10"):
        return None
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            text[:100].cast(kind)  # failing on every row of a long column is slow
            return _from_timestamps(text, kind, "ISO 8601")
    return None


def _from_numbers(column: Column) -> Times:
    numbers = column.numbers()
    given = np.isfinite(numbers)
    rounded = (
        matches(column.values, ROUNDED) if is_text(column.values) else given & (column.values.type == pa.float32())
    )
    if 2 * rounded.sum() > given.sum():
        column.refuse(rounded, "is a time that has been rounded as a number. Export it again with all its digits.")
    middle = np.nanmedian(numbers)
    for unit, per_second in UNITS_PER_SECOND.items():
        if EPOCH_SECONDS[0] <= middle / per_second < EPOCH_SECONDS[1]:
            return Times(np.floor(numbers / per_second + 0.5), True, f"{unit} since 1970")
    # Whole numbers of this size are as likely to be seconds since midnight.
    if not (SPREADSHEET_DAYS[0] <= middle < SPREADSHEET_DAYS[1] and (numbers % 1 > 0).any()):
        column.refuse(given, NOT_A_TIME)
    return Times(np.floor((numbers - SPREADSHEET_DAY_OF_EPOCH) * DAY + 0.5), False, "spreadsheet serial days")


def _from_text(column: Column, text: pa.ChunkedArray) -> _Written:
    """What surrounds the clock has few distinct values, which are read one by one."""
    given = text.is_valid().to_numpy(zero_copy_only=False)
    if not matches(text, ":").any():
        column.refuse(given, NOT_A_TIME)
    surroundings: dict[str, int] = {}
    parts = (_split_clock(part, surroundings) for part in one_by_one(text.chunks))
    codes, clock = map(np.concatenate, zip(*parts, strict=True))
    dates, halves, offsets = zip(*map(_around_clock, [*surroundings, ""]), strict=True)
    half = np.array(halves, np.int8)[codes]
    unread = (
        np.array([not fields for fields in dates])[codes] | (clock >= 25 * HOUR) | ((half >= 0) & (clock >= 13 * HOUR))
    )
    if (given & unread).any():
        column.refuse(given & unread, NOT_A_TIME)
    absolute = np.isfinite(offsets)[codes]
    if absolute.any() and (given & ~absolute).any():
        column.refuse(
            given & ~absolute, "has no UTC offset, though other rows have one. Give all of them one, or none."
        )
    clock[half >= 0] %= 12 * HOUR
    clock[half == 1] += 12 * HOUR
    clock -= np.nan_to_num(offsets)[codes]
    return _Written(column, list(dates[:-1]), codes, np.floor(clock + 0.5), bool(absolute.any()))


def _split_clock(text: pa.Array, surroundings: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The number in `surroundings` of what is written around each clock time, or -1, and the time in seconds."""
    # Spreadsheets leave out the time at midnight.
    text = pc.if_else(pc.match_substring(text, ":"), text, pc.utf8_replace_slice(text, 100, 100, " 0:00"))
    before, hours, minutes, seconds, after = pa.chunked_array([pc.extract_regex(text, CLOCK)]).flatten()
    codes, distinct = encode(pc.binary_join_element_wise(before, after, pa.scalar("\t", before.type)))
    numbers = [surroundings.setdefault(around, len(surroundings)) for around in distinct.to_pylist()]
    seconds = pc.replace_substring(pc.utf8_lpad(seconds, 1, "0"), ",", ".")
    return np.array([*numbers, -1], np.int32)[codes], to_floats(hours) * HOUR + to_floats(minutes) * 60 + to_floats(
        seconds
    )


def _around_clock(text: str) -> tuple[tuple[str, ...], int, float]:
    """A date's three fields (none if unreadable), 0 for a.m., 1 for p.m. or -1, and the UTC offset or NaN."""
    before, _, after = text.lower().replace("\u202f", " ").partition("\t")
    found = AFTER_CLOCK.fullmatch(after)
    if not found:
        return (), -1, np.nan
    before = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bat\b", "", before)
    fields = re.findall(r"[0-9]+|[^\W\d]+", re.sub("[年月日]", " ", before) + (found["year"] or ""))
    offset = 0.0 if found["utc"] else np.nan
    if found["sign"]:
        offset = int(found["sign"] + "1") * (int(found["hours"]) * 3600 + int(found["minutes"] or 0) * 60)
    return tuple(fields) if len(fields) == 3 else (), "ap".find(found["half"] or "-"), offset


def _day_number(fields: tuple[str, ...], order: str) -> float:
    """Days since 1970, or NaN. A month's name or a leading four-digit year fixes the order by itself."""
    if len(fields[0]) == 4 and fields[0].isdigit():
        order = "year_first"
    elif fields[0].isalpha():
        order = "month_first"
    elif fields[1].isalpha() and (order == "month_first" or len(fields[2]) == 4):
        order = "day_first"
    year, month, day = (fields[index] for index in ORDERS[order])
    named = [number for number, name in enumerate(MONTHS.split(), 1) if len(month) > 2 and name.startswith(month)]
    try:
        full_year = int(year) if len(year) > 2 else 1969 + (int(year) - 69) % 100
        return (date(full_year, named[0] if named else int(month), int(day)) - EPOCH).days
    except (ValueError, OverflowError):
        return np.nan


def _days(times: _Written, order: str) -> np.ndarray:
    return np.array([*(_day_number(fields, order) for fields in times.dates), np.nan])[times.date_of_row]


def _settle_order(written: list[_Written], date_order: str | None) -> str:
    if date_order:
        return date_order
    dates = sorted({fields for times in written for fields in times.dates})
    days = {order: np.array([_day_number(fields, order) for fields in dates]) for order in ORDERS}
    unread = {order: int(np.isnan(days[order]).sum()) for order in ORDERS}
    usual = min(("day_first", "month_first"), key=unread.__getitem__)
    # Nearly any date with a two-digit year also reads year-first; that is a rival only if it packs the dates closer.
    if _span(days["year_first"]) >= _span(days[usual]):
        del unread["year_first"]
    first, *others = sorted(unread, key=unread.__getitem__)
    for other in (order for order in others if not unread[order] and (days[order] != days[first]).any()):
        for times in written:
            if (differs := np.abs(_days(times, first) - _days(times, other)) > 0).any():
                times.column.refuse(
                    differs,
                    f"can be read in two ways, and no date in the file settles which. "
                    f"Set date_order={first} or date_order={other}.",
                )
    return first


def _span(days: np.ndarray) -> float:
    read = days[np.isfinite(days)]
    return float(np.ptp(read)) if len(read) else np.inf


def _dated(times: _Written, order: str) -> Times:
    days = _days(times, order)
    words = order.replace("_", "-")
    by_order = any(len(fields[0]) <= 2 and fields[1].isdigit() for fields in times.dates)
    if (impossible := np.isnan(days) & (times.date_of_row >= 0)).any():
        advice = f" when read {words}. Correct it, or check date_order." if by_order else ". Correct or remove it."
        times.column.refuse(impossible, "is not a date" + advice)
    form = f"{words} dates" if by_order else "written dates"
    return Times(days * DAY + times.seconds, times.absolute, form + " with an offset" * times.absolute)
