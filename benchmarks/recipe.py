"""How well the default recipe finds routines, and what each of its parts is worth.

`targets` runs the default on fresh simulated cities and on the real sets; `ablation` takes one part away at a time.
The real sets are read from ACE_DATA, and left out without it.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import ace
from ace.config import parse_assignments
from ace.core.arrays import unit_rows
from ace.experiment.prepared import load_panel
from ace.segments.confounds import confound_groups
from ace.segments.neighbours import neighbour_graph
from ace.simulate.city import simulate
from ace.simulate.routines import TWIN_NAMES
from ace.simulate.settings import CitySettings
from ace.stays.timeuse import time_use

CITIES = (
    {},
    {"routines": 10, "character": 1.5, "bands": 128},
    {"routines": 6, "gaps": 1.4, "deviation": 1.2, "zoning": 0.8, "bands": 48},
)
HARD_CITY = {"routines": 12, "gaps": 1.8, "deviation": 1.4, "character": 2, "bands": 48}
WITHOUT = {
    "time-use loss": {"time_use_weight": 0},
    "place filter and swap": {"place_filter": False, "place_swap": False},
    "roles": {"model.use_roles": False},
    "smooth times": {"model.time_encoding": "buckets"},
    "thinning and jitter": {"thinning": 0, "jitter_minutes": 0},
    "weighted days": {"weight_days": False},
}
ABLATIONS = {
    "behaviour": {},
    **{f"no {part}": settings for part, settings in WITHOUT.items()},
    "time-use loss alone": {key: value for part in list(WITHOUT.values())[1:] for key, value in part.items()},
    "no place vectors": {"loc_embedding_type": "none"},
}


class Bench:
    def __init__(self, folder, people, settings):
        self.folder, self.people, self.settings = folder, people, settings
        self.data = Path(os.environ["ACE_DATA"]).resolve() if "ACE_DATA" in os.environ else None

    def city(self, seed, **settings):
        return simulate(self.folder / f"city{seed}", CitySettings(users=self.people, seed=seed, **settings))

    def run(self, stays, day_type, **settings):
        experiment = ace.train(stays, self.folder / "run", force=True, plot_losses=False, **self.settings | settings)
        experiment.cluster(day_type)
        return experiment

    def simulated(self, city, **settings):
        experiment = self.run(city.stays, "weekday", raster=city.raster, **settings)
        found, quality = experiment.segments("weekday").merge(pd.read_csv(city.truth)), experiment.quality("weekday")
        twins = found[found.routine.isin(TWIN_NAMES.values())]
        return experiment, {
            "segments": quality["segments"],
            "verdict": quality["verdict"],
            "ARI": adjusted_rand_score(found.routine, found.segment),
            "twins' ARI": adjusted_rand_score(twins.routine, twins.segment),
            "AMI district": adjusted_mutual_info_score(found.home_district, found.segment),
            "unassigned": quality["unassigned_share"],
        }

    def nantes(self, **settings):
        stays = self.data / "nantes/stays.csv.gz"
        experiment = self.run(stays, "overall", label_column="purpose", day_start_hour=4, **settings)
        found = experiment.segments().merge(pd.read_csv(self.data / "nantes/persons.csv"))
        chains = load_panel(experiment.folder).chains
        profile = time_use(chains, chains.label + 1, len(chains.label_names) + 1, chains.person, chains.n_people)
        return {
            "segments": found.segment.max() + 1,
            "AMI": adjusted_mutual_info_score(found.occupation, found.segment),
            "10-NN": neighbour_accuracy(experiment.embeddings().to_numpy(), found.occupation),
            "10-NN of the profile": neighbour_accuracy(profile.reshape(len(found), -1), found.occupation),
        }

    def new_york(self, **settings):
        city = self.data / "nyc"
        experiment = self.run(city / "checkins.csv.gz", "overall", pois=city / "pois.csv", **settings)
        panel = load_panel(experiment.folder)
        area = confound_groups(panel.chains, panel.places, np.arange(panel.chains.n_people))["home_area"]
        groups = KMeans(8, n_init=10, random_state=0).fit_predict(unit_rows(experiment.embeddings().to_numpy()))
        quality = experiment.quality()
        return {
            "verdict": quality["verdict"],
            "AMI area": adjusted_mutual_info_score(area, groups),
            "AMI sampling": max(quality["confounds"].get(name, 0.0) for name in ("days_seen", "share_of_day_seen")),
        }

    def targets(self, seeds):
        for seed, shape in zip(seeds, CITIES, strict=False):
            city = self.city(seed, **shape)
            experiment, scores = self.simulated(city, seed=seed)
            segments = experiment.segments("weekday").segment
            placed = experiment.assign(city.stays).segment_weekday.dropna()
            scores["assign agrees"] = np.mean(placed.to_numpy() == segments.to_numpy())
            if seed == seeds[0]:
                again = self.simulated(city, seed=seed + 1000)[0].segments("weekday").segment
                scores["ARI of two seeds"] = adjusted_rand_score(segments, again)
            show(f"city {seed}", scores)
        for seed in seeds:
            experiment = self.simulated(self.city(seed, routines=1), seed=seed)[0]
            others = {day_type: experiment.explore(day_type).quality["verdict"] for day_type in ("weekend", "overall")}
            show(f"one routine {seed}", {"weekday": experiment.quality("weekday")["verdict"]} | others)
        for seed in seeds if self.data else ():
            show(f"Nantes {seed}", self.nantes(seed=seed))
            show(f"New York {seed}", self.new_york(seed=seed))

    def published(self, seeds):
        experiment, scores = self.simulated(self.city(seeds[0]), recipe="published", seed=seeds[0])
        show(f"city {seeds[0]}", scores | {"evidence": experiment.quality("weekday")["explanation"]})
        if self.data:
            show("New York", self.new_york(recipe="published", seed=seeds[0]))

    def ablation(self, seeds):
        city = self.city(seeds[0], **HARD_CITY)
        for name, settings in ABLATIONS.items():
            show(f"{name}: city", self.simulated(city, seed=seeds[0], **settings)[1])
            if self.data:
                show(f"{name}: Nantes", self.nantes(seed=seeds[0], **settings))
                show(f"{name}: New York", self.new_york(seed=seeds[0], **settings))


def neighbour_accuracy(vectors, truth):
    """How often the vote of a person's ten nearest others, by cosine, gives their class."""
    codes = pd.factorize(truth)[0]
    rows = neighbour_graph(unit_rows(vectors), 11)[0][:, 1:]
    return float(np.mean(np.eye(codes.max() + 1)[codes[rows]].sum(axis=1).argmax(axis=1) == codes))


def show(name, scores):
    values = (f"{key} {value:.3f}" if isinstance(value, float) else f"{key} {value}" for key, value in scores.items())
    print(f"{name:36}{', '.join(values)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["targets", "published", "ablation"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203])
    parser.add_argument("--people", type=int, default=3000)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.people, parse_assignments(options.set))
        os.chdir(folder)  # so that these runs do not become the user's last run
        getattr(bench, options.part)(options.seeds)


if __name__ == "__main__":
    main()
