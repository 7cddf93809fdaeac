"""What every baseline reads: the days of one type, as 48 half-hour slots of place labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from ace.baselines.documents import Documents, label_documents, poi_documents
from ace.baselines.labels import Labels, label_places
from ace.baselines.settings import BaselineSettings
from ace.core.errors import InputError
from ace.places.pois import Pois
from ace.stays.chains import Chains, DayType
from ace.stays.timeuse import seconds_by_slot

SLOTS = 48
GROUPS_AT_ONCE = 2048


class Unavailable(InputError):
    """A method lacks its input or its library. The message is the reason why it is listed as skipped."""


class Days(NamedTuple):
    slots: np.ndarray  # (distinct days, SLOTS) uint8 labels
    of_chain: np.ndarray  # (chains,) row of `slots`

    @property
    def repeats(self) -> np.ndarray:
        """(distinct days,) the chains that read like each."""
        return np.bincount(self.of_chain)

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """The rows of at most `size` random chains, so that a common day counts as often as it occurs."""
        return rng.permutation(self.of_chain)[:size]


@dataclass(frozen=True, eq=False)
class Diaries:
    """A baseline returns one row for each of `person`, with NaN for someone whom it cannot represent."""

    day_type: DayType
    chains: Chains  # of that type only
    places: pd.DataFrame
    pois: Pois | None
    poi_radius: float
    settings: BaselineSettings
    seed: int
    device: torch.device

    def __post_init__(self) -> None:
        wanted = self.settings.baseline_labels
        if wanted and not {"column": self.chains.label_names, "pois": self.pois}[wanted]:
            option = {"column": "--label-column", "pois": "--pois"}[wanted]
            raise InputError(f"baseline_labels is {wanted!r}, but the run had no {option}. Leave the setting out.")

    @cached_property
    def person(self) -> np.ndarray:
        """The people who have a day, as rows of `Chains.user_ids`."""
        return np.unique(self.chains.person)

    @cached_property
    def row_of_chain(self) -> np.ndarray:
        """(chains,) index into `person`."""
        return np.searchsorted(self.person, self.chains.person)

    @property
    def stated(self) -> bool:
        """Whether labels come from the stay file's own column."""
        return bool(self.chains.label_names) and self.settings.baseline_labels != "pois"

    @cached_property
    def documents(self) -> Documents | None:
        if self.stated:
            return label_documents(self.places, self.chains.label_names)
        return poi_documents(self.places, self.pois, self.poi_radius) if self.pois else None

    def require_documents(self) -> Documents:
        if self.documents is None:
            raise Unavailable("It needs place labels. Repeat the run with --pois or --label-column.")
        if not self.documents.lengths[self.documents.of_place].any():
            raise Unavailable(f"No place has a POI within {self.poi_radius:g} m. Check the POI file and poi_radius.")
        return self.documents

    @cached_property
    def labels(self) -> Labels:
        return label_places(self.places, self.documents, self.settings.baseline_max_labels, self.stated)

    @cached_property
    def days(self) -> Days:
        return distinct_days(self.slots(np.arange(len(self.chains))))

    def slots(self, group: np.ndarray) -> np.ndarray:
        """(groups, SLOTS) uint8: the label with most time in each half hour of each group of chains, else Unknown."""
        parts = slot_seconds(self.chains, self.labels.of_place[self.chains.place], len(self.labels.names), group)
        return np.concatenate([seconds.argmax(axis=1).astype(np.uint8) for seconds in parts])

    @property
    def slot_times(self) -> list[str]:
        return [f"{(self.chains.day_start_hour + slot // 2) % 24:02}:{slot % 2 * 30:02}" for slot in range(SLOTS)]

    def label_shares(self) -> pd.DataFrame:
        """(SLOTS, labels) the share of days that have each label in each slot."""
        days = [np.bincount(slot, self.days.repeats, len(self.labels.names)) for slot in self.days.slots.T]
        return pd.DataFrame(days, self.slot_times, self.labels.names) / len(self.chains)

    @property
    def slot_words(self) -> list[str]:
        """The name of each of `slot_tokens`, such as 09:30_Home."""
        return [f"{time}_{name}" for name in self.labels.names for time in self.slot_times]

    @property
    def slot_tokens(self) -> np.ndarray:
        """(distinct days, SLOTS) int16, one number for each pair of label and slot."""
        return self.days.slots.astype(np.int16) * SLOTS + np.arange(SLOTS, dtype=np.int16)

    @cached_property
    def day_shares(self) -> sparse.csr_array:
        """(people, distinct days) the weights that make a person's vector the mean of their days' vectors."""
        row = self.row_of_chain
        return sparse.csr_array((1 / np.bincount(row)[row].astype(np.float32), (row, self.days.of_chain)))


def slot_seconds(chains: Chains, category: np.ndarray, categories: int, group: np.ndarray) -> Iterator[np.ndarray]:
    """(groups, categories, SLOTS) seconds, some groups at a time.

    `category` has one value a stay. `group` has one a chain, and counts up from 0.
    """
    groups = int(group[-1]) + 1
    for low in range(0, groups, GROUPS_AT_ONCE):
        size = min(GROUPS_AT_ONCE, groups - low)
        stays = slice(*chains.offsets[np.searchsorted(group, [low, low + size])])
        cell = (group[chains.chain_of_stay[stays]] - low) * categories + category[stays]
        seconds = seconds_by_slot(chains.start[stays], chains.end[stays], cell, size * categories, SLOTS)
        yield seconds.reshape(size, categories, SLOTS)


def distinct_days(slots: np.ndarray) -> Days:
    _, first, of_chain = np.unique(slots.view(f"V{SLOTS}").ravel(), return_index=True, return_inverse=True)
    return Days(slots[first], of_chain)
