"""The values that the encoder reads: place vectors from any source, and their kinds."""

from dataclasses import dataclass

import numpy as np

from ace.core.arrays import unit_rows
from ace.stays.chains import Chains, Role
from ace.stays.routines import Activities

ROLE_WEIGHT = 0.5
# Home is where people are when they do nothing else, so at full weight every outing would count twice.
HOME_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class PlaceVectors:
    """One table of distinct frozen vectors, and each stay's row in it."""

    table: np.ndarray  # (vectors, size) float32; (0, 0) for the source `none`
    index: np.ndarray  # (stays,) int32; -1 for an unknown place
    names: tuple[str, ...] = ()  # what each column is a share of (labels, POI categories); empty for an embedding

    @property
    def size(self) -> int:
        return int(self.table.shape[1])


@dataclass(frozen=True, eq=False)
class PlaceKinds:
    centre: np.ndarray  # (size,)
    filter: np.ndarray  # (size, size); (vector - centre) @ filter keeps the kind and damps the address
    of_stay: np.ndarray  # (stays,) row of `signature`; the last two rows stand for home and for an unknown place
    signature: np.ndarray  # (kinds + 2, features), unit rows that are close for similar kinds

    def activities(self, chains: Chains) -> Activities:
        """Each stay as a pair of its kind of place and its role."""
        kind, role = np.divmod(np.arange(len(self.signature) * len(Role)), len(Role))
        signature = np.hstack([self.signature[kind], ROLE_WEIGHT * np.eye(len(Role))[role]])
        signature = unit_rows(signature) * np.where(role == Role.HOME, HOME_WEIGHT, 1)[:, None]
        of_stay = self.of_stay * len(Role) + chains.role
        # Places are unknown where the source has gaps, which is geography. They count as the usual mix for their role.
        seconds, unknown = np.bincount(of_stay, chains.duration, len(kind)), kind == kind.max()
        for row in np.flatnonzero(unknown):
            if (usual := seconds * ((role == role[row]) & ~unknown)).any():
                signature[row] = usual @ signature / usual.sum()
        return Activities(chains, of_stay, signature)
