"""Everything that goes into `share/`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ace.core.files import atomic
from ace.core.progress import Progress, silent
from ace.core.reporting.comparison import comparison_figure
from ace.core.reporting.spreadsheet import write_spreadsheet
from ace.core.reporting.style import save_figure
from ace.personas import evidence
from ace.personas.analysis import Analysis
from ace.personas.figures import everyone_figure, persona_figure, profile_figure
from ace.personas.maps import density_figure, map_figure
from ace.personas.page import render_page
from ace.personas.provenance import Provenance, data_rows
from ace.personas.tables import all_tables, area_layer

TASK = "Writing the report"


def write_share(
    share: Path,
    analysis: Analysis,
    run: Provenance,
    comparison: evidence.Comparison | None,
    progress: Progress = silent,
) -> None:
    """Tables, figures and areas, and then the page, whose presence vouches for the rest."""
    enough = analysis.chains.n_people >= analysis.rules.smallest
    tables = _tables(analysis, run, comparison) if enough else {}
    figures = _figures(analysis, tables) if enough else {}
    for name, table in tables.items():
        write_spreadsheet(share / f"tables/{name}.csv", table)
    if (layer := area_layer(analysis)) is not None:
        with atomic(share / "zones.gpkg") as scratch:
            layer.to_file(scratch, layer="areas", promote_to_multi=True)
    for done, (name, draw) in enumerate(figures.items()):
        progress(TASK, done, len(figures) + 1)
        figure = draw()
        for suffix in ("png", "pdf"):
            save_figure(figure, share / f"figures/{name}.{suffix}")
    pictures = {name: (share / f"figures/{name}.png").read_bytes() for name in figures}
    with atomic(share / "report.html") as scratch:
        scratch.write_text(render_page(analysis, run, comparison, tables, pictures), encoding="utf-8")
    progress(TASK, 1, 1)


def _tables(analysis: Analysis, run: Provenance, comparison: evidence.Comparison | None) -> dict[str, pd.DataFrame]:
    tables = all_tables(analysis) | {
        "evidence": evidence.evidence_table(analysis),
        "stability": evidence.stability_table(analysis),
        "data_check": pd.DataFrame(data_rows(analysis, run.check), columns=["item", "value"]),
    }
    if comparison:
        tables["comparison"] = evidence.comparison_table(comparison, analysis.rules)
    return {name: table for name, table in tables.items() if len(table)}


def _figures(analysis: Analysis, tables: dict[str, pd.DataFrame]) -> dict[str, Callable[[], Figure]]:
    figures: dict[str, Callable[[], Figure]] = {}
    if analysis.everyone:
        figures["everyone"] = partial(everyone_figure, analysis)
    divided = [one for one in analysis.sets.values() if one.is_divided]
    for one in divided:
        if one.has_personas:
            figures[f"personas_{one.day_type}"] = partial(persona_figure, analysis, one.day_type)
        # Heatmaps of overall segments repeat the others at twice the length, unless they lead.
        if one in analysis.mapped and any(persona.routines for persona in one.personas):
            figures[f"profiles_{one.day_type}"] = partial(profile_figure, analysis, one.day_type)
            figures[f"differences_{one.day_type}"] = partial(profile_figure, analysis, one.day_type, difference=True)
    for day_type, table in analysis.area_tables.items():
        if ((table.people > 0) | table.most)[:, : len(analysis.sets[day_type].segments)].any():
            figures[f"map_{day_type}"] = partial(map_figure, analysis, day_type)
    if divided:
        figures["density"] = partial(density_figure, analysis)
    if "comparison" in tables:
        figures["comparison"] = partial(comparison_figure, tables["comparison"].query("not skipped"))
    return figures
