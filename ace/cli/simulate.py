"""`ace simulate`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ace.cli import options
from ace.core.terminal import console, progress_bars


def simulate(
    directory: Annotated[Path, Argument(metavar="DIR", help="The folder to write the city into.")],
    users: Annotated[int | None, Option(help="The number of people.")] = None,
    seed: Annotated[int | None, Option(help="Decides the land, the routines, the people and the gaps.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting that `ace settings --city` lists.")
    ] = None,
) -> None:
    """Simulate a city with planted routines, and write every kind of input."""
    from ace.core.validation import validated
    from ace.simulate.city import simulate
    from ace.simulate.settings import CitySettings

    settings = validated(CitySettings, options.given(assignments, users=users, seed=seed))
    with progress_bars() as progress:
        files = simulate(directory, settings, progress)
    console.print(f"Simulated {settings.users:,} people over {settings.days} days in {directory}")
    inputs = ["--raster", files.raster, "--pois", files.pois, "--zones", files.zones, "--census", files.census]
    command = ["ace", "run", files.stays, "--out", directory / "run", *inputs]
    console.print(f"Next: {shlex.join(map(str, command))}")
