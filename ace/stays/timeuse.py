"""Time use: how long groups of people spend in each category in each slot of the day."""

import numpy as np

from ace.stays.chains import DAY_SECONDS, Chains


def seconds_by_slot(
    start: np.ndarray, end: np.ndarray, group: np.ndarray, n_groups: int, slots: int, weight: np.ndarray | float = 1.0
) -> np.ndarray:
    """(n_groups, slots) the weighted seconds by which each group's intervals overlap each slot of the day.

    An interval is a step up at its start and a step down at its end. A step at a fraction f of a slot adds 1 - f to
    that slot and 1 to every later one, so one running sum gives the true overlap without a row per slot.

    >>> seconds_by_slot(np.array([0]), np.array([50_000]), np.array([0]), 1, 2).round().tolist()
    [[43200.0, 6800.0]]
    """
    width = DAY_SECONDS // slots
    stride = slots + 2
    steps = np.zeros(n_groups * stride)
    for edge, sign in ((start, 1.0), (end, -1.0)):
        slot, into = np.divmod(edge, width)
        cell = group.astype(np.int64) * stride + slot
        steps += np.bincount(cell, sign * weight * (width - into), len(steps))
        steps += np.bincount(cell + 1, sign * weight * into, len(steps))
    return np.cumsum(steps.reshape(n_groups, stride)[:, :slots], axis=1).clip(min=0)


def time_use(
    chains: Chains,
    category: np.ndarray,
    n_categories: int,
    group: np.ndarray,
    n_groups: int,
    slots: int = 48,
    weight: np.ndarray | None = None,
) -> np.ndarray:
    """(n_groups, n_categories, slots) seconds.

    `category` has one value a stay; `group` and `weight` have one a chain. Chains of a negative group are left out.
    """
    stay_group = group[chains.chain_of_stay].astype(np.int64)
    kept = stay_group >= 0
    seconds = seconds_by_slot(
        chains.start[kept],
        chains.end[kept],
        stay_group[kept] * n_categories + category[kept],
        n_groups * n_categories,
        slots,
        1.0 if weight is None else weight[chains.chain_of_stay[kept]],
    )
    return seconds.reshape(n_groups, n_categories, slots)
