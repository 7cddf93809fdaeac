"""A forecaster's errors and a graph's homophily, as tables that fit 80 columns."""

from collections.abc import Iterable

from ace.cli.tables import cell, new_table, show
from ace.core.terminal import console
from ace.series.timeline import step_text
from ace.traffic.analysis import Analysis
from ace.traffic.figures import METHOD_NAMES
from ace.traffic.forecaster import METHOD, Forecaster

MEASURES = ("mae", "rmse", "mape")


def print_scores(forecaster: Forecaster) -> None:
    metrics, scores = forecaster.metrics, forecaster.scores()
    scale = scores["rmse"].max()
    number = ".2f" if 0.5 <= scale < 100 else ".0f" if scale >= 1000 else ".3g"
    table = new_table("Ahead", [f"{name}\n{_side_by_side(map(str.upper, MEASURES))}" for name in METHOD_NAMES.values()])
    for ahead, rows in scores.groupby("step", sort=False):
        label = ahead
        if ahead != "all" and metrics["step_seconds"]:
            label = step_text(int(ahead) * metrics["step_seconds"])
        cells = (
            _side_by_side([cell(row.mae, number), cell(row.rmse, number), cell(row.mape / 100, ".1%")])
            for row in rows.itertuples()
        )
        table.add_row(label, *cells, style="bold" if ahead == "all" else None)
    show(f"Errors on the test part, over {metrics['windows']['test']:,} windows", table)
    best = scores[scores["step"] == "all"].set_index("method")["mae"].idxmin()
    if best != METHOD:
        console.print(f"The {METHOD_NAMES[best].lower()} has a lower MAE than the model here.", style="yellow")


def print_homophily(analysis: Analysis) -> None:
    table = new_table("Graph", ["Nodes", "Links", "Intra", "Inter", "Continuity"])
    for row in analysis.homophily.itertuples():
        shares = (cell(share, ".1%") for share in (row.intra, row.inter, row.continuity))
        table.add_row(row.graph.replace("_", " "), f"{row.nodes:,}", f"{row.links:,}", *shares)
    show(f"Homophily: how often linked nodes read within {analysis.tolerance:.3g} of each other", table)
    key = "Intra: at the same step. Inter: one step apart. Continuity: still, a step later."
    console.print(key, style="dim", soft_wrap=False)


def _side_by_side(cells: Iterable[str]) -> str:
    return " ".join(text.rjust(6) for text in cells)
