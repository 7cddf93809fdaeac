"""`ace traffic`: forecasting series on a graph, and the presence of an experiment's people."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ace.cli import options
from ace.cli.options import Seed, Split, Start, Step
from ace.core.terminal import console

app = typer.Typer(help="Forecast traffic, or where an experiment's people will be.", no_args_is_help=True)

Graph = Annotated[str | None, Option(help="A list of distances, an adjacency matrix, or zone polygons.")]
Horizon = Annotated[int | None, Option(metavar="STEPS", help="The steps to forecast. Default: 12.")]
Force = Annotated[bool, Option("--force", help="Replace the forecaster that is in the folder.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting; docs/traffic.md lists them.")
]


@app.command()
def train(
    series: Annotated[str, Argument(help="Readings by time and node: CSV, Parquet, .npz or .npy.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the forecaster and its test errors.")],
    graph: Graph = None,
    horizon: Horizon = None,
    start: Start = None,
    step: Step = None,
    split: Split = None,
    variant: Annotated[str | None, Option(help="full, v-olp (low-pass only) or v-ss (graph by similarity).")] = None,
    seed: Seed = None,
    assignments: Assignments = None,
    force: Force = False,
) -> None:
    """Train a forecaster, and score it beside the last value and the historical average."""
    settings = options.given(
        assignments, horizon=horizon, start=start, step=step, split=split, variant=variant, seed=seed
    )

    from ace import traffic
    from ace.cli.traffic_view import print_scores

    print_scores(traffic.train(series, graph, out, force=force, **settings))
    console.print(f"Errors:   {out / 'metrics.json'}")
    console.print(f"Next:     ace traffic forecast {shlex.quote(str(out))} [SERIES] --out forecast.csv")


@app.command()
def forecast(
    directory: Annotated[Path, Argument(metavar="DIR", help="A forecaster's folder.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="The table to write: time, node, step, forecast.")],
    series: Annotated[str | None, Argument(help="The latest readings. Default: the series trained on.")] = None,
    start: Start = None,
    step: Step = None,
    assignments: Assignments = None,
) -> None:
    """Forecast the steps that follow the end of a series."""
    options.check_csv_out(out, "a forecast", "time,node,step,forecast")
    settings = options.given(assignments, start=start, step=step)

    from ace import traffic
    from ace.core.reporting.spreadsheet import write_spreadsheet

    table = traffic.load(directory).forecast(series, **settings)
    write_spreadsheet(out, table)
    first, last = table["time"].iloc[[0, -1]]
    console.print(f"Forecast {table['node'].nunique():,} nodes from {first} to {last}: {out}")


@app.command()
def analyse(
    source: Annotated[str, Argument(metavar="SERIES|DIR", help="A series, or a forecaster's folder.")],
    graph: Graph = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For tables and figures. Default: DIR/analysis.")] = None,
    tolerance: Annotated[
        float | None, Option(help="Readings this close are similar. Default: a quarter of their deviation.")
    ] = None,
    start: Start = None,
    step: Step = None,
    assignments: Assignments = None,
) -> None:
    """Measure homophily, build the three sub-graphs, and draw a forecaster's frequency response."""
    settings = options.given(assignments, start=start, step=step)

    from ace import traffic
    from ace.cli.traffic_view import print_homophily

    if is_forecaster := any(Path(source).glob("*.pt")):
        out = out or Path(source) / "analysis"
    subject = traffic.load(source) if is_forecaster else source
    print_homophily(traffic.analyse(subject, graph, out, tolerance=tolerance, **settings))
    console.print(f"Tables and figures: {out}" if out else "Add --out DIR for the sub-graphs and figures.")


@app.command()
def presence(
    directory: options.Directory,
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder to write. Default: DIR/presence.")] = None,
    zones: Annotated[str | None, Option(help="Zone polygons. Default: the experiment's.")] = None,
    keep_zones: Annotated[bool, Option("--keep-zones", help="Do not join zones that hold few people.")] = False,
    day_type: Annotated[str, Option(help="Whose segments: overall, weekday or weekend.")] = "overall",
    step: Annotated[str, Option(help="The length of a step.")] = "1h",
    horizon: Horizon = None,
    split: Split = None,
    seed: Seed = None,
    assignments: Assignments = None,
    force: Force = False,
) -> None:
    """Count an experiment's people by area, time and segment, and forecast the counts."""
    settings = options.given(assignments, horizon=horizon, split=split, seed=seed)

    from ace.cli.traffic_view import print_scores
    from ace.pipeline.presence import forecast_presence

    choices: dict[str, Any] = {"zones": zones, "day_type": day_type, "step": step, "keep_zones": keep_zones}
    result = forecast_presence(directory, out, force=force, **(choices | settings))
    print_scores(result.forecaster)
    if (smallest := result.forecaster.settings.min_cell_size) > 1:
        withheld = result.counts["people"].isna().mean()
        console.print(f"Counts are rounded, and those below {smallest} withheld: {withheld:.0%} of them are blank.")
    console.print(f"Counts:   {result.path / 'share/counts.csv'}")
    console.print(f"Forecast: {result.path / 'share/forecast.csv'}")
