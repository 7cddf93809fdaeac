"""`ace roads`: trips on a road network."""

import typer

from ace.cli import roads_vocab

app = typer.Typer(help="Learn from trips on a road network.", no_args_is_help=True)

app.command("vocab")(roads_vocab.vocab)
