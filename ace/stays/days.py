"""Cutting stays into local days."""

import numpy as np

from ace.core.arrays import ragged_range
from ace.core.errors import InputError
from ace.stays.chains import DAY_SECONDS, Chains
from ace.stays.clock import date_text, is_weekend
from ace.stays.records import Stays
from ace.stays.settings import StaySettings

PIECES_PER_BLOCK = 250_000


def cut_into_days(
    stays: Stays, place: np.ndarray, role: np.ndarray, settings: StaySettings
) -> tuple[Chains, np.ndarray]:
    """Every day's chain, and the stay that each of its pieces came from. Days are half-open, and no time is lost."""
    shift = settings.day_start_hour * 3600
    days = np.arange(stays.start.min() // DAY_SECONDS - 2, stays.end.max() // DAY_SECONDS + 3)
    edges = stays.clock.instant(days * DAY_SECONDS + shift)
    stay, index = _pieces(stays, edges)
    start, end, duration = (np.empty(len(stay), np.int32) for _ in range(3))
    for first in range(0, len(stay), PIECES_PER_BLOCK):
        rows = slice(first, first + PIECES_PER_BLOCK)
        opens, closes = edges[index[rows]], edges[index[rows] + 1]
        begins, ends = np.maximum(stays.start[stay[rows]], opens), np.minimum(stays.end[stay[rows]], closes)
        origin = days[index[rows]] * DAY_SECONDS + shift
        start[rows] = stays.clock.reading(begins) - origin
        end[rows] = np.where(ends == closes, DAY_SECONDS, stays.clock.reading(ends) - origin)
        duration[rows] = ends - begins
    person, day = stays.person[stay], days.astype(np.int32)[index]
    heads = np.flatnonzero(np.append(True, (person[1:] != person[:-1]) | (day[1:] != day[:-1])))
    person, day = person[heads], day[heads]
    chains = Chains(
        user_ids=stays.user_ids,
        label_names=stays.label_names,
        day_start_hour=settings.day_start_hour,
        person=person,
        day=day,
        weekend=is_weekend(day, settings),
        offsets=np.append(heads, len(stay)),
        start=start,
        end=end,
        duration=duration,
        place=place[stay],
        role=role[stay],
        label=stays.label[stay],
        longitude=stays.longitude[stay],
        latitude=stays.latitude[stay],
        row=None if stays.row is None else stays.row[stay],
        col=None if stays.col is None else stays.col[stay],
    )
    return chains, stay


def refuse_crowded_days(chains: Chains, settings: StaySettings) -> None:
    longest = int(chains.lengths.argmax())
    if chains.lengths[longest] > settings.max_stays_per_chain:
        raise InputError(
            f"Person {chains.user_ids[chains.person[longest]]!r} has {chains.lengths[longest]:,} stays on "
            f"{date_text(chains.day[longest])}, more than max_stays_per_chain={settings.max_stays_per_chain}. "
            "If the rows are raw position fixes, detect stays first; otherwise remove the person or raise the limit."
        )


def _pieces(stays: Stays, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each day that a stay touches: the stay, and the index of the edge that opens the day."""
    first = np.searchsorted(edges, stays.start, side="right") - 1
    stay, nth = ragged_range(np.searchsorted(edges, stays.end, side="left") - first)
    return stay.astype(np.int32), (first[stay] + nth).astype(np.int32)
