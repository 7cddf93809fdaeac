"""Cutting a series into windows, and splitting them by time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ace.core.errors import InputError
from ace.traffic.routine import Routine
from ace.traffic.settings import TrafficSettings

PARTS = ("training", "validation", "test")


class Batch(NamedTuple):
    """In standard units. NaN marks a gap."""

    past: Tensor  # (window, nodes, batch)
    usual: Tensor  # (window + horizon, nodes, batch)
    calendar: Tensor  # (batch, window, features)
    future: Tensor  # (horizon, nodes, batch)


def part_ends(steps: int, settings: TrafficSettings) -> list[int]:
    """
    >>> part_ends(2016, TrafficSettings())
    [1411, 1612, 2016]
    """
    return [*(int(steps * share + 1e-6) for share in np.cumsum(settings.split[:2])), steps]


def split_origins(series: pd.DataFrame, settings: TrafficSettings) -> dict[str, np.ndarray]:
    """For each part, the first forecast step of each of its windows that has a reading to forecast.

    Every forecast step lies within its part. So do the test windows' inputs, as in the published protocol, but the
    short validation part reads back into the training part.
    """
    window, horizon, ends = settings.window, settings.horizon, part_ends(len(series), settings)
    read_before = np.append(0, series.notna().any(axis=1).cumsum())
    origins = {}
    for part, first, end in zip(PARTS, (window, ends[0], ends[1] + window), ends, strict=True):
        steps = np.arange(first, end - horizon + 1)
        if not len(steps):
            needs = np.array([window + horizon, horizon, window + horizon]) + 1
            raise InputError(
                f"The series has {len(series):,} steps, which leaves no window for the {part} part. With this split, "
                f"window and horizon, give {int(np.ceil(max(needs / settings.split))):,}; or lower --horizon."
            )
        origins[part] = steps[read_before[steps + horizon] > read_before[steps]]
        if not len(origins[part]):
            raise InputError(f"The {part} part of the series has no readings. Cut off the gap, or change --split.")
    return origins


class Windows:
    """Batches are cut when they are asked for, so memory does not grow with the window."""

    def __init__(self, series: pd.DataFrame, routine: Routine) -> None:
        self.window, self.horizon = routine.settings.window, routine.settings.horizon
        self.values, self.usual = (
            torch.from_numpy(np.ascontiguousarray((values - routine.centre) / routine.scale))
            for values in (series.to_numpy(), routine.usual(series.index))
        )
        self.calendar = torch.from_numpy(routine.features(series.index))

    def batch(self, origins: np.ndarray) -> Batch:
        steps = torch.as_tensor(origins) + torch.arange(-self.window, self.horizon)[:, None]
        values, usual = (table[steps].mT.contiguous() for table in (self.values, self.usual))
        return Batch(values[: self.window], usual, self.calendar[steps[: self.window].T], values[self.window :])


def in_batches(origins: np.ndarray, size: int) -> list[np.ndarray]:
    """Of nearly equal sizes, none above `size`."""
    return np.array_split(origins, -(-len(origins) // size))
