"""Tables of figures for the terminal."""

from collections.abc import Iterable

import pandas as pd
from rich import box
from rich.table import Table

from ace.core.terminal import console


def new_table(first: str, headings: Iterable[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False)
    table.add_column(first, style="cyan", no_wrap=True)
    for heading in headings:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def cell(value: float, form: str) -> str:
    return "-" if pd.isna(value) else format(value, form)


def show(title: str, table: Table) -> None:
    console.print()
    console.print(title, style="bold")
    console.print(table, soft_wrap=False)
    console.print()
