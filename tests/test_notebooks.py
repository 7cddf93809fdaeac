import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from ace.experiment.folder import Folder
from ace.experiment.naming import remember_run

ROOT = Path(__file__).parent.parent
NOTEBOOKS = ("02_clustering.ipynb", "03_analysis.ipynb")


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_committed_without_outputs(name):
    cells = nbformat.read(ROOT / name, 4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.slow
def test_the_notebooks_take_a_trained_run_to_a_report(small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Folder(shutil.copytree(small_run.path, tmp_path / "run"))
    folder.clear("report", "cluster")
    remember_run(folder)
    for name, pictures in zip(NOTEBOOKS, (2, 5), strict=True):
        cells = (
            NotebookClient(nbformat.read(ROOT / name, 4), resources={"metadata": {"path": tmp_path}}).execute().cells
        )
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        assert sum("image/png" in output.get("data", {}) for output in outputs) == pictures
    assert folder.report_file.exists()


@pytest.mark.slow
def test_the_readme_pictures_can_be_drawn_again(small_run, tmp_path):
    subprocess.run([sys.executable, ROOT / "figs/draw.py", small_run.path, "--out", tmp_path], check=True)
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in ROOT.glob("figs/*.png")}
