"""`ace run`, `ace train` and `ace check`."""

import json
import logging
import os
import time
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from ace.cli import options
from ace.core.terminal import console, error_console, progress_bars


def run(
    context: Context,
    stays: options.Stays = None,
    out: Annotated[Path | None, Option(help="The experiment's folder. Default: a new one in save_dir.")] = None,
    raster: options.Raster = None,
    pois: options.Pois = None,
    label_column: options.LabelColumn = None,
    zones: options.Zones = None,
    census: options.Census = None,
    weights: options.Weights = None,
    timezone: options.Timezone = None,
    segments: options.Segments = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    force: Annotated[bool, Option("--force", help="Replace a model that the folder already holds.")] = False,
) -> None:
    started = time.perf_counter()
    from ace.cli.check_view import print_check
    from ace.cli.summary import print_summary
    from ace.pipeline.inputs import Inputs
    from ace.pipeline.run import check_inputs, run_stages

    tables = {"stays": stays, "raster": raster, "pois": pois, "zones": zones, "census": census, "weights": weights}
    values = options.given(assignments, **tables, label_column=label_column, timezone=timezone, segments=segments)
    inputs, train_only = Inputs.given(config, values), context.info_name == "train"
    if int(os.environ.get("RANK", 0)) and "WORLD_SIZE" in os.environ:  # under torchrun, rank 0 alone writes
        from ace.pipeline.train import help_to_train

        logging.getLogger("ace").setLevel(logging.ERROR)
        help_to_train(check_inputs(inputs)[0])
        return
    try:
        with progress_bars(inputs.config.show_progress_bars) as progress:
            folder = run_stages(inputs, out, force, train_only, progress, lambda c: print_check(c, console, brief=True))
    except KeyboardInterrupt:
        error_console.print("Stopped. Repeat the command to resume.")
        raise
    print_summary(folder, time.perf_counter() - started)


def check(
    stays: options.Stays = None,
    as_json: Annotated[bool, Option("--json", help="Print the check as JSON.")] = False,
    write: Annotated[Path | None, Option(help="Write the cleaned stays to this file.")] = None,
    raster: options.Raster = None,
    pois: options.Pois = None,
    label_column: options.LabelColumn = None,
    zones: options.Zones = None,
    census: options.Census = None,
    weights: options.Weights = None,
    timezone: options.Timezone = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Show how the inputs are read and what looks suspect, without training."""
    from ace.cli.check_view import print_check
    from ace.pipeline.inputs import Inputs
    from ace.pipeline.run import check_inputs

    tables = {"stays": stays, "raster": raster, "pois": pois, "zones": zones, "census": census, "weights": weights}
    inputs = Inputs.given(config, options.given(assignments, **tables, label_column=label_column, timezone=timezone))
    if as_json:
        logging.getLogger("ace").setLevel(logging.WARNING)  # standard output holds the JSON alone
    with progress_bars(inputs.config.show_progress_bars and not as_json) as progress:
        result = check_inputs(inputs, progress, write)[0].prepared.check
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
        return
    print_check(result, console)
    if write:
        console.print(f"\nThe cleaned stays are in {write}")
