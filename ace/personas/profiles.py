"""Time-by-function profiles: where each group's time goes in each quarter hour."""

from dataclasses import dataclass

import numpy as np

from ace.core.reporting.disclosure import Disclosure
from ace.stays.chains import DAY_SECONDS, Chains
from ace.stays.timeuse import time_use

SLOTS = 96
SLOT_SECONDS = DAY_SECONDS // SLOTS
# A remainder of too few people is left out if it is no more than this share of a quarter hour; else it is given cover.
MOST_LEFT_OUT = 0.1
PEOPLE_AT_ONCE = 16_384


@dataclass(frozen=True, eq=False)
class Profile:
    """One group's day. NaN marks what too few people did."""

    share: np.ndarray  # (functions, SLOTS) of the time observed in each slot; fit to publish
    observed: np.ndarray  # (SLOTS,) the share of the group's time that was observed; fit to publish
    most: np.ndarray  # (functions, SLOTS) True where most of the time goes, which is told even if its share is not
    exact: np.ndarray  # `share` before cells were pooled and rounded; only to sum up, never to publish

    @property
    def seen(self) -> np.ndarray:
        """(SLOTS,) True where anything is shown."""
        return ~np.isnan(self.share).all(axis=0)

    @property
    def filled(self) -> np.ndarray:
        """`share`, with zero for pooled cells and NaN only for whole slots."""
        return np.where(self.seen, np.nan_to_num(self.share), np.nan)

    @property
    def recorded(self) -> np.ndarray:
        """(functions, SLOTS) exact shares of all the observed time, which add up to 1."""
        time = np.nan_to_num(self.exact * self.observed)
        return time / (time.sum() or 1)


def slot_bits(chains: Chains) -> np.ndarray:
    """(people, labels, 2) uint64: a bit for each slot in which the person was ever at a place with that label."""
    labels = len(chains.label_names)
    first_bits = np.packbits(np.arange(128) < np.arange(SLOTS + 1)[:, None], axis=1).view(np.uint64)
    first = chains.start // SLOT_SECONDS
    last = np.where(chains.end > chains.start, -(-chains.end // SLOT_SECONDS), first)
    cell = chains.person[chains.chain_of_stay].astype(np.int64) * labels + chains.label
    bits = np.zeros((2, chains.n_people * labels), np.uint64)
    for half, column in zip(bits, first_bits.T, strict=True):
        np.bitwise_or.at(half, cell, column[last] & ~column[first])
    return np.ascontiguousarray(bits.T).reshape(chains.n_people, labels, 2)


def profiles(chains: Chains, bits: np.ndarray, group: np.ndarray, groups: int, rules: Disclosure) -> list[Profile]:
    """The profile of each group. `chains.label` holds functions, and `group` has one value a person.

    share(f, t) = sum of w x overlap(stay at f, t) / sum of w x overlap(any stay, t), where w is one over the person's
    number of days, so that everyone counts alike however long they were followed.
    """
    days = np.bincount(chains.person, minlength=chains.n_people)
    weight = 1 / days[chains.person]
    seconds = time_use(chains, chains.label, len(chains.label_names), group[chains.person], groups, SLOTS, weight)
    return [_profile(seconds[index], bits[(group == index) & (days > 0)], rules) for index in range(groups)]


def _profile(seconds: np.ndarray, bits: np.ndarray, rules: Disclosure) -> Profile:
    visitors, present = _count(bits), _count(np.bitwise_or.reduce(bits, axis=1))
    seconds = np.where(visitors > 0, seconds, 0)  # running sums leave dust
    total = seconds.sum(axis=0)
    exact = seconds / np.where(present >= rules.smallest, total, np.nan)

    pooled = visitors < rules.smallest
    pooled[-1] = True
    exposed = (_pooled_people(bits, pooled) < rules.smallest) & ((exact * pooled).sum(axis=0) > MOST_LEFT_OUT)
    pooled[np.where(pooled, np.inf, seconds)[:, exposed].argmin(axis=0), exposed] = True

    shown = np.where(pooled, np.nan, seconds)
    # A slot that is all remainder says nothing.
    has_remainder = (_pooled_people(bits, pooled) >= rules.smallest) & ~pooled.all(axis=0)
    shown[-1] = np.where(has_remainder, (seconds * pooled).sum(axis=0), np.nan)
    share = rules.share(shown / np.nansum(shown, axis=0).clip(min=1e-12), present)
    observed = rules.share(total / max(len(bits), 1) / SLOT_SECONDS, max(len(bits), 1) * 5)
    most = (exact > 0.5) & (visitors >= rules.smallest) & (present >= 2 * rules.smallest)
    return Profile(share, np.where(present >= rules.smallest, observed, np.nan), most, exact)


def _pooled_people(bits: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """(SLOTS,) the distinct people in each slot's pooled cells."""
    mask = np.packbits(np.pad(pooled, ((0, 0), (0, 128 - SLOTS))), axis=1).view(np.uint64)
    return _count(np.bitwise_or.reduce(bits & mask, axis=1))


def _count(bits: np.ndarray) -> np.ndarray:
    """How many people, along the first axis, have each slot's bit set."""
    counts = np.zeros((*bits.shape[1:-1], SLOTS), np.int64)
    for low in range(0, len(bits), PEOPLE_AT_ONCE):
        flags = np.unpackbits(bits[low : low + PEOPLE_AT_ONCE].view(np.uint8), axis=-1, count=SLOTS)
        counts += flags.sum(axis=0, dtype=np.uint16)
    return counts


def clock(slot: float, day_start_hour: int) -> str:
    """
    >>> clock(82, day_start_hour=4)
    '00:30'
    """
    hour, minute = divmod(round(slot * SLOT_SECONDS / 60 + day_start_hour * 60) % (24 * 60), 60)
    return f"{hour:02}:{minute:02}"
