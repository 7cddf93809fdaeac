"""The targets of the time-use loss: people's routine profiles, laid in the space of the encoder's vectors."""

import numpy as np

from ace.core.arrays import unit_rows
from ace.stays.routines import Activities

SAMPLE = 4096
TOTALS_WEIGHT = 0.5
ONE_DAY_TOTALS_WEIGHT = 1.3


class RoutineTargets:
    """Keeps the profiles' main axes, as many as the width allows, so that their cosines hardly change."""

    def __init__(self, activities: Activities, identity: np.ndarray, width: int, rng: np.random.Generator) -> None:
        self.activities, self.identity = activities, identity
        identities = np.unique(identity)
        # On a single day the hour of an activity is partly chance, so with few days its length counts for more.
        self.totals_weight = TOTALS_WEIGHT + ONE_DAY_TOTALS_WEIGHT * len(identities) / len(identity)
        sample = self._profiles(np.sort(rng.permutation(identities)[:SAMPLE]))
        # Roots have their own mean, which lies below the root of the mean.
        self.centre = sample.mean(axis=0)
        sample = unit_rows(sample - self.centre).astype(np.float64)
        axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :width]
        # Turned at random, as a layer norm's outputs are all of one size and the axes are not.
        turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
        self.basis = (axes @ turn[: axes.shape[1]]).astype(np.float32)

    def of(self, chosen: np.ndarray) -> np.ndarray:
        """(*chosen.shape, width) the target of each of the chains numbered `chosen`."""
        wanted, row = np.unique(self.identity[chosen], return_inverse=True)
        return ((self._profiles(wanted) - self.centre) @ self.basis)[row]

    def _profiles(self, wanted: np.ndarray) -> np.ndarray:
        group = np.full(self.identity.max() + 1, -1)
        group[wanted] = np.arange(len(wanted))
        return self.activities.profiles(group[self.identity], len(wanted), self.totals_weight)
