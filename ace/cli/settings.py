"""`ace settings`."""

import json
from dataclasses import MISSING, fields
from typing import Annotated, Any

from rich.table import Table
from rich.text import Text
from typer import Option

from ace.core.terminal import console


def settings(city: Annotated[bool, Option("--city", help="List those of `ace simulate` instead.")] = False) -> None:
    """List every setting, with its default."""
    from ace.config import SECTIONS
    from ace.simulate.settings import CitySettings

    sections: dict[str, Any] = {"Simulated city": CitySettings} if city else SECTIONS
    for title, kind in sections.items():
        table = Table(title=title, title_justify="left", title_style="bold", box=None, show_header=False)
        table.add_column(style="cyan", width=34, overflow="fold")
        table.add_column(overflow="fold")
        for field in fields(kind):
            if "description" in field.metadata:
                default = json.dumps({} if field.default is MISSING else field.default)
                name = f"model.{field.name}" if title == "Model" else field.name
                table.add_row(Text(name), Text.assemble(field.metadata["description"], (f" [{default}]", "dim")))
        console.print(table, "", soft_wrap=False)
