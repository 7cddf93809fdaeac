"""What a command says when it is done: what was found, where things are, and what to run next."""

import csv
import shlex
from typing import Any

from rich.padding import Padding
from rich.text import Text

from ace.core.files import read_json
from ace.core.terminal import console
from ace.experiment.clustering import has_clustering
from ace.experiment.folder import Folder
from ace.stays.chains import DAY_TYPES, DayType

VERDICT_STYLES = {"clear": "green", "weak": "yellow", "none": "red"}


def _quality(folder: Folder, day_type: DayType) -> dict[str, Any]:
    return read_json(folder / f"clustering/quality_{day_type}.json")


def print_verdict(folder: Folder, day_type: DayType) -> None:
    quality = _quality(folder, day_type)
    heading = Text.assemble(
        (f"{day_type.capitalize()}: ", "bold"), (quality["verdict"], VERDICT_STYLES[quality["verdict"]])
    )
    if quality["segments"] > 1:
        heading.append(f" ({quality['people']:,} people, {quality['unassigned_share']:.1%} unassigned)")
    console.print(heading)
    console.print(Padding.indent(Text(quality["explanation"]), 2), soft_wrap=False)
    if folder.report_file.exists() and (path := folder / "share/tables/personas.csv").exists():
        with path.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                if row["day_type"] == day_type and row["share"] and row["segment"] != "-1":
                    console.print(f"  {float(row['share']):4.0%}  {row['name']}")


def print_summary(folder: Folder, seconds: float) -> None:
    clustered = [day_type for day_type in DAY_TYPES if has_clustering(folder, day_type)]
    console.print()
    people = {day_type: _quality(folder, day_type)["people"] for day_type in clustered}
    for day_type in sorted(clustered, key=lambda day_type: day_type == "overall"):
        if day_type == "overall" and 0 in people.values():
            console.print("Overall: the same, as all days are of one type.")
        else:
            print_verdict(folder, day_type)
    minutes, rest = divmod(round(seconds), 60)
    console.print(f"\nDone in {f'{minutes} min ' * bool(minutes)}{rest} s.", style="bold")
    name = shlex.quote(str(folder.root))
    console.print(f"Vectors:  {folder.embeddings_file}")
    if not clustered:
        console.print(f"Next:     ace cluster {name}")
        return
    console.print(f"Segments: {folder / 'clustering'}")
    if not folder.report_file.exists():
        console.print(f"Next:     ace report {name}")
        return
    console.print(f"Next:     ace compare {name}, or the notebooks. Only share/ is free of personal data.")
    console.print(f"Report:   {folder.report_file}")
