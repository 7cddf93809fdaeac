"""The hybrid PK sampler: P identities a batch, K = 2 chains each."""

import math

import numpy as np

from ace.encoder.dataset import Identities


class HybridPKSampler:
    """Draws from two pools: identities with several chains, and those with one, which goes in twice.

    Up to `single_ratio` of a batch comes from the second pool (None: its share of all identities), and a pool that
    runs short is made up from the other. With `weight`, one value a chain, chains are drawn in proportion to it.
    """

    def __init__(
        self, identities: Identities, batch_size: int, single_ratio: float | None, weight: np.ndarray | None = None
    ) -> None:
        self.identities = identities
        is_single = identities.sizes == 1
        several, single = np.flatnonzero(~is_single), np.flatnonzero(is_single)
        size = min(batch_size // 2, len(is_single))
        wanted = int(size * (is_single.mean() if single_ratio is None else single_ratio))
        n_single = max(min(wanted, len(single)), size - len(several))
        self.pools = [(pool, take) for pool, take in ((several, size - n_single), (single, n_single)) if take]
        self.weight = np.ones(len(identities.chain)) if weight is None else weight[identities.chain]
        self.running_weight = np.concatenate([[0], np.cumsum(self.weight)])

    def __len__(self) -> int:
        """The steps in one pass, which ends when the longer pool has been used once."""
        return max(math.ceil(len(pool) / take) for pool, take in self.pools)

    def draw(self, steps: int, rng: np.random.Generator) -> np.ndarray:
        """(steps, 2P) chain numbers, in which each identity's two chains are neighbours."""
        identity = np.hstack([_cycle(pool, steps, take, rng) for pool, take in self.pools])
        low, high = self.identities.offsets[identity], self.identities.offsets[identity + 1]
        floor, total = self.running_weight[low], self.running_weight[high] - self.running_weight[low]

        def locate(point: np.ndarray) -> np.ndarray:
            return np.clip(np.searchsorted(self.running_weight, point, side="right") - 1, low, high - 1)

        one = locate(floor + rng.random(identity.shape) * total)
        # The second draw is over what remains, and steps across the first chain's stretch.
        point = floor + rng.random(identity.shape) * (total - self.weight[one])
        other = locate(point + self.weight[one] * (point >= self.running_weight[one]))
        return self.identities.chain[np.stack([one, other], axis=-1).reshape(steps, -1)]


def _cycle(pool: np.ndarray, steps: int, take: int, rng: np.random.Generator) -> np.ndarray:
    """(steps, take) from shuffles of the pool. A shuffle's last row is filled from its own start, so no row repeats."""
    rows = math.ceil(len(pool) / take)
    shuffles = [np.resize(rng.permutation(pool), (rows, take)) for _ in range(math.ceil(steps / rows))]
    return np.vstack(shuffles)[:steps]
