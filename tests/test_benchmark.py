import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_benchmark_reports_growth_and_leaves_nothing_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    options = ["--people", "20", "60", "--features", "start-up", "check", "--via", "cli", "--city", "city_km=2"]
    command = [sys.executable, "-m", "benchmarks.pipeline", *options, "--json", tmp_path / "figures.json"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    table = subprocess.check_output(command, cwd=Path(__file__).parents[1], env=environment, text=True)
    small, large = (one["costs"] for one in json.loads((tmp_path / "figures.json").read_text())["study"].values())
    assert table.endswith(f" {large['check (cli)']['seconds'] / small['check (cli)']['seconds']:.1f}x\n")
    assert large["start-up (cli)"]["gb"] < large["check (cli)"]["gb"] / 2
    assert not list(scratch.iterdir())
