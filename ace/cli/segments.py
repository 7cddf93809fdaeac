"""`ace cluster`, `ace report` and `ace assign`: the commands that work on a trained experiment."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ace.cli import options
from ace.core.terminal import console, progress_bars


def cluster(
    directory: options.Directory,
    day_type: options.DayTypeOption = None,
    segments: options.Segments = None,
    assignments: options.Assignments = None,
) -> None:
    """Find segments in an experiment's vectors: all three, or one with --day-type."""
    started = time.perf_counter()
    from ace.cli.summary import print_summary
    from ace.experiment.folder import Folder
    from ace.pipeline.cluster import clustering_config, find_clusterings, keep_clustering
    from ace.stays.chains import DAY_TYPES

    folder = Folder(directory)
    folder.require_embeddings()
    config = clustering_config(folder, options.given(assignments, segments=segments))
    with folder.writing(), progress_bars(config.show_progress_bars) as progress:
        for clustering in find_clusterings(folder, [day_type] if day_type else DAY_TYPES, config, progress):
            keep_clustering(folder, clustering)
    print_summary(folder, time.perf_counter() - started)


def report(
    directory: options.Directory,
    zones: options.Zones = None,
    census: options.Census = None,
    weights: options.Weights = None,
    assignments: options.Assignments = None,
) -> None:
    """Write the persona report, with its tables and figures, to DIR/share."""
    import ace

    path = ace.open(directory).report(**options.given(assignments, zones=zones, census=census, weights=weights))
    console.print(f"Report: {path}")


def assign(
    directory: options.Directory,
    stays: Annotated[str, Argument(metavar="NEW_STAYS", help="Stays of new people, or of a later period.")],
    out: Annotated[Path, Option(help="The CSV file to write.")],
    raster: options.Raster = None,
    pois: options.Pois = None,
    label_column: options.LabelColumn = None,
    timezone: options.Timezone = None,
    assignments: options.Assignments = None,
) -> None:
    """Place the people of another stay file in the saved segments."""
    from ace.experiment.folder import Folder
    from ace.pipeline.assign import assign_people

    folder = Folder(directory)
    folder.require_embeddings()
    named = {"stays": stays, "raster": raster, "pois": pois, "label_column": label_column, "timezone": timezone}
    with progress_bars(folder.config.show_progress_bars) as progress:
        table = assign_people(folder, options.given(assignments, **named), out, progress)
    for column, segment in table.filter(like="segment_").items():
        if seen := segment.count():
            day_type = str(column).removeprefix("segment_").capitalize()
            console.print(f"{day_type}: {(segment >= 0).sum():,} of {seen:,} people placed.")
    console.print(f"Wrote {out}")
