"""The baselines: `size` gives the time and peak memory of each, and `table` makes the table in docs/baselines.md.

Both keep their files in a folder, and carry on from what is there.
"""

import argparse
import os
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import torch

import ace
from ace.baselines.diaries import Diaries
from ace.baselines.methods import BASELINES, Baselines
from ace.cli.compare_view import COLUMNS, cell, describe
from ace.config import parse_assignments
from ace.core.files import read_json
from ace.experiment.arrays import read_arrays, values_of, write_arrays
from ace.experiment.folder import Folder
from ace.experiment.prepared import load_pois, save_pois
from ace.places.pois import read_pois
from ace.simulate.city import simulate
from ace.simulate.settings import CitySettings
from ace.stays.chains import Chains

HEADINGS = {
    "segments": "Segments",
    "unassigned_share": "Unassigned",
    "dbcv": "DBCV",
    "stability": "Stability",
    "time_use_explained": "Time use",
    "home_area": "Home area",
    "seconds": "Seconds",
    "ari": "ARI",
    "ami": "AMI",
    "neighbour_accuracy": "Neighbours",
}


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def prepare(folder, people, config):
    city = simulate(folder / "city", CitySettings(users=people, bands=2))
    prepared = ace.load_and_prepare_stays(city.stays, config)
    save_pois(folder, read_pois(city.pois, config))
    prepared.places.to_parquet(folder / "prepared/places.parquet")
    write_arrays(folder / "prepared/chains.npz", values_of(prepared.chains))
    print(f"{people:,} people, {len(prepared.chains):,} days, {len(prepared.places):,} places")


def measure(folder, method, config):
    chains = Chains(**read_arrays(folder / "prepared/chains.npz"))
    places = pd.read_parquet(folder / "prepared/places.parquet")
    diaries = Diaries(
        "overall", chains, places, load_pois(folder), config.poi_radius, config, config.seed, torch.device("cpu")
    )
    found = Baselines(diaries).represent(method)
    # Linux's own figure: getrusage would carry over the peak of the parent process.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    return f"| `{method}` | {found.seconds:,.0f} | {peak / 1e9:.1f} |"


def size(options, settings):
    folder, config = Folder(options.folder / f"people_{options.people}"), ace.load_config(**settings)
    if not (folder / "prepared/chains.npz").exists():
        in_new_process(prepare, folder, options.people, config)
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads\n")
    print("| Method | Seconds | Peak GB |\n|---|--:|--:|", flush=True)
    for method in options.methods:
        print(in_new_process(measure, folder, method, config), flush=True)


def studies(options):
    """Each one's title, folder, inputs, and truth with its column."""
    city = simulate(options.folder / "city", CitySettings(users=options.people, seed=options.seed))
    inputs = {"stays": city.stays, "raster": city.raster, "pois": city.pois}
    yield "Simulated city", "simulated", inputs, (city.truth, "routine")
    if "ACE_DATA" not in os.environ:
        print("\nNantes and New York need ACE_DATA.")
        return
    nantes, nyc = (Path(os.environ["ACE_DATA"]) / name for name in ("nantes", "nyc"))
    inputs = {"stays": nantes / "stays.csv.gz", "label_column": "purpose", "day_start_hour": 4}
    yield "Nantes", "nantes", inputs, (nantes / "persons.csv", "occupation")
    inputs = {"stays": nyc / "checkins.csv.gz", "pois": nyc / "pois.csv", "timezone": "America/New_York"}
    yield "New York", "nyc", inputs, ()


def table(options, settings):
    rows, notes = [["Data", "Method", *HEADINGS.values()], ["---", "---", *["--:"] * len(COLUMNS)]], []
    for title, name, inputs, truth in studies(options):
        experiment = ace.train(out=options.folder / name, **inputs, **settings)
        for number, row in enumerate(experiment.compare(*truth).to_dict("records")):
            cells = [cell(row.get(column), column) for column in HEADINGS]
            rows.append(["" if number else title, f"`{row['method']}`", *cells])
        notes.append(f"- {title}: {describe(read_json(experiment.path / 'comparison/summary.json'))}")
    print("", *(f"| {' | '.join(row)} |" for row in rows), "", *notes, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for work, people in ((size, 112_000), (table, CitySettings().users)):
        command = commands.add_parser(work.__name__)
        command.set_defaults(work=work)
        command.add_argument("folder", type=Path)
        command.add_argument("--people", type=int, default=people, help="in the simulated city")
        command.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    commands.choices["size"].add_argument("--methods", nargs="+", choices=BASELINES, default=BASELINES)
    commands.choices["table"].add_argument("--seed", type=int, default=0, help="of the simulated city")
    options = parser.parse_args()
    options.work(options, parse_assignments(options.set))


if __name__ == "__main__":
    main()
