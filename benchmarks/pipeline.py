"""Time every stage and feature on simulated cities, each in its own process, beside the stock pipeline.

The cities and runs are made under TMPDIR, and deleted.
"""

# A child's peak memory starts from its parent's, so this process imports nothing heavy.
import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LARGE_RASTER = {"city_km": 40, "pixel_metres": 10}  # 8.2 GB
SHAPES = {
    "study": {},
    "long-chains": {"errands": 40},
    "many-days": {"days": 90},
    "tiled-raster": LARGE_RASTER,
    "striped-raster": LARGE_RASTER | {"tiled": "false"},
}
FEATURES = ("start-up", "check", "run", "train", "cluster", "report", "assign", "notebooks", "compare", "stock")
NEED_NO_RUN = {"start-up", "check", "train"}
NOTEBOOKS = ("02_clustering.ipynb", "03_analysis.ipynb")
# Each job works in a folder beside the city's.
STAYS, TRUTH = "../city/stays.csv.gz", "../city/truth.csv"
INPUTS = {"raster": "raster.tif", "pois": "pois.csv", "zones": "zones.gpkg", "census": "census.csv"}
RESULT = "result.json"


def gigabytes(usage):
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure(arguments, folder):
    """The time and peak memory of `python -m ...`, and whatever it left in `RESULT`."""
    folder.mkdir(exist_ok=True)
    (folder / RESULT).write_text("{}")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path[1:]])}
    with (folder / "output.txt").open("w") as output:
        started = time.perf_counter()
        command = [sys.executable, "-m", *map(str, arguments)]
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as child:
            try:
                _, status, usage = os.wait4(child.pid, 0)
                seconds = time.perf_counter() - started
            finally:
                child.kill()
    if code := os.waitstatus_to_exitcode(status):
        sys.exit(f"{' '.join(command)} ended with status {code}:\n{(folder / 'output.txt').read_text()[-3000:]}")
    cost = {"seconds": seconds, "cpu_seconds": usage.ru_utime + usage.ru_stime, "gb": gigabytes(usage)}
    return cost, json.loads((folder / RESULT).read_text())


def as_options(assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


def command_line(feature, assignments):
    inputs = [STAYS, *(f"--{key}=../city/{name}" for key, name in INPUTS.items()), *as_options(assignments)]
    return {
        "start-up": ["--help"],
        "check": ["check", *inputs],
        "run": ["run", *inputs, "--out", "run"],
        "train": ["train", *inputs, "--out", "trained"],
        "cluster": ["cluster", "run"],
        "report": ["report", "run"],
        "assign": ["assign", "run", STAYS, "--out", "placed.csv"],
        "compare": ["compare", "run", "--truth", TRUTH, "--truth-column", "routine"],
    }[feature]


def study_city(home, shape, people, options, results):
    """Simulate one city, and add its `costs`, `quality` and `stock` to `results`."""
    city = {"bands": 128, **SHAPES[shape]}
    city_options = as_options([*(f"{key}={value}" for key, value in city.items()), *options.city])
    measure(["ace", "simulate", "city", "--users", people, "--seed", options.seed, *city_options], home)
    assignments, costs = [f"seed={options.seed}", *options.set], results.setdefault("costs", {})

    def job(name, *arguments):
        return measure(["benchmarks.jobs", name, *arguments], home / options.via[-1])

    def record(name, cost, stages):
        costs[name] = cost
        costs.update({f"  {stage}": value for stage, value in stages.items()})
        line = f"{cost['seconds']:8.1f} s {cost['cpu_seconds']:8.1f} s of CPU {cost['gb']:6.2f} GB"
        print(f"{shape}, {people:,}: {name:24}{line}", file=sys.stderr, flush=True)

    for feature in options.features:
        if feature == "stock":
            results["stock"] = job("stock")[1]
        elif feature == "notebooks":
            for name in NOTEBOOKS:
                record(name, *job("notebook", ROOT / name))
        else:
            ways = {"cli": ["ace", *command_line(feature, assignments)], "api": ["benchmarks.jobs", feature]}
            ways["api"] += assignments
            for way in options.via:
                record(f"{feature} ({way})", *measure(ways[way], home / way))
        if feature == "run":
            results["quality"] = job("quality")[1]


def cost_rows(by_size):
    for name in next(iter(by_size.values()))["costs"]:
        costs = [results["costs"][name] for results in by_size.values()]
        growth = [f"{after['seconds'] / before['seconds']:.1f}x" for before, after in pairwise(costs)]
        yield [name, *(f"{cost['seconds']:.2f} s {cost['gb']:5.2f} GB" for cost in costs), *growth]


def stock_column(results, way):
    stock, ours = results["stock"], results["costs"][f"run ({way})"]["seconds"]
    stages = {
        "preparation": stock["preparation"],
        "training, 50 epochs": stock["step"] * stock["steps"],
        "export": stock["export"],
        "clustering": stock["clustering"],
    }
    total = sum(stages.values())
    at_equal_steps = total - stock["step"] * (stock["steps"] - stock["our_steps"])
    return {
        "stock, extrapolated": f"{total:,.0f} s",
        **{f"  {stage}": f"{seconds:,.1f} s" for stage, seconds in stages.items()},
        "steps, stock / ours": f"{stock['steps']:,} / {stock['our_steps']:,}",
        f"stock / run ({way})": f"{total / ours:.1f}x",
        "  at equal steps": f"{at_equal_steps / ours:.1f}x",
    }


def print_table(shape, by_size, way):
    sizes = list(by_size)
    rows = [[shape, *(f"{size:,} people" for size in sizes), *(f"{b / a:.1f}x people" for a, b in pairwise(sizes))]]
    rows += cost_rows(by_size)
    columns = [
        {name: f"{value:.3f}" for name, value in results.get("quality", {}).items()}
        | (stock_column(results, way) if "stock" in results else {})
        for results in by_size.values()
    ]
    rows += [[name, *(column[name] for column in columns)] for name in columns[0]]
    print()
    for name, *cells in rows:
        widths = [20] * len(sizes) + [14] * (len(sizes) - 1)
        print(f"{name:26}" + "".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=False)))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    assignments = {"action": "append", "default": [], "metavar": "KEY=VALUE"}
    parser.add_argument("--people", type=int, nargs="+", default=[1000, 11_000, 112_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["study"])
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES, help="run is added if needed")
    parser.add_argument("--via", nargs="+", choices=("cli", "api"), default=["cli", "api"], help="api times stages")
    parser.add_argument("--seed", type=int, default=0, help="of the city and of training")
    parser.add_argument("--set", **assignments, help="a setting of the run")
    parser.add_argument("--city", **assignments, help="a setting of the simulated city")
    parser.add_argument("--json", type=Path, help="also write every figure to this file")
    options = parser.parse_args()
    wanted = {*options.features, *(["run"] if set(options.features) - NEED_NO_RUN else [])}
    options.features = [feature for feature in FEATURES if feature in wanted]
    options.via = list(dict.fromkeys(options.via))
    return options


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the files are deleted
    print(f"Seed {options.seed}, {os.cpu_count()} cores, Python {sys.version.split()[0]}.", *options.set, *options.city)
    print("Wall time and peak memory. A stage shows the run's peak up to its end.")
    results = {}
    for shape in options.shapes:
        by_size = results[shape] = {}
        for people in sorted(set(options.people)):
            with tempfile.TemporaryDirectory(prefix="ace-benchmark-") as home:
                study_city(Path(home), shape, people, options, by_size.setdefault(people, {}))
            if options.json:
                options.json.write_text(json.dumps(results, indent=2) + "\n")
        print_table(shape, by_size, options.via[0])


if __name__ == "__main__":
    main()
