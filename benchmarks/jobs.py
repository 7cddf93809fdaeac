"""What `benchmarks.pipeline` runs in processes of their own: `python -m benchmarks.jobs NAME [ARGUMENT ...]`."""

import json
import pkgutil
import resource
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import ace
from benchmarks.pipeline import INPUTS, RESULT, STAYS, TRUTH, gigabytes

STAGES = {
    "read and clean": "ace.pipeline.study.load_partitions",
    "places and days": "ace.pipeline.study.prepare_activity_chain_index",
    "raster": "ace.places.raster.RasterSource.vectors",
    "zones and census": "ace.pipeline.run.read_context",
    "training": "ace.pipeline.train.train_model",
    "export": "ace.pipeline.export.export_vectors",
    "clustering": "ace.pipeline.cluster.cluster_people",
    "report": "ace.pipeline.run.write_report",
}


def settings(assignments):
    from ace.config import parse_assignments

    return {key: f"../city/{name}" for key, name in INPUTS.items()} | parse_assignments(assignments)


def run(*assignments):
    """`ace.run`, with a stopwatch around each stage."""
    stages = {}

    def timed(stage, function):
        def wrapper(*arguments, **named):
            started = time.perf_counter()
            result = function(*arguments, **named)
            seconds = stages.get(stage, {"seconds": 0})["seconds"] + time.perf_counter() - started
            stages[stage] = {"seconds": seconds, "gb": gigabytes(resource.getrusage(resource.RUSAGE_SELF))}
            return result

        return wrapper

    with ExitStack() as patches:
        for stage, name in STAGES.items():
            patches.enter_context(patch(name, timed(stage, pkgutil.resolve_name(name))))
        ace.run(STAYS, "run", **settings(assignments))
    return stages


def cluster():
    experiment = ace.open("run")
    for day_type in ("overall", "weekday", "weekend"):
        experiment.cluster(day_type)


def notebook(path):
    import nbformat
    from nbclient import NotebookClient

    from ace.experiment.naming import remember_run

    remember_run(ace.open("run").folder)
    NotebookClient(nbformat.read(path, 4), resources={"metadata": {"path": "."}}).execute()


def quality():
    """Against the simulator's truth. Unassigned people count as one more segment."""
    import pandas as pd
    from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

    found = ace.open("run").segments("weekday").merge(pd.read_csv(TRUTH, dtype={"user_id": "str"}))
    return {
        "weekday ARI": adjusted_rand_score(found.routine, found.segment),
        "AMI with home district": adjusted_mutual_info_score(found.home_district, found.segment),
        "unassigned share": float((found.segment < 0).mean()),
    }


def stock():
    from benchmarks.stock_pipeline import extrapolate

    return extrapolate(ace.open("run"), STAYS)


def main(name, *arguments):
    reporting = {"run": partial(run, *arguments), "quality": quality, "stock": stock}
    silent = {
        "start-up": lambda: ace.open,
        "check": lambda: ace.check(STAYS, **settings(arguments)),
        "train": lambda: ace.train(STAYS, "trained", **settings(arguments)),
        "cluster": cluster,
        "report": lambda: ace.open("run").report(),
        "assign": lambda: ace.open("run").assign(STAYS),
        "compare": lambda: ace.open("run").compare(TRUTH, "routine"),
        "notebook": partial(notebook, *arguments),
    }
    if name in reporting:
        Path(RESULT).write_text(json.dumps(reporting[name]()))
    else:
        silent[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
