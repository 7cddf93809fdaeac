"""Turning a choice of chains into one packed batch: thinning, masking and the slot of every token."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ace.core.arrays import ragged_range
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.packing import pack, round_up

NO_STAY = -1
# Sizes are rounded up to these multiples, so that kernels and CUDA graphs meet the same few shapes.
ROW_MULTIPLE = {"cpu": 2, "cuda": 32}
TARGET_MULTIPLE = {"cpu": 16, "cuda": 256}


class Batch(NamedTuple):
    """Only indices: the stays themselves are already on the device. A slot is row x width + column."""

    chain: Tensor  # (rows, width) the slot's chain within the batch; the number of chains for padding
    position: Tensor  # (slots,) the stay's position in its chain; NO_STAY for a prompt or padding
    stay: Tensor  # (slots,) the stay that gives the times; for a prompt, its chain's first
    place_stay: Tensor  # (slots,) the stay that gives the place: the same one, unless swapped
    shift: Tensor  # (slots,) seconds added to the times
    masked: Tensor  # (slots,) bool
    first: Tensor  # (chains,) each chain's first slot
    target: Tensor  # (targets,) the masked slots whose place is known, then padding
    chain_number: Tensor  # (chains,) where these chains and targets stand in the whole batch, of which
    target_number: Tensor  # (targets,) one process may hold a share. What follows is of the whole batch.
    target_stay: Tensor  # (targets,) the stay whose place is to be told
    is_target: Tensor  # (targets,) False for padding
    identity: Tensor  # (chains,) the contrastive label
    profile: Tensor  # (chains, width) the target of the time-use loss; no columns if that loss is off


@dataclass(frozen=True, kw_only=True)
class Corruption:
    """How chains are altered for training."""

    rng: np.random.Generator
    mask_prob: float
    min_masks: int = 0
    thinning: float = 0.0
    jitter_seconds: float = 0.0
    swap: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None


def ace_collate_fn(
    dataset: ActivityChainDataset,
    chosen: np.ndarray,
    use_prompt: bool = True,
    corruption: Corruption | None = None,
    profile: np.ndarray | None = None,
) -> Batch:
    """Pack the chains numbered `chosen`. Without `corruption` they go in as they are."""
    lengths = dataset.chains.lengths[chosen]
    first_stay = dataset.chains.offsets[chosen]
    chain, position = ragged_range(lengths)
    stay = first_stay[chain] + position
    masked, shift, place_stay = np.zeros(len(stay), dtype=bool), np.zeros(len(chosen)), stay
    if corruption:
        rng = corruption.rng
        if corruption.thinning:
            kept = _draw(rng, chain, position, 1 - corruption.thinning, at_least=1)
            stay, lengths = stay[kept], np.bincount(chain[kept])
            chain, position = ragged_range(lengths)
        masked = _draw(rng, chain, position, corruption.mask_prob, corruption.min_masks)
        shift = rng.normal(0, corruption.jitter_seconds, len(chosen))
        place_stay = corruption.swap(stay, rng) if corruption.swap else stay

    first, rows, width = pack(lengths + use_prompt)
    rows = round_up(rows, ROW_MULTIPLE[dataset.device.type])
    slot = first[chain] + position + use_prompt

    def spread(of_stays: np.ndarray, elsewhere: float, of_chains: np.ndarray | None = None) -> Tensor:
        values = np.full(rows * width, elsewhere, dtype=of_stays.dtype)
        if of_chains is not None:
            values[first] = of_chains
        values[slot] = of_stays
        return torch.from_numpy(values)

    asked = masked & (dataset.places.index[place_stay] >= 0)
    target = slot[asked]
    n_targets = round_up(len(target), TARGET_MULTIPLE[dataset.device.type])
    return Batch(
        chain=spread(chain, len(chosen), np.arange(len(chosen))).view(rows, width),
        position=spread(position, NO_STAY),
        stay=spread(stay, 0, first_stay),
        place_stay=spread(place_stay, 0),
        shift=spread(shift[chain].astype(np.float32), 0),
        masked=spread(masked, False),
        first=torch.from_numpy(first),
        target=torch.from_numpy(np.resize(target, n_targets)),
        chain_number=torch.arange(len(chosen)),
        target_number=torch.arange(n_targets),
        target_stay=torch.from_numpy(np.resize(place_stay[asked], n_targets)),
        is_target=torch.arange(n_targets) < len(target),
        identity=torch.from_numpy(dataset.identity[chosen]),
        profile=torch.empty(len(chosen), 0) if profile is None else torch.from_numpy(profile),
    )


def share_of(batch: Batch, rank: int, ranks: int) -> Batch:
    """One process's rows of the batch. Rows do not see each other, so the shares give the outputs of the whole."""
    rows, width = batch.chain.shape
    low, high = rows * rank // ranks * width, rows * (rank + 1) // ranks * width
    chain_number, target_number = (((at >= low) & (at < high)).nonzero()[:, 0] for at in (batch.first, batch.target))
    # With more processes than rows, one takes a row whose outputs nobody reads.
    slots = slice(low, max(high, low + width))
    renumbered = torch.full((len(batch.first) + 1,), len(chain_number))
    renumbered[chain_number] = torch.arange(len(chain_number))
    return batch._replace(
        **{name: getattr(batch, name)[slots] for name in ("position", "stay", "place_stay", "shift", "masked")},
        chain=renumbered[batch.chain.flatten()[slots]].view(-1, width),
        first=batch.first[chain_number] - low,
        target=batch.target[target_number] - low,
        chain_number=chain_number,
        target_number=target_number,
    )


def _draw(
    rng: np.random.Generator, chain: np.ndarray, position: np.ndarray, chance: float, at_least: int
) -> np.ndarray:
    """Pick each stay with `chance`, and top up at random the chains that got fewer than `at_least`."""
    draws = rng.random(len(chain))
    picked = draws < chance
    if at_least:
        picked[np.argsort(chain + draws)[position < at_least]] = True
    return picked
