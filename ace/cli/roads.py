"""`ace roads`: one model for a city's trips and traffic states."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ace.cli import options, roads_simulate, roads_vocab
from ace.cli.options import Seed, Split, Start, Step
from ace.core.errors import InputError
from ace.core.terminal import console, progress_bars

app = typer.Typer(help="Learn from trips and traffic on a road network.", no_args_is_help=True)

Folder = Annotated[Path, Argument(metavar="DIR", help="A road model's folder.")]
States = Annotated[
    str | None, Option(metavar="FILE", help="Traffic states: a .dyna file, or readings by time and road.")
]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting; docs/roads.md lists them.")
]

# What each task's table begins with, so that only an earlier one of its kind is replaced.
HEADERS = {
    "next_hop": "trip_id,rank,road_id,probability",
    "travel_time": "trip_id,minutes",
    "classification": "trip_id,label,probability",
    "search": "trip_id,rank,match_id,similarity",
    "recovery": "trip_id,road_id,time,recovered",
    "one_step": "time,road_id,step,forecast",
    "multi_step": "time,road_id,step,forecast",
    "imputation": "time,road_id,imputed",
}


@app.command()
def train(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the model and its test figures.")],
    city: Annotated[
        Path | None, Argument(metavar="CITY_DIR", help="A folder with roads, and trips or states; or a road file.")
    ] = None,
    trips: Annotated[str | None, Option(metavar="FILE", help="The trips, if not the folder's only ones.")] = None,
    states: States = None,
    graph: Annotated[str | None, Option(metavar="FILE", help="Links between sensors, in place of CITY_DIR.")] = None,
    start: Start = None,
    step: Step = None,
    split: Split = None,
    backbone: Annotated[str | None, Option(help="small, or a GPT-2 such as openai-community/gpt2.")] = None,
    distil: Annotated[bool, Option("--distil", help="Distil a grid-token teacher into the next hop.")] = False,
    seed: Seed = None,
    assignments: Assignments = None,
    force: Annotated[bool, Option("--force", help="Replace the model that is in the folder.")] = False,
) -> None:
    """Train one model for every task that the data allow, and score it beside simple baselines."""
    named = {"start": start, "step": step, "split": split, "backbone": backbone, "distil": distil or None, "seed": seed}
    settings = options.given(assignments, **named)

    from ace import roads
    from ace.cli.roads_view import print_scores

    model = roads.train(city, trips, out, states=states, graph=graph, force=force, **settings)
    print_scores("On the test part", model.metrics)
    console.print(f"Figures:  {out / 'metrics.json'}")
    source = " TRIPS" * bool(len(model.city.trips))
    console.print(
        f"Next:     ace roads predict {shlex.quote(str(out))}{source} --task {model.tasks[0]} --out answers.csv"
    )


@app.command()
def evaluate(
    directory: Folder,
    trips: Annotated[
        str | None, Argument(metavar="TRIPS", help="Other trips to score on. Default: the test part.")
    ] = None,
    states: States = None,
    start: Start = None,
    step: Step = None,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    assignments: Assignments = None,
) -> None:
    """Score a model beside simple baselines, on its test part or on other data."""
    settings = options.given(assignments, start=start, step=step)

    from ace import roads
    from ace.cli.roads_view import print_scores

    with options.json_alone(as_json), progress_bars(not as_json) as progress:
        scores = roads.load(directory, str(settings.pop("device", "auto"))).evaluate(
            trips, states, progress, **settings
        )
    if as_json:
        console.print(json.dumps(scores, indent=2))
    else:
        print_scores("On the data given" if trips or states else "On the test part", scores)


@app.command()
def predict(
    directory: Folder,
    task: Annotated[
        str,
        Option(help="next_hop, travel_time, classification, search, recovery, one_step, multi_step or imputation."),
    ],
    out: Annotated[Path, Option(metavar="FILE.csv", help="The table to write.")],
    trips: Annotated[
        str | None, Argument(metavar="TRIPS", help="The trips to answer for; the three traffic tasks need none.")
    ] = None,
    states: States = None,
    among: Annotated[str | None, Option(metavar="FILE", help="Trips to search. Default: the model's own.")] = None,
    start: Start = None,
    step: Step = None,
    assignments: Assignments = None,
) -> None:
    """Answer one task for your own trips or traffic states."""
    if (task := task.lower().replace("-", "_")) not in HEADERS:
        raise InputError(f"{task!r} is not a task. Give one of {', '.join(HEADERS)}.")
    if any(source and Path(source).expanduser().resolve() == out.resolve() for source in (trips, states, among)):
        raise InputError(f"{out} is one of the inputs, so it is not replaced. Choose another name.")
    options.check_csv_out(out, f"an earlier answer to {task}", HEADERS[task] + "\n")
    settings = options.given(assignments, start=start, step=step)

    from ace import roads
    from ace.core.reporting.spreadsheet import write_spreadsheet

    table = roads.load(directory, str(settings.pop("device", "auto"))).predict(
        task, trips, states=states, among=among, **settings
    )
    write_spreadsheet(out, table)
    console.print(f"Wrote {len(table):,} rows of {', '.join(table.columns)}: {out}")


app.command("vocab")(roads_vocab.vocab)
app.command("simulate")(roads_simulate.simulate)
