"""The encoder beside its stock version, in one run: training steps, export, and the loss after equal steps.

Needs only torch, numpy and pandas.
"""

import argparse
import statistics
import time

import numpy as np
import torch

from ace.core.devices import has_bf16, resolve_device
from ace.core.training import Trainer, eval_one_epoch, train_one_epoch
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.embedding import generate_user_embeddings
from ace.encoder.settings import training_settings
from ace.encoder.train import new_task
from benchmarks.random_chains import random_chains
from benchmarks.stock import StockDataset, StockEncoder, stock_export, stock_train

ROUNDS = 5


def timed(work, device):
    started = time.perf_counter()
    work()
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - started


def median_seconds(contenders, device):
    """Contenders take turns, so that a slow spell of the machine hits them alike. The first round warms up."""
    rounds = [{name: timed(work, device) for name, work in contenders.items()} for _ in range(ROUNDS + 1)]
    return {name: statistics.median(seconds[name] for seconds in rounds[1:]) for name in contenders}


class Contest:
    def __init__(self, people, seed, device):
        self.device, self.seed = device, seed
        self.chains, self.places, self.kinds = random_chains(people, seed)
        self.dataset = ActivityChainDataset(self.chains, self.places, device)
        self.settings = training_settings(recipe="published")
        self.stock_data = StockDataset(self.chains, self.places, self.settings)
        self.precisions = ["fp32", "bf16"] if has_bf16(device) else ["fp32"]

    def ours(self, precision, steps):
        settings = training_settings(recipe="published", precision=precision, steps_per_epoch=steps, seed=self.seed)
        task = new_task(self.dataset, self.kinds, settings)
        return Trainer(task.model, task, task.schedule)

    def stock(self, trainer):
        """A stock model with the trainer's first weights, and a function that trains it for an epoch."""
        model = StockEncoder.copy_of(trainer.model, self.settings)
        optimiser = torch.optim.Adam(model.parameters(), self.settings.learning_rate)
        rng = np.random.default_rng(self.seed)

        def epoch():
            drawn = trainer.task.sampler.draw(trainer.schedule.steps_per_epoch, rng)
            stock_train(model, optimiser, self.stock_data, drawn, self.settings.mam_mask_prob)

        return model, epoch

    def training(self, steps):
        trainers = {precision: self.ours(precision, steps) for precision in self.precisions}
        epochs = iter(range(1000))
        contenders = {"stock": self.stock(trainers["fp32"])[1]}
        contenders |= {name: lambda t=trainer: train_one_epoch(t, next(epochs)) for name, trainer in trainers.items()}
        seconds = median_seconds(contenders, self.device)
        for name, value in seconds.items():
            print(f"training  {name:6}{1000 * value / steps:9.1f} ms a step {seconds['stock'] / value:8.1f}x")

    def export(self):
        trainer = self.ours("fp32", 1)
        stock, sample = self.stock(trainer)[0], np.arange(min(500, len(self.chains)))
        contenders = {"stock": lambda: stock_export(stock, self.stock_data, sample)}
        for precision in self.precisions:
            settings = training_settings(recipe="published", precision=precision)
            contenders[precision] = lambda s=settings: generate_user_embeddings(trainer.model, self.dataset, s, True)
        seconds = median_seconds(contenders, self.device)
        rates = {name: len(sample if name == "stock" else self.chains) / value for name, value in seconds.items()}
        for name, rate in rates.items():
            print(f"export    {name:6}{rate:9.0f} chains/s  {rate / rates['stock']:8.1f}x")

    def loss(self, steps):
        """Both start from the same weights, and are scored on the same held-out batches and masks in fp32."""
        judge = self.ours("fp32", 1)
        judge.task.validation = new_task(self.dataset, self.kinds, self.settings).validation
        stock, epoch = self.stock(self.ours("fp32", steps))
        epoch()
        weights = {"stock": stock.state_dict()}
        for precision in self.precisions:
            trainer = self.ours(precision, steps)
            train_one_epoch(trainer, 0)
            weights[precision] = trainer.model.state_dict()
        losses = {}
        for name, state in weights.items():
            judge.model.load_state_dict(state, strict=False)
            losses[name] = eval_one_epoch(judge)["loss"]
            print(f"val. loss {name:6}{losses[name]:9.3f} at {steps} steps {losses[name] / losses['stock'] - 1:+7.1%}")


def matrix_rate(device, dtype):
    """GFLOP/s of a product the size of the feed-forward block's: the arithmetic limit of a step."""
    left, right = torch.randn(1408, 256, device=device, dtype=dtype), torch.randn(256, 512, device=device, dtype=dtype)
    seconds = median_seconds({"product": lambda: [(left @ right).shape for _ in range(100)]}, device)["product"]
    return 100 * 2 * 1408 * 256 * 512 / seconds / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--people", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=6, help="steps in each timed round")
    parser.add_argument("--loss-steps", type=int, default=150, help="0 leaves out the comparison of losses")
    options = parser.parse_args()
    device = resolve_device(options.device)
    contest = Contest(options.people, options.seed, device)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else torch.cpu.get_capabilities()["cpu_name"]
    print(f"{name}, {torch.get_num_threads()} threads, torch {torch.__version__}, {len(contest.chains)} chains")
    for precision in contest.precisions:
        rate = matrix_rate(device, torch.bfloat16 if precision == "bf16" else torch.float32)
        print(f"matrices  {precision:6}{rate:9.0f} GFLOP/s")
    contest.training(options.steps)
    contest.export()
    if options.loss_steps:
        contest.loss(options.loss_steps)


if __name__ == "__main__":
    main()
