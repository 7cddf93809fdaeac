"""`ace roads simulate`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ace.cli import options
from ace.core.terminal import console, progress_bars


def simulate(
    directory: Annotated[Path, Argument(metavar="DIR", help="The folder to write the road city into.")],
    drivers: Annotated[int | None, Option(help="The number of drivers.")] = None,
    seed: Annotated[int | None, Option(help="Decides the streets, the traffic and the drivers.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set days, roads, incidents, detours or whim.")
    ] = None,
) -> None:
    """Simulate a town's roads, its rush hours and its drivers' trips."""
    from ace.core.validation import validated
    from ace.simulate.roads import RoadCitySettings, simulate_roads

    settings = validated(RoadCitySettings, options.given(assignments, drivers=drivers, seed=seed))
    with progress_bars() as progress:
        simulate_roads(directory, settings, progress)
    console.print(f"Simulated {settings.drivers:,} drivers over {settings.days} days in {directory}")
    command = ["ace", "roads", "train", directory, "--out", directory / "model"]
    console.print(f"Next: {shlex.join(map(str, command))}")
