"""`ace roads vocab`: the road-to-grid mapping, and its report in 80 columns."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from rich.table import Table
from typer import Argument, Exit, Option

from ace.cli import options
from ace.core.terminal import console

# Each line is filled from the report, and left out if it has a measure with nothing to count.
LINES = {
    "Grid": "{height:,} x {width:,} cells of {cell_degrees:g}°",
    "Bounds": "{west:.5f}, {south:.5f} to {east:.5f}, {north:.5f}",
    "Mapped": "{valid_mappings:,} ({coverage_percent:.2f}%); {out_of_bounds:,} outside, {non_finite:,} not finite",
    "Occupied": "{occupied_cells:,} of {total_grid_cells:,} cells ({utilization_percent:.1f}%)",
    "Roads per cell": "{roads_per_cell_mean:.2f} ± {roads_per_cell_std:.2f}, at most {roads_per_cell_max:,}",
    "Dense cells": "{count:,} with over {threshold:.1f} roads",
    "Distances": "rank correlation of {distance_rank_correlation:.4f} between ground and grid",
    "Neighbours": "{nearest_neighbour_adjacent_percent:.1f}% of roads have their nearest within one cell",
    "Links": "{same_or_adjacent_percent:.1f}% of {links:,} within one cell, 95% within {cell_steps_p95:,}",
    "Branching roads": "{branching_roads:,}; successors share a token at {shared_token_percent:.1f}%, "
    "all one at {single_token_percent:.1f}%",
}


def vocab(
    roads: Annotated[str, Argument(metavar="ROADS", help="A LibCity .geo file, a line layer, or a city's folder.")],
    links: Annotated[
        str | None, Option(help="A .rel file. Default: the one beside the roads, else their ends.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the report, the tokens and the density map.")] = None,
    grid_size: Annotated[float | None, Option(metavar="DEGREES", help="A cell's side. Default: 0.001.")] = None,
    downsample: Annotated[int | None, Option(metavar="N", help="Join N x N cells into one.")] = None,
    grid_bounds: Annotated[str | None, Option(metavar="W,S,E,N", help="A teacher's bounds, in degrees.")] = None,
    grid_shape: Annotated[str | None, Option(metavar="H,W", help="The height and width that it declares.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting for reading the roads.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Map roads to grid tokens and check the mapping. A failed check exits with status 1."""
    settings = options.given(
        assignments, grid_size=grid_size, downsample=downsample, grid_bounds=grid_bounds, grid_shape=grid_shape
    )

    from ace.roads import vocabulary

    with options.json_alone(as_json):
        report = vocabulary.vocab(roads, links, out, **settings).report
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _print_report(report)
        console.print(f"Report, tokens and map: {out}" if out else "Add --out DIR for the tokens and a density map.")
    if not report["validation_status"]["passed"]:
        raise Exit(1)


def _print_report(report: dict[str, Any]) -> None:
    sections = [report, *(section for section in report.values() if isinstance(section, dict))]
    values = {key: value for section in sections for key, value in section.items() if value is not None}
    table = Table("", "", box=None, show_header=False, pad_edge=False)
    table.columns[0].style, table.columns[0].no_wrap = "cyan", True
    for label, line in LINES.items():
        with suppress(KeyError):
            table.add_row(label, line.format(cell_degrees=report["grid_size"] * report["downsample"], **values))
    for number, message in enumerate(values["warnings"]):
        failed = number < len(values["failed_checks"])
        table.add_row("Failed" if failed else "Warning", message, style="red" if failed else "yellow")
    verdict = "passed" if values["passed"] else "FAILED"
    console.print(f"{report['dataset']}: {report['num_roads']:,} roads, {verdict}", style="bold")
    console.print(table, soft_wrap=False)
