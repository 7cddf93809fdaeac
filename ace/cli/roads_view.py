"""A road model's figures, as one table that fits 80 columns."""

from collections.abc import Iterator
from typing import Any

from ace.cli.tables import cell, new_table, show
from ace.core.terminal import console

# Each task's main figure, with its name in the table.
MEASURES = {
    "next_hop": ("acc", "accuracy"),
    "travel_time": ("mae", "MAE, minutes"),
    "classification": ("acc", "accuracy"),
    "search": ("hr_at_1", "found first"),
    "recovery": ("acc", "accuracy"),
    "one_step": ("mae", "MAE"),
    "multi_step": ("mae", "MAE"),
    "imputation": ("mae", "MAE"),
}


def print_scores(title: str, metrics: dict[str, Any]) -> None:
    table, behind = new_table("Task", ["Cases", "Measure", "Model", "Baseline", "Best baseline"]), []
    for name, (key, measure), scores in _rows(metrics):
        if not scores["questions"]:
            table.add_row(name, "0", measure, "-", "-")
            continue
        sign = -1 if key == "mae" else 1
        best, figures = max(scores["baselines"].items(), key=lambda pair: sign * (pair[1][key] or 0))
        ours, theirs = cell(scores[key], "#.3g"), cell(figures[key], "#.3g")
        table.add_row(name, f"{scores['questions']:,}", measure, ours, theirs, best.replace("_", " "))
        if ours != theirs and sign * scores[key] < sign * figures[key]:
            behind.append(name)
    show(title, table)
    if behind:
        console.print(f"A baseline does better here at {', '.join(behind)}.", style="yellow", soft_wrap=False)


def _rows(metrics: dict[str, Any]) -> Iterator[tuple[str, tuple[str, str], dict[str, Any]]]:
    for task, measure in MEASURES.items():
        if task == "recovery":
            for rate, scores in metrics.get(task, {}).items():
                yield f"{task} {rate.removeprefix('masked_')}%", measure, scores
        elif task in metrics:
            yield task, measure, metrics[task]
