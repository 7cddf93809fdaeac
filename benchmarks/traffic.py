"""The figures in docs/traffic.md: `filter` times the filter, `los-loop` and `presence` score forecasts.

The last two keep their files in a folder, and carry on from what is there. Times are process CPU time.
"""

import argparse
import math
import os
import statistics
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import ace
from ace import traffic
from ace.core.files import read_json, write_json
from ace.pipeline.presence import forecast_presence
from ace.simulate.city import simulate
from ace.simulate.settings import CitySettings
from ace.traffic.settings import TrafficSettings
from ace.traffic.spectral import SpectralFilter, along_first, along_second, laplacian, path_graph

DEFAULT = TrafficSettings()
MEASURES = ["rmse", "mae", "mape"]


def bernstein_matrices(weights, order):
    half, power = laplacian(weights) / 2, torch.linalg.matrix_power
    rest = torch.eye(len(half)) - half
    terms = [math.comb(order, k) * power(rest, order - k) @ power(half, k) for k in range(order + 1)]
    return torch.nn.functional.hardshrink(torch.stack(terms), 1e-12).float()


def term_by_term(signal, theta, spatial, temporal):
    """The sum as it is written, at its best: every matrix is made beforehand, and each node product is made once."""
    total = 0
    for p, over_nodes in enumerate(spatial):
        spread = along_second(over_nodes, signal)
        for q, over_time in enumerate(temporal):
            total = total + theta[q, p] * along_first(over_time, spread)
    return total


def folded(signal, theta, spatial, temporal):
    """A stronger rival: for each spatial term, the temporal terms are first summed into one matrix a sample."""
    over_time = torch.einsum("qpb,qst->pbst", theta[..., 0], temporal)
    by_sample = signal.permute(2, 0, 1, 3).contiguous()
    total = 0
    for over_nodes, matrices in zip(spatial, over_time, strict=True):
        mixed = (matrices @ by_sample.flatten(2)).view_as(by_sample)
        total = total + over_nodes @ mixed.permute(2, 0, 1, 3).flatten(1)
    return total.view(len(total), len(by_sample), len(signal), -1).permute(2, 0, 1, 3)


def milliseconds(apply, inputs, repeats):
    """The median time of the forward pass, and of the backward pass."""
    times = []
    for _ in range(repeats + 1):
        started = time.process_time()
        output = apply(*inputs)
        between = time.process_time()
        torch.autograd.grad(output, inputs, output.detach())
        times.append((between - started, time.process_time() - between))
    return [1000 * statistics.median(column) for column in zip(*times[1:], strict=True)]


def time_filter(nodes, repeats):
    points = torch.rand(nodes, 2, generator=torch.manual_seed(0))
    weights = (torch.cdist(points, points) < (4 / nodes) ** 0.5).double().fill_diagonal_(0)
    orders = (DEFAULT.spatial_order, DEFAULT.temporal_order)
    started = time.process_time()
    ours = SpectralFilter(weights, DEFAULT.window, *orders)
    print(f"{nodes} nodes, diagonalised once in {time.process_time() - started:.2f} s")
    matrices = bernstein_matrices(weights, orders[0]), bernstein_matrices(path_graph(DEFAULT.window), orders[1])
    signal = torch.randn(DEFAULT.window, nodes, DEFAULT.batch_size, DEFAULT.channels, requires_grad=True)
    theta = torch.rand(orders[1] + 1, orders[0] + 1, DEFAULT.batch_size, 1, requires_grad=True)
    forward, backward = milliseconds(ours, (signal, theta), 3 * repeats)
    print(f"  eigenbases    {forward:7.1f} ms forward, {backward:7.1f} ms backward")
    for rival in (term_by_term, folded):
        torch.testing.assert_close(rival(signal, theta, *matrices), ours(signal, theta), atol=1e-4, rtol=0)
        first, second = milliseconds(lambda *inputs, rival=rival: rival(*inputs, *matrices), (signal, theta), repeats)
        ratios = f"{first / forward:.1f}x and {second / backward:.1f}x"
        print(f"  {rival.__name__:13} {first:7.1f} ms forward, {second:7.1f} ms backward: {ratios}")


def score_los_loop(folder, horizons, variants, seeds):
    data, rows = Path(os.environ["ACE_DATA"]) / "los_loop", []
    for variant, horizon, seed in product(variants, horizons, seeds):
        out, started = folder / f"{variant}-{horizon}-{seed}", time.process_time()
        settings = {"horizon": horizon, "variant": variant, "seed": seed, "start": "2012-03-01", "step": "5min"}
        forecaster = traffic.train(data / "los_speed.csv", data / "los_adj.csv", out, **settings)
        if not (out / "seconds.json").exists():
            write_json(out / "seconds.json", time.process_time() - started)
        scores = pooled(forecaster).replace({"stsgnn": variant}).assign(horizon=horizon)
        rows.append(scores.assign(seconds=np.where(scores.method == variant, read_json(out / "seconds.json"), np.nan)))
    summarise(pd.concat(rows).groupby(["horizon", "method"])[[*MEASURES, "seconds"]])


def score_presence(folder, seeds):
    city, run = simulate(folder / "city", CitySettings()), folder / "run"
    if not (run / "clustering/quality_overall.json").exists():
        ace.run(city.stays, out=run, raster=city.raster, zones=city.zones)
    rows = []
    for keep_zones, seed in product((False, True), seeds):
        out = folder / f"presence-{keep_zones}-{seed}"
        result = forecast_presence(run, out, keep_zones=keep_zones, seed=seed)
        shape = {"nodes": result.forecaster.metrics["nodes"], "blank": result.counts.people.isna().mean().round(3)}
        rows.append(pooled(result.forecaster).assign(**shape))
    summarise(pd.concat(rows).groupby(["nodes", "blank", "method"])[MEASURES])


def pooled(forecaster):
    return forecaster.scores().query("step == 'all'")


def summarise(groups):
    print(groups.agg(["mean", "std", "max"]).round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["filter", "los-loop", "presence"])
    parser.add_argument("--folder", type=Path, default=Path("runs/traffic-benchmark"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--horizons", type=int, nargs="+", default=[3, 12])
    parser.add_argument("--variants", nargs="+", default=["full", "v-olp", "v-ss"])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.what == "filter":
        for size in (207, 883):
            time_filter(size, arguments.repeats)
    elif arguments.what == "los-loop":
        score_los_loop(arguments.folder, arguments.horizons, arguments.variants, arguments.seeds)
    else:
        score_presence(arguments.folder, arguments.seeds)
