"""The `ace` command. Each command imports its libraries when it runs, so that help is immediate."""

import sys
from typing import Annotated

import typer

from ace.cli import compare, places, roads, run, segments, settings, simulate, traffic
from ace.core.errors import AceError, InputError
from ace.core.terminal import console, error_console, notices

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

app.command("run", help="From a stay file to vectors, segments and a report.")(run.run)
app.command("check")(run.check)
app.command("train", help="Train the encoder and export people's vectors.")(run.run)
app.command("cluster")(segments.cluster)
app.command("report")(segments.report)
app.command("compare")(compare.compare)
app.command("assign")(segments.assign)
app.command("simulate")(simulate.simulate)
app.command("settings")(settings.settings)
app.add_typer(places.app, name="places")
app.add_typer(traffic.app, name="traffic")
app.add_typer(roads.app, name="roads")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        console.print(version("ace-mobility"))
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Learn how people spend their days from mobile-phone stay data."""


def _refuse_repeats(arguments: list[str]) -> None:
    """The parser would keep the last value, and so drop a file unseen."""
    names = [argument.partition("=")[0] for argument in arguments if argument.startswith("--")]
    if repeated := [name for name in names if name != "--set" and names.count(name) > 1]:
        raise InputError(f"{repeated[0]} is given twice. Give it once; a folder or pattern names several files.")


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: with 2 for bad input, 1 for any other failure that has a message, 130 after Ctrl-C."""
    try:
        _refuse_repeats(sys.argv[1:] if arguments is None else arguments)
        with notices():
            app(arguments, prog_name="ace")
    except AceError as error:
        error_console.print(f"Error: {error}", style="red")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        error_console.print(f"Error: {error.strerror or error}: {error.filename or ''}".rstrip(": "), style="red")
        sys.exit(2 if error.filename else 1)
