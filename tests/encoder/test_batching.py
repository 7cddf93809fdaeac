import numpy as np
import pytest

from ace.encoder.batching import NO_STAY, Corruption, ace_collate_fn
from ace.encoder.dataset import ActivityChainDataset, Identities, build_split_from_users
from ace.encoder.packing import pack
from ace.encoder.sampler import HybridPKSampler
from ace.encoder.swap import PlaceSwap
from benchmarks.random_chains import random_chains

CHAINS, PLACES, KINDS = random_chains(200, place_size=4)
DATASET = ActivityChainDataset(CHAINS, PLACES)
EVERY_CHAIN = np.arange(len(CHAINS))


def identities(sizes):
    return Identities(np.arange(sum(sizes)), np.concatenate([[0], np.cumsum(sizes)]))


@pytest.mark.parametrize("seed", range(20))
def test_packed_chains_never_overlap_or_cross_a_row(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, rng.integers(2, 70), rng.integers(1, 200))
    first, rows, width = pack(lengths)
    slots = np.concatenate([np.arange(start, start + length) for start, length in zip(first, lengths, strict=True)])
    assert len(set(slots)) == lengths.sum() and slots.max() < rows * width
    assert (first // width == (first + lengths - 1) // width).all()


def test_packing_wastes_little():
    lengths = CHAINS.lengths[:256] + 1
    _, rows, width = pack(lengths)
    assert rows * width < 1.08 * lengths.sum()


@pytest.mark.parametrize(
    ("n_several", "n_single", "singles_a_batch", "steps"),
    [(40, 9, 4, 10), (8, 40, 4, 10), (40, 1, 1, 6), (2, 30, 6, 5), (0, 20, 8, 3), (20, 0, 0, 3), (2, 1, 1, 1)],
)
def test_sampler_mixes_the_pools_and_uses_each_once(n_several, n_single, singles_a_batch, steps):
    sizes = [3] * n_several + [1] * n_single
    owner = np.repeat(np.arange(len(sizes)), sizes)
    sampler = HybridPKSampler(identities(sizes), batch_size=16, single_ratio=0.5)
    assert len(sampler) == steps
    drawn = sampler.draw(steps, np.random.default_rng(0))
    one, other = drawn[:, 0::2], drawn[:, 1::2]
    assert (owner[one] == owner[other]).all()
    assert ((one == other) == (owner[one] >= n_several)).all()
    assert ((one == other).sum(axis=1) == singles_a_batch).all()
    assert all(len(set(row)) == min(8, len(sizes)) for row in owner[one])
    assert set(owner[one].ravel()) == set(range(len(sizes)))


def test_sampler_draws_by_weight_without_replacement():
    sampler = HybridPKSampler(identities([3]), 4, None, weight=np.array([0.6, 0.3, 0.1]))
    drawn = sampler.draw(20_000, np.random.default_rng(0))
    second = [0.3 * 0.6 / 0.7 + 0.1 * 0.6 / 0.9, 0.6 * 0.3 / 0.4 + 0.1 * 0.3 / 0.9, 0.6 * 0.1 / 0.4 + 0.3 * 0.1 / 0.7]
    np.testing.assert_allclose(np.bincount(drawn[:, 0]) / 20_000, [0.6, 0.3, 0.1], atol=0.012)
    np.testing.assert_allclose(np.bincount(drawn[:, 1]) / 20_000, second, atol=0.012)


def test_split_is_by_person():
    training, held_out = (set(CHAINS.person[part]) for part in build_split_from_users(CHAINS, 0.2, seed=1))
    assert not training & held_out
    assert len(training | held_out) == CHAINS.n_people and len(held_out) == round(0.2 * CHAINS.n_people)


def test_masks_follow_the_rate_and_the_minimum():
    def masks(**options):
        batch = ace_collate_fn(DATASET, EVERY_CHAIN, True, Corruption(rng=np.random.default_rng(0), **options))
        assert (batch.position[batch.masked] != NO_STAY).all()
        return np.bincount(batch.chain.flatten()[batch.masked], minlength=len(CHAINS))

    assert masks(mask_prob=0.2).sum() / CHAINS.lengths.sum() == pytest.approx(0.2, abs=0.02)
    assert (masks(mask_prob=0, min_masks=3) == CHAINS.lengths.clip(max=3)).all()


def test_thinning_keeps_a_stay_of_each_chain_and_their_order():
    batch = ace_collate_fn(
        DATASET, EVERY_CHAIN, True, Corruption(rng=np.random.default_rng(0), mask_prob=0, thinning=0.9)
    )
    real = batch.position != NO_STAY
    chain, stay = batch.chain.flatten()[real].numpy(), batch.stay[real].numpy()
    assert set(chain) == set(EVERY_CHAIN) and len(stay) < CHAINS.lengths.sum() / 2
    assert (CHAINS.chain_of_stay[stay] == chain).all()
    assert (np.diff(stay)[np.diff(chain) == 0] > 0).all()


def test_swap_keeps_the_kind_and_changes_the_place():
    stay = np.arange(len(CHAINS.place))
    swapped = PlaceSwap(KINDS)(stay, np.random.default_rng(0))
    assert (KINDS.of_stay[swapped] == KINDS.of_stay).all()
    assert (CHAINS.place[swapped] == CHAINS.place).mean() < 0.02
