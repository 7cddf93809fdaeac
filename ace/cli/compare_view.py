"""The comparison as a table that fits 80 columns."""

from typing import Any

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from ace.core.files import read_json
from ace.core.terminal import console
from ace.experiment.folder import Folder

# Each column's heading and format.
COLUMNS = {
    "segments": ("Seg-\nments", ".0f"),
    "unassigned_share": ("Unass-\nigned", ".1%"),
    "dbcv": ("DBCV", "z.2f"),
    "stability": ("Stab-\nility", ".2f"),
    "time_use_explained": ("Time\nuse", ".2f"),
    "home_area": ("Home\narea", "z.2f"),
    "seconds": ("Secs", ",.1f"),
    "ari": ("ARI", "z.3f"),
    "ami": ("AMI", "z.3f"),
    "neighbour_accuracy": ("NN\nacc.", ".3f"),
}
KEY = (
    "Time use: the share of its variance that the segments explain. Home area: how far they follow where people "
    "live (AMI; lower is better). Secs: to make the vectors, training included."
)


def print_comparison(folder: Folder, summary: pd.DataFrame) -> None:
    about, ran = read_json(folder / "comparison/summary.json"), summary.skipped == ""
    columns = [name for name in COLUMNS if name in summary]
    table = Table(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
    table.add_column("Method", style="cyan", no_wrap=True)
    for name in columns:
        table.add_column(COLUMNS[name][0], justify="right", overflow="fold")
    for row in summary[ran].to_dict("records"):
        table.add_row(row["method"], *(cell(row[name], name) for name in columns))

    console.print()
    console.print(describe(about), style="bold", soft_wrap=False)
    console.print(table)
    console.print()
    for row in summary[~ran].itertuples():
        console.print(f"Skipped {row.method}: {row.skipped}", style="yellow", soft_wrap=False)
    key = KEY
    if about["truth_column"]:
        key += (
            f" ARI, AMI and nearest-neighbour accuracy are against {about['truth_column']!r}, "
            f"known for {about['scored_people']:,} people."
        )
    if epochs := about["settings"].get("other_recipe_epochs"):
        key += f" The recipe that the run was not made with trained for at most {epochs} epochs."
    console.print(Text(key, "dim"), soft_wrap=False)
    console.print(f"Table:    {folder / 'comparison/summary.csv'}")
    if folder.report_file.exists():
        console.print(f"Report:   {folder.report_file}")


def cell(value: Any, column: str) -> str:
    if pd.isna(value):
        return "-"
    return format(value, ",.0f" if column == "seconds" and value >= 9.95 else COLUMNS[column][1])


def describe(about: dict[str, Any]) -> str:
    """
    >>> describe({"day_type": "weekday", "people": 900, "left_out": 100, "left_out_by": {"lda_tba": 100}})
    'Weekday vectors of 900 people; 100 left out (lda_tba cannot represent 100).'
    """
    causes = ", ".join(f"{name} cannot represent {count:,}" for name, count in about["left_out_by"].items())
    left_out = f"{about['left_out']:,} left out ({causes})" if causes else "nobody left out"
    return f"{about['day_type'].capitalize()} vectors of {about['people']:,} people; {left_out}."
