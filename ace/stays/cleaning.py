"""The cleaning rules. Each looks at one person's rows only, and none depends on their order in the file."""

from dataclasses import replace

import numpy as np

from ace.core.errors import InputError
from ace.core.geo import METRES_PER_DEGREE
from ace.stays.records import Stays
from ace.stays.settings import StaySettings

RULES = {
    "no_person": "no person id",
    "no_start": "no start time",
    "no_position": "blank or impossible coordinates",
    "at_zero": "coordinates 0, 0",
    "negative_duration": "ends before it starts",
    "zero_duration": "ends when it starts",
    "duplicate": "duplicate",
    "overlapped": "covered by other stays",
    "merged": "joined to the rest of its visit",
    "too_short": "shorter than min_stay_seconds",
    "too_far": "too far from the study area to map",
    "sparse_day": "on a day with fewer than min_stays_per_chain",
}
LOSSLESS_RULES = ("duplicate", "merged")
WAYS_OUT = {
    "negative_duration": "Check that the start and end columns are not swapped.",
    "zero_duration": 'If the rows are check-ins, set stay_columns={"end_time": ""}.',
    "overlapped": "Check that the id column names people, and that times include the date.",
    "too_short": "Lower min_stay_seconds, or check duration_unit.",
}


def clean(stays: Stays, settings: StaySettings) -> Stays:
    stays = stays.without("negative_duration", stays.end < stays.start)
    stays = stays.without("zero_duration", (stays.end == stays.start) & ~stays.inferred)
    if not len(stays):
        return stays
    stays = stays.take(_order(stays))
    stays = stays.without("duplicate", _as_before(stays.person, stays.start, stays.end, *_description(stays)))
    stays = _infer_ends(stays, settings.checkin_cap_seconds)
    stays = _trim_overlaps(stays)
    stays = stays.without("overlapped", stays.start >= stays.end)
    stays = _merge_visits(stays, settings)
    stays = stays.without("too_short", (stays.end - stays.start < settings.min_stay_seconds) & ~stays.inferred)
    # A dropped blip can leave the two halves of a visit side by side.
    return _merge_visits(stays, settings) if "too_short" in stays.losses else stays


def refuse_heavy_loss(stays: Stays, left: int, name: str) -> None:
    """`stays` tells what was lost from the whole file, of which `left` rows remain."""
    lost = {rule: stays.losses[rule].rows for rule in RULES if rule in stays.losses and rule not in LOSSLESS_RULES}
    if 2 * sum(lost.values()) > stays.reading.rows or not left:
        worst_first = sorted(lost, key=lost.__getitem__, reverse=True)
        raise InputError(
            f"{name} loses {sum(lost.values()):,} of its {stays.reading.rows:,} rows in cleaning: "
            f"{'; '.join(f'{RULES[rule]} ({lost[rule]:,})' for rule in worst_first)}. "
            + WAYS_OUT.get(worst_first[0], "Check that the right columns are filled, or remove those rows.")
        )


def _description(stays: Stays) -> list[np.ndarray]:
    """Everything about a stay but who and when."""
    given = [column for column in (stays.own_place, stays.row, stays.col) if column is not None]
    return [stays.inferred, stays.longitude, stays.latitude, -stays.label, *(np.nan_to_num(c, nan=-1) for c in given)]


def _timeline(stays: Stays, times: np.ndarray) -> np.ndarray:
    """Times on one line where each person comes wholly after the last, so that one pass serves everyone."""
    return (stays.person.astype(np.int64) << 36) + times


def _as_before(*columns: np.ndarray) -> np.ndarray:
    """True where a row equals the one before it in every column."""
    same = np.zeros(len(columns[0]), dtype=bool)
    same[1:] = np.all([column[1:] == column[:-1] for column in columns], axis=0)
    return same


def _order(stays: Stays) -> np.ndarray:
    """By person and start. The few ties go longest first, then by every other column."""
    key = _timeline(stays, stays.start)
    order = np.argsort(key)
    tied = _as_before(key[order])
    tied[:-1] |= tied[1:].copy()
    ties = stays.take(order[tied])
    order[tied] = order[tied][np.lexsort([*reversed(_description(ties)), -ties.end, key[order[tied]]])]
    return order


def _infer_ends(stays: Stays, cap: int) -> Stays:
    open_ended = np.flatnonzero(stays.end == stays.start)
    if not len(open_ended):
        return stays
    starts = np.append(_timeline(stays, stays.start), np.iinfo(np.int64).max // 2)
    until_next = starts[np.searchsorted(starts, starts[open_ended], side="right")] - starts[open_ended]
    end = stays.end.copy()
    end[open_ended] += np.minimum(until_next, cap)
    return replace(stays, end=end)


def _trim_overlaps(stays: Stays) -> Stays:
    """The stay that began first keeps the shared time, so all the time that was observed is counted once."""
    reached = np.maximum.accumulate(_timeline(stays, stays.end))
    overlap = np.append(0, reached[:-1] - _timeline(stays, stays.start)[1:]).clip(min=0)
    start = stays.start + overlap
    return replace(stays, start=start, trimmed=int(((overlap > 0) & (start < stays.end)).sum()))


def _merge_visits(stays: Stays, settings: StaySettings) -> Stays:
    """Join the pieces of a visit, at the position of the longest, until no neighbours are left to join."""
    while (joins := _continues_visit(stays, settings)).any():
        pieces = np.flatnonzero(joins | np.append(joins[1:], False))
        opens = ~joins[pieces]
        first, visit = np.flatnonzero(opens), np.cumsum(opens) - 1
        start, end = stays.start[pieces], stays.end[pieces]
        longest = np.flatnonzero(end - start == np.maximum.reduceat(end - start, first)[visit])
        longest = pieces[longest[~_as_before(visit[longest])]]
        dropped = np.zeros(len(stays), dtype=bool)
        dropped[pieces], dropped[longest] = True, False
        stays = stays.without("merged", dropped)
        # Each visit before this one has shrunk to one row.
        rows = pieces[first] - (first - np.arange(len(first)))
        stays.start[rows], stays.end[rows] = start[first], np.maximum.reduceat(end, first)
    return stays


def _continues_visit(stays: Stays, settings: StaySettings) -> np.ndarray:
    own_place = () if stays.own_place is None else (stays.own_place,)
    # Check-ins stay apart: joined, their guessed ends would add up to a long stay that nobody observed.
    joins = _as_before(stays.person, stays.label, stays.inferred, *own_place) & ~stays.inferred
    joins[1:] &= stays.start[1:] - stays.end[:-1] <= settings.merge_gap_seconds
    rows = np.flatnonzero(joins)
    north = stays.latitude[rows] - stays.latitude[rows - 1]
    east = (stays.longitude[rows] - stays.longitude[rows - 1]) * np.cos(np.radians(stays.latitude[rows]))
    joins[rows] = np.hypot(east, north) * METRES_PER_DEGREE <= settings.place_radius_metres
    return joins
