"""The report stage."""

import logging
from pathlib import Path

from ace.core.progress import Progress, silent
from ace.experiment.folder import Folder

log = logging.getLogger(__name__)


def write_report(folder: Folder, progress: Progress = silent) -> Path:
    """Write `share/` afresh, and a names file for each set of segments."""
    from ace.personas.share import write_share
    from ace.pipeline.findings import load_findings, names_file

    findings = load_findings(folder)
    divided = [one for one in findings.analysis.sets.values() if one.is_divided]
    for one in divided:
        names_file(folder, one.clustering).refresh(one.suggested)
    folder.clear("report")
    write_share(folder.report_file.parent, findings, progress)
    if personas := [one for one in divided if one.has_personas]:
        path = names_file(folder, personas[0].clustering).path
        log.info("To rename or merge personas, edit %s and run `ace report` again.", path)
    return folder.report_file
