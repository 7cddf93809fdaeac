"""`ace compare`."""

from typing import Annotated

from typer import Option

from ace.cli import options


def compare(
    directory: options.Directory,
    truth: Annotated[str | None, Option(help="A table of people's known groups, used for scoring only.")] = None,
    truth_column: Annotated[str | None, Option(help="Its column that holds the groups.")] = None,
    day_type: options.DayTypeOption = None,
    methods: Annotated[str | None, Option(metavar="A,B", help="Only these methods, as in ace,time_use.")] = None,
    assignments: options.Assignments = None,
) -> None:
    """Run the baselines on the same people, and compare them with ACE. By default, on weekdays."""
    import ace
    from ace.cli.compare_view import print_comparison
    from ace.core.errors import InputError

    experiment, settings = ace.open(directory), options.given(assignments)
    if misplaced := sorted(settings.keys() & {"truth", "truth_column", "day_type", "methods"}):
        raise InputError(f"{misplaced[0]} is not a setting. Use --{misplaced[0].replace('_', '-')}.")
    print_comparison(experiment.folder, experiment.compare(truth, truth_column, day_type, methods, **settings))
