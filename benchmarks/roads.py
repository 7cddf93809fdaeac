"""The figures in docs/roads.md: `simulated`, `chengdu` and `los-loop` score a default model, and `speed` times steps.

Each run trains afresh, and leaves its model in a folder.
"""

import argparse
import os
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from ace import roads
from ace.config import parse_assignments
from ace.roads.model.backbone import first_backbone
from ace.roads.model.bigcity import BIGCity
from ace.roads.model.units import Feeder, Units
from ace.roads.reading.city import read_city
from ace.roads.settings import road_settings
from ace.roads.tasks.next_hop import NextHop
from ace.roads.tasks.reconstruction import MaskedTrips
from ace.simulate.roads import RoadCitySettings, simulate_roads

COUNTS = ("questions", "hops", "classes", "masked")


def figures(scores):
    for name, value in scores.items():
        if isinstance(value, float) and name not in COUNTS:
            yield f"{name} {value:.3f}"
        elif name in ("every_hop", "with_filled"):
            yield f"{name} acc {value['acc']:.3f}"


def report(title, **arguments):
    started = time.perf_counter()
    model = roads.train(**arguments, force=True)
    print(f"\n{title}: {time.perf_counter() - started:.0f} s on {torch.get_num_threads()} threads")
    for task in model.tasks:
        found = model.metrics[task]
        for name, scores in found.items() if task == "recovery" else [(task, found)]:
            print(name, {key: scores[key] for key in COUNTS if key in scores})
            for method, values in ({"model": scores} | scores["baselines"]).items():
                print(f"    {method:24}", ", ".join(figures(values)))


def simulated(folder, seed, **settings):
    city = folder / f"city-{seed}"
    if not city.exists():
        simulate_roads(city, RoadCitySettings(seed=seed))
    report(f"Simulated city {seed}", city=city, out=city / "model", seed=seed, **settings)


def chengdu(folder, seed, **settings):
    inputs = {"city": Path(os.environ["ACE_DATA"]) / "chengdu", "trips": "routes_connected.csv"}
    name = "-".join(["chengdu", str(seed), *settings])
    report(name, **inputs, out=folder / name, seed=seed, **settings)


def los_loop(folder, seed, **settings):
    data = Path(os.environ["ACE_DATA"]) / "los_loop"
    inputs = {"states": data / "los_speed.csv", "graph": data / "los_adj.csv", "start": "2012-03-01", "step": "5min"}
    report(f"Los-loop {seed}", **inputs, out=folder / f"los-loop-{seed}", horizon=3, seed=seed, **settings)


def seconds(work, items):
    work(items[0])
    started = time.perf_counter()
    for item in items:
        work(item)
    return (time.perf_counter() - started) / len(items)


def speed(folder, seed, **settings):
    """Our forward and backward pass, beside the same model run in the two ways that the published code is."""
    for size in (700, 10_000):
        if not (path := folder / f"speed-{size}").exists():
            simulate_roads(path, RoadCitySettings(roads=size, days=3, seed=seed))
        compare_passes(read_city(path, None, None, None, road_settings(settings)))


def compare_passes(city):
    model, feeder, rng = BIGCity(city, *first_backbone(city.settings)), Feeder(city), np.random.default_rng(0)
    lesson, states, count = MaskedTrips(model, feeder), city.training.history, len(city.network)
    model.begin("reconstruction")
    batches = list(islice(lesson.batches(city.training, rng), 8))
    ours = seconds(lambda batch: lesson.loss(batch).backward(), batches)

    every_road = Units(np.ones(count, int), np.arange(count), np.full(count, np.nan), np.full(count, 20))
    network = feeder.inputs(None, every_road, states, np.empty(0, int), 0).dynamic
    sequences = np.mean([len(batch.inputs.units) for batch in batches])
    whole = sequences * seconds(lambda near: model.tokenizer.dynamic(near.inputs, near).sum().backward(), [network] * 8)
    print(f"{count:,} roads: a first-stage step takes {1000 * ours:.0f} ms; encoding the whole network's traffic")
    print(f"    for each of its {sequences:.0f} trips would add {1000 * whole:.0f} ms ({1 + whole / ours:.1f}x)")

    model.begin("tuning")
    task, trips = NextHop(model, feeder), city.training.trips
    trips = trips.take(np.argsort(trips.counts)[len(trips) // 2 :][:32])
    position = np.arange(len(trips.roads)) - trips.first[trips.trip_of]

    def ask(trips, asked):
        task.logits(task.batch(trips, np.flatnonzero(asked), states))[:, 0].sum().backward()

    def one_by_one(trips):
        for hop in range(trips.counts.min() - 1):
            begun = trips.keep(position <= hop)
            ask(begun, ~begun.goes_on)

    together = seconds(lambda trips: ask(trips, position < trips.counts.min() - 1), [trips] * 4)
    apart = seconds(one_by_one, [trips])
    print(f"    every hop of trips of {trips.counts.min()} roads in one pass: {apart / together:.1f}x a pass for each")


if __name__ == "__main__":
    benchmarks = {"simulated": simulated, "chengdu": chengdu, "los-loop": los_loop, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--folder", type=Path, default=Path("runs/road-benchmarks"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings of the model")
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        benchmarks[arguments.benchmark](arguments.folder, seed, **parse_assignments(arguments.set))
