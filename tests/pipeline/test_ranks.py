"""Training in several processes, on this machine's loopback."""

import os
import socket
import subprocess
import sys

import pytest
import torch

import ace
from ace.encoder.batching import share_of
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.settings import training_settings
from ace.encoder.train import new_task
from benchmarks.random_chains import random_chains


@pytest.mark.parametrize("ranks", [2, 3, 16])
@pytest.mark.parametrize("mode", ["prompt", "mean", "prompt_mean_concat"])
def test_the_shares_of_a_batch_give_its_outputs(mode, ranks):
    chains, places, kinds = random_chains(40, place_size=8)
    model = {"d_input": 16, "nhead": 2, "num_encoder_layers": 2, "user_embedding_mode": mode}
    task = new_task(ActivityChainDataset(chains, places), kinds, training_settings(model=model, batch_size=16))
    batch = task.validation[0]
    whole = task.model.eval()(task.dataset, batch)
    shares = [share_of(batch, rank, ranks) for rank in range(ranks)]
    parts = [task.model(task.dataset, share) for share in shares]
    for output, number in (("day", "chain_number"), ("predicted_place", "target_number")):
        order = torch.cat([getattr(share, number) for share in shares]).argsort()
        torch.testing.assert_close(torch.cat([getattr(part, output) for part in parts])[order], getattr(whole, output))


@pytest.mark.slow
def test_two_processes_reach_the_weights_of_one(small_city, quick):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    options = ["--raster", small_city.raster, "--config", quick, "--set", "model.dropout=0", "--set", "precision=fp32"]
    command = [*torchrun, f"--master-port={port}", "-m", "ace", "train", small_city.stays, "--out", "two", *options]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1], "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("in 2 processes") == 1

    settings = {"model.dropout": 0, "precision": "fp32", "device": "cpu"}
    one, two = ace.train(small_city.stays, "one", raster=small_city.raster, config=quick, **settings), ace.open("two")
    assert two.history().train_loss.tolist() == pytest.approx(one.history().train_loss.tolist(), rel=1e-4)
    expected, found = (torch.load(run.folder.model_file, weights_only=True) for run in (one, two))
    for name in expected:
        # The keys' bias has no gradient but rounding, which Adam scales up to full steps.
        tolerance = 0.01 if name.endswith("in_proj_bias") else 2e-5
        torch.testing.assert_close(found[name], expected[name], atol=tolerance, rtol=0, msg=name)
    assert (one.embeddings() - two.embeddings()).abs().max().max() < 1e-3
