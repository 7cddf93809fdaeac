"""Cutting stays into local days."""

import numpy as np

from ace.core.errors import InputError
from ace.stays.chains import DAY_SECONDS, Chains
from ace.stays.clock import date_text, is_weekend
from ace.stays.records import Stays
from ace.stays.settings import StaySettings


def cut_into_days(
    stays: Stays, place: np.ndarray, role: np.ndarray, settings: StaySettings
) -> tuple[Chains, np.ndarray]:
    """Every day's chain, and the stay that each of its pieces came from. Days are half-open, and no time is lost."""
    shift = settings.day_start_hour * 3600
    days = np.arange(stays.start.min() // DAY_SECONDS - 2, stays.end.max() // DAY_SECONDS + 3)
    edges = stays.clock.instant(days * DAY_SECONDS + shift)
    first = np.searchsorted(edges, stays.start, side="right") - 1
    pieces = np.searchsorted(edges, stays.end, side="left") - first
    stay = np.repeat(np.arange(len(stays), dtype=np.int32), pieces)
    index = np.arange(len(stay)) + (first - (np.cumsum(pieces) - pieces))[stay]
    start, end = np.maximum(stays.start[stay], edges[index]), np.minimum(stays.end[stay], edges[index + 1])
    person, day = stays.person[stay], days[index].astype(np.int32)

    def on_day_clock(instants: np.ndarray) -> np.ndarray:
        return (stays.clock.reading(instants) - days[index] * DAY_SECONDS - shift).astype(np.int32)

    heads = np.flatnonzero(np.diff(person, prepend=-1) | np.diff(day, prepend=day[0]))
    chains = Chains(
        user_ids=stays.user_ids,
        label_names=stays.label_names,
        day_start_hour=settings.day_start_hour,
        person=person[heads],
        day=day[heads],
        weekend=is_weekend(day[heads], settings),
        offsets=np.append(heads, len(stay)),
        start=on_day_clock(start),
        end=np.where(end == edges[index + 1], DAY_SECONDS, on_day_clock(end)),
        duration=(end - start).astype(np.int32),
        place=place[stay],
        role=role[stay],
        label=stays.label[stay],
        longitude=stays.longitude[stay],
        latitude=stays.latitude[stay],
        row=None if stays.row is None else stays.row[stay],
        col=None if stays.col is None else stays.col[stay],
    )
    longest = int(chains.lengths.argmax())
    if chains.lengths[longest] > settings.max_stays_per_chain:
        raise InputError(
            f"Person {stays.user_ids[chains.person[longest]]!r} has {chains.lengths[longest]:,} stays on "
            f"{date_text(chains.day[longest])}, more than max_stays_per_chain={settings.max_stays_per_chain}. "
            "If the rows are raw position fixes, detect stays first; otherwise remove the person or raise the limit."
        )
    return chains, stay
