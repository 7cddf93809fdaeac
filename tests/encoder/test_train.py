"""Training as a whole. Needs only torch and numpy, so it also runs on a bare GPU machine."""

import numpy as np
import pytest
import torch

from ace.core.training import Trainer, eval_one_epoch, train_one_epoch
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.embedding import generate_user_embeddings
from ace.encoder.settings import training_settings
from ace.encoder.train import new_task, train_encoder
from benchmarks.random_chains import random_chains

SMALL = {"d_input": 32, "nhead": 4, "num_encoder_layers": 2, "dim_feedforward": 48}
CHAINS, PLACES, KINDS = random_chains(80, place_size=8)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
both_recipes = pytest.mark.parametrize("recipe", ["published", "behaviour"])


def settings_with(dropout=0.1, **given):
    defaults = {"batch_size": 32, "num_epochs": 3, "steps_per_epoch": 5, "precision": "fp32"}
    return training_settings(model=SMALL | {"dropout": dropout}, **defaults | given)


def trained(settings, device="cpu", **options):
    dataset = ActivityChainDataset(CHAINS, PLACES, device)
    model, history = train_encoder(dataset, KINDS, settings, **options)
    return generate_user_embeddings(model, dataset, settings).vectors["overall"], history


@both_recipes
def test_one_seed_gives_one_result(recipe):
    one, again, other = (trained(settings_with(recipe=recipe, seed=seed))[0] for seed in (1, 1, 2))
    assert (one == again).all()
    assert not np.allclose(one, other, atol=0.01)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_training_lowers_the_validation_loss(precision):
    history = trained(settings_with(recipe="published", precision=precision, num_epochs=4))[1]
    assert history[-1]["val_loss"] < history[0]["val_loss"]


def test_validation_is_the_same_each_time():
    task = new_task(ActivityChainDataset(CHAINS, PLACES), KINDS, settings_with())
    trainer = Trainer(task.model, task, task.schedule)
    assert eval_one_epoch(trainer) == eval_one_epoch(trainer) != {}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, device):
    def interrupt(task, done, total):
        if done == 12:
            raise KeyboardInterrupt

    settings, checkpoint, steps = settings_with(), tmp_path / "state.pt", []
    with pytest.raises(KeyboardInterrupt):
        trained(settings, device, checkpoint=checkpoint, progress=interrupt)
    resumed = trained(settings, device, checkpoint=checkpoint, progress=lambda task, done, total: steps.append(done))[0]
    assert steps[0] == 11
    np.testing.assert_allclose(resumed, trained(settings, device)[0], rtol=0, atol=0 if device == "cpu" else 1e-4)


@needs_gpu
@both_recipes
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.002), ("bf16", 0.05)])
def test_cuda_trains_and_agrees_with_the_cpu(recipe, precision, tolerance):
    expected, expected_history = trained(settings_with(0.0, recipe=recipe))
    vectors, history = trained(settings_with(0.0, recipe=recipe, precision=precision), "cuda")
    assert history[-1]["val_loss"] < history[0]["val_loss"]
    for name in ("train_loss", "val_loss"):
        assert history[-1][name] == pytest.approx(expected_history[-1][name], rel=tolerance)
    assert np.linalg.norm(vectors - expected) < tolerance * np.linalg.norm(expected)


@needs_gpu
def test_a_cuda_step_never_waits_for_the_device():
    task = new_task(ActivityChainDataset(CHAINS, PLACES, "cuda"), KINDS, settings_with())
    trainer = Trainer(task.model, task, task.schedule)
    train_one_epoch(trainer, 0)
    before = task.model.mask.clone()
    torch.cuda.set_sync_debug_mode("error")
    try:
        for batch in task.training_batches(np.random.default_rng([task.schedule.seed, 0])):
            trainer.step(batch)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(before, task.model.mask)


def test_export_in_bf16_follows_the_weights_as_they_change():
    dataset, exact, quick = ActivityChainDataset(CHAINS, PLACES), settings_with(), settings_with(precision="bf16")
    task = new_task(dataset, KINDS, settings_with(learning_rate=0.05))
    trainer, first = Trainer(task.model, task, task.schedule), None
    for epoch in range(2):
        expected, found = (generate_user_embeddings(task.model, dataset, s).vectors["overall"] for s in (exact, quick))
        assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)
        first = expected if first is None else first
        train_one_epoch(trainer, epoch)
    assert np.linalg.norm(first - expected) > 0.2 * np.linalg.norm(expected)
