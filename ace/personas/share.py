"""Writing `share/`."""

from pathlib import Path

from ace.core.files import atomic
from ace.core.progress import Progress, silent
from ace.core.reporting.spreadsheet import write_spreadsheet
from ace.core.reporting.style import save_figure
from ace.personas.findings import Findings
from ace.personas.page import render_page
from ace.personas.tables import area_layer

TASK = "Writing the report"


def write_share(share: Path, findings: Findings, progress: Progress = silent) -> None:
    """Tables, areas and figures, and then the page, whose presence vouches for the rest."""
    for name, table in findings.tables.items():
        write_spreadsheet(share / f"tables/{name}.csv", table)
    if (layer := area_layer(findings.analysis)) is not None:
        with atomic(share / "zones.gpkg") as scratch:
            layer.to_file(scratch, layer="areas", promote_to_multi=True)
    names = _worth_drawing(findings)
    for done, name in enumerate(names):
        progress(TASK, done, len(names) + 1)
        figure = findings.drawings[name]()
        for suffix in ("png", "pdf"):
            save_figure(figure, share / f"figures/{name}.{suffix}")
    pictures = {name: (share / f"figures/{name}.png").read_bytes() for name in names}
    with atomic(share / "report.html") as scratch:
        scratch.write_text(render_page(findings, pictures), encoding="utf-8")
    progress(TASK, 1, 1)


def _worth_drawing(findings: Findings) -> list[str]:
    """Unless overall segments lead, their heatmaps would repeat the others at twice the length."""
    overall_leads = any(one.day_type == "overall" for one in findings.analysis.mapped)
    return [
        name for name in findings.drawings if overall_leads or name not in ("profiles_overall", "differences_overall")
    ]
