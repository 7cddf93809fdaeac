"""The chains as the encoder reads them: columns held on the device, and who each chain belongs to."""

from dataclasses import dataclass

import numpy as np
import torch

from ace.places.vectors import PlaceVectors
from ace.stays.chains import Chains


class ActivityChainDataset:
    """One tensor a column, with a row a stay. Batches index into them, so no stay is copied per step."""

    def __init__(self, chains: Chains, places: PlaceVectors, device: torch.device | str = "cpu") -> None:
        self.chains, self.places, self.device = chains, places, torch.device(device)
        self.identity = chains.person.astype(np.int64) * 2 + chains.weekend

        def column(values: np.ndarray) -> torch.Tensor:
            return torch.from_numpy(np.require(values, requirements=["C", "W"])).to(self.device)

        self.start, self.end, self.duration = column(chains.start), column(chains.end), column(chains.duration)
        self.role, self.place = column(chains.role), column(chains.place)
        self.day_of_week = column(chains.day_of_week.astype(np.int8)[chains.chain_of_stay])
        self.weekend = column(chains.weekend[chains.chain_of_stay])
        self.vector_row = column(places.index)
        # An unknown place reads the last row and then discards it, so there must be one.
        self.vectors = column(places.table if places.table.size else np.zeros((1, max(places.size, 1)), np.float32))


@dataclass(frozen=True, eq=False)
class Identities:
    """Chains grouped by identity, which is a person on one type of day."""

    chain: np.ndarray  # (chains,) chain numbers, identity by identity
    offsets: np.ndarray  # (identities + 1,)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)


def build_weekpart_identity_map(dataset: ActivityChainDataset, chosen: np.ndarray) -> Identities:
    """Group the chains numbered `chosen` by person and day type."""
    identity = dataset.identity[chosen]
    _, sizes = np.unique(identity, return_counts=True)
    return Identities(chosen[np.argsort(identity, kind="stable")], np.concatenate([[0], np.cumsum(sizes)]))


def build_split_from_users(chains: Chains, val_ratio: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The chain numbers for training and for validation. No person is in both."""
    people = np.random.default_rng(seed).permutation(np.unique(chains.person))
    n_held_out = min(round(val_ratio * len(people)), len(people) - 1)
    # One person alone has no negatives, so their loss says nothing.
    held_out = np.isin(chains.person, people[: n_held_out if n_held_out > 1 else 0])
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)
