"""The packed encoder against a stock padded `nn.TransformerEncoder` with the same weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ace.encoder.batching import Corruption, ace_collate_fn
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.embedding import embed_chains, generate_user_embeddings
from ace.encoder.settings import training_settings
from ace.encoder.train import new_task
from ace.encoder.transformer import PackedTransformer, dropout_noise
from benchmarks.random_chains import random_chains
from benchmarks.stock import StockDataset, StockEncoder, stock_export, stock_loss

SMALL = {"d_input": 32, "nhead": 4, "num_encoder_layers": 2, "dim_feedforward": 48, "dropout": 0.0}
CHAINS, PLACES, KINDS = random_chains(30, place_size=6, mean_stays=6, unknown_share=0.1)
DATASET = ActivityChainDataset(CHAINS, PLACES)


def task_with(dataset=DATASET, recipe="published", top=None, **model):
    settings = training_settings(recipe=recipe, precision="fp32", model=SMALL | model, **top or {})
    task = new_task(dataset, KINDS, settings)
    with torch.no_grad():  # Layers start as copies of one another, which would hide a mix-up between them.
        for parameter in task.model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    return task


def assert_agrees_with_stock(task):
    settings, chosen = task.settings, task.sampler.draw(1, np.random.default_rng(0))[0]
    corruption = Corruption(rng=np.random.default_rng(1), mask_prob=0.3)
    batch = ace_collate_fn(task.dataset, chosen, settings.model.use_prompt_token, corruption)
    stock = StockEncoder.copy_of(task.model, settings)
    padded = StockDataset(task.dataset.chains, PLACES, settings).collate(chosen)
    masked = torch.zeros_like(padded["real"])
    masked[batch.chain.flatten()[batch.masked], batch.position[batch.masked]] = True
    assert masked.any()

    torch.testing.assert_close(task.model(task.dataset, batch).day, stock(padded, masked)[0], atol=2e-5, rtol=1e-4)
    ours, theirs = task.losses(batch)["loss"], stock_loss(stock, padded, masked)
    torch.testing.assert_close(ours, theirs)
    ours.backward()
    theirs.backward()
    for name, parameter in task.model.named_parameters():
        torch.testing.assert_close(parameter.grad, stock.get_parameter(name).grad, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("mask_mode", ["all", "location_only"])
@pytest.mark.parametrize(
    ("pooling", "prompt"), [("prompt", True), ("mean", True), ("mean", False), ("prompt_mean_concat", True)]
)
def test_outputs_and_gradients_equal_stock(pooling, prompt, mask_mode):
    assert_agrees_with_stock(task_with(user_embedding_mode=pooling, use_prompt_token=prompt, mam_mask_mode=mask_mode))


@pytest.mark.parametrize("embed_info", ["all", "time", "dow"])
def test_time_parts_follow_the_intervals_and_the_day_start(embed_info):
    dataset = ActivityChainDataset(replace(CHAINS, day_start_hour=4), PLACES)
    assert_agrees_with_stock(
        task_with(dataset, top={"minute_interval": 7, "duration_interval": 1}, embed_info=embed_info)
    )


def test_attention_with_dropout_equals_stock_when_nothing_is_dropped():
    assert_agrees_with_stock(task_with(dropout=1e-12))


def test_dropout_spreads_outputs_as_much_as_stock():
    torch.manual_seed(0)
    transformer = PackedTransformer(32, 4, 2, 48, 0.2)
    tokens = torch.randn(1, 16, 32).expand(2000, 16, 32)
    with torch.no_grad():
        ours = transformer.encode(tokens.reshape(-1, 32), torch.arange(2000)[:, None].expand(2000, 16))
        stock = transformer(tokens)
    ours = ours.view(stock.shape)
    assert ours.std(0).mean().item() == pytest.approx(stock.std(0).mean().item(), rel=0.01)
    assert (ours.mean(0) - stock.mean(0)).abs().max() < 0.06


def test_dropout_noise_has_the_rate_and_changes():
    like = torch.empty(500, 400)
    one, other = dropout_noise(like, 0.1), dropout_noise(like, 0.1)
    assert one.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert (one == 0).float().mean().item() == pytest.approx(0.1, abs=0.004)
    assert ((one == 0) & (other == 0)).float().mean().item() == pytest.approx(0.01, abs=0.002)


@pytest.mark.parametrize("recipe", ["published", "behaviour"])
def test_a_chain_does_not_depend_on_its_batch(recipe):
    model = task_with(recipe=recipe, dropout=0.1).model
    together = embed_chains(model, DATASET, np.arange(len(CHAINS)), "fp32")
    for chain in (0, 7, int(CHAINS.lengths.argmax())):
        alone = embed_chains(model, DATASET, np.array([chain]), "fp32")[0]
        torch.testing.assert_close(alone, together[chain], atol=1e-5, rtol=1e-4)


def test_a_stay_of_a_whole_long_day_has_a_bucket():
    whole = replace(CHAINS, duration=np.full_like(CHAINS.duration, 25 * 3600))
    assert embed_chains(task_with().model, ActivityChainDataset(whole, PLACES), np.arange(3)).isfinite().all()


def test_published_person_vectors_are_plain_means_and_missing_is_nan():
    task = task_with()
    result = generate_user_embeddings(task.model, DATASET, task.settings, keep_chains=True)
    stock = StockEncoder.copy_of(task.model, task.settings)
    days = stock_export(stock, StockDataset(CHAINS, PLACES, task.settings), range(len(CHAINS)))
    np.testing.assert_allclose(result.chain_vectors, days, atol=2e-5)
    assert (result.counts["weekend"] == 0).any()
    for day_type, vectors in result.vectors.items():
        for person, vector in enumerate(vectors):
            own = days[(CHAINS.person == person) & CHAINS.of_type(day_type)]
            assert result.counts[day_type][person] == len(own)
            np.testing.assert_allclose(vector, own.mean(axis=0) if len(own) else np.nan, atol=2e-5)


def test_behaviour_counts_a_day_by_how_much_of_it_was_seen():
    task = task_with(recipe="behaviour")
    result = generate_user_embeddings(task.model, DATASET, task.settings, keep_chains=True)
    own = np.flatnonzero((CHAINS.person == result.counts["weekday"].argmax()) & ~CHAINS.weekend)
    seen = [CHAINS.duration[CHAINS.offsets[chain] : CHAINS.offsets[chain + 1]].sum() for chain in own]
    expected = np.average(result.chain_vectors[own], axis=0, weights=seen)
    np.testing.assert_allclose(result.vectors["weekday"][CHAINS.person[own[0]]], expected, atol=1e-5)
