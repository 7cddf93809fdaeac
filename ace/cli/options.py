"""The arguments and options that several commands share."""

import sys
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from ace.core.errors import InputError

INPUTS = "Inputs"

Stays = Annotated[
    str | None,
    Argument(metavar="STAYS", help="A stay file (CSV, gzip, Parquet, GeoPackage), or a folder or glob of them."),
]
Directory = Annotated[Path, Argument(metavar="DIR", help="An experiment's folder.")]
Raster = Annotated[str | None, Option(help="An embedding GeoTIFF, or a folder of tiles.", rich_help_panel=INPUTS)]
Pois = Annotated[str | None, Option(help="Points of interest with a category.", rich_help_panel=INPUTS)]
LabelColumn = Annotated[str | None, Option(help="The column with each stay's purpose.", rich_help_panel=INPUTS)]
Zones = Annotated[str | None, Option(help="Zone polygons, for maps.", rich_help_panel=INPUTS)]
Census = Annotated[str | None, Option(help="Census figures by zone.", rich_help_panel=INPUTS)]
Weights = Annotated[str | None, Option(help="A weight for each person.", rich_help_panel=INPUTS)]
Timezone = Annotated[str | None, Option(help="The study's time zone, as in Europe/London.", rich_help_panel=INPUTS)]
Segments = Annotated[int | None, Option(help="The number of segments; by default it is chosen.")]
ConfigFile = Annotated[Path | None, Option("--config", help="A JSON file of settings.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting; `ace settings` lists them.")
]
DayTypeOption = Annotated[Literal["overall", "weekday", "weekend"] | None, Option(help="The vector to use.")]
Start = Annotated[str | None, Option(metavar="TIME", help="The time of the first row, if the series has no times.")]
Step = Annotated[str | None, Option(help="The time between rows, as in 5min or 3h.")]
Split = Annotated[str | None, Option(help="Shares for training, validation and test. Default: 0.7,0.1,0.2.")]
Seed = Annotated[int | None, Option(help="The random seed.")]


def given(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """The settings on a command line: each --set, and each named option that was used."""
    from ace.config import parse_assignments

    return parse_assignments(assignments or []) | {key: value for key, value in options.items() if value is not None}


def json_alone(as_json: bool) -> AbstractContextManager[Any]:
    """While the block runs, notices go to standard error if standard output is to hold JSON."""
    return redirect_stdout(sys.stderr if as_json else sys.stdout)


def check_csv_out(out: Path, kind: str, *headers: str) -> None:
    """--out must be a new .csv file, or an earlier output of this kind: one that begins with one of the headers."""
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"--out is {out}. Name a file that ends in .csv.")
    if out.exists():
        with out.open(encoding="utf-8-sig", errors="replace") as file:
            if not file.read(max(map(len, headers))).startswith(headers):
                raise InputError(f"{out} exists and is not {kind}, so it is not replaced. Choose another name.")
