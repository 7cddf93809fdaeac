from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from ace.experiment.folder import Folder
from ace.experiment.naming import remember_run

NOTEBOOKS = Path(__file__).parents[2] / "baselines"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lda_tba", "se_act_chain", "se_multimodal_trip", "comparison"])
def test_the_notebook_runs_and_shows_nobody(name, copy_run, monkeypatch):
    notebook, path = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4), copy_run()
    assert not any(cell.get("outputs") for cell in notebook.cells)
    monkeypatch.chdir(path.parent)
    remember_run(Folder(path))
    NotebookClient(notebook, timeout=600).execute()
    shown = [str(output) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output for output in shown)
    assert not any("u0000" in output for output in shown)
