"""Routine profiles: what a person is doing at each hour, with the hours that nobody saw filled in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ace.stays.chains import DAY_SECONDS, Chains
from ace.stays.timeuse import time_use

SLOTS = 24
SMOOTHING_SLOTS = 0.75
PRIOR_SECONDS = 0.1 * DAY_SECONDS / SLOTS
SHORTEST_SLOTS = 0.25  # keeps the square root from magnifying a few minutes
GROUPS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Activities:
    """What each stay counts as. Activities whose signatures are close count as nearly the same."""

    chains: Chains
    of_stay: np.ndarray  # (stays,) row of `signature`
    signature: np.ndarray  # (activities, features)

    @cached_property
    def typical(self) -> np.ndarray:
        """(activities, SLOTS) everyone's share of observed time."""
        everyone = np.zeros(len(self.chains), dtype=np.int64)
        seconds = _smooth(time_use(self.chains, self.of_stay, len(self.signature), everyone, 1, SLOTS))[0]
        return seconds / seconds.sum(axis=0).clip(min=1)

    def profiles(self, group: np.ndarray, n_groups: int, totals_weight: float = 0.0) -> np.ndarray:
        """(n_groups, features x (SLOTS + 1)) how each group's day differs from everyone's: hour by hour, then in all.

        `group` has one value a chain. Shares are of the time observed at that hour and lean on everyone's where there
        is little of it, so a gap in the data does not read as behaviour. Totals are compared by their square roots, so
        that four hours of work lie nearer to eight than to none.
        """
        profiles = np.empty((n_groups, self.signature.shape[1] * (SLOTS + 1)), dtype=np.float32)
        for low in range(0, n_groups, GROUPS_AT_ONCE):
            size = min(GROUPS_AT_ONCE, n_groups - low)
            part = np.where(group < low + size, group - low, -1)
            seconds = _smooth(time_use(self.chains, self.of_stay, len(self.signature), part, size, SLOTS))
            share = (seconds + PRIOR_SECONDS * self.typical) / (seconds.sum(axis=1, keepdims=True) + PRIOR_SECONDS)
            totals = totals_weight * (_root_of_hours(share) - _root_of_hours(self.typical))
            difference = np.concatenate([share - self.typical, totals], axis=2)
            profiles[low : low + size] = (self.signature.T @ difference).reshape(size, -1)
        return profiles


def _root_of_hours(share: np.ndarray) -> np.ndarray:
    return np.sqrt(share.sum(axis=-1, keepdims=True) + SHORTEST_SLOTS)


def _smooth(seconds: np.ndarray) -> np.ndarray:
    apart = np.abs(np.subtract.outer(np.arange(SLOTS), np.arange(SLOTS)))
    kernel = np.exp(-0.5 * (np.minimum(apart, SLOTS - apart) / SMOOTHING_SLOTS) ** 2)
    return (seconds.reshape(-1, SLOTS) @ (kernel / kernel.sum(axis=0))).reshape(seconds.shape)
