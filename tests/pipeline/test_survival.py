"""Runs that are killed, repeated, changed or starved."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from filelock import FileLock

import ace

pytestmark = pytest.mark.slow

KILLED_RUN = """
import os, signal, sys
from ace.pipeline.inputs import Inputs
from ace.pipeline.run import run_stages

config, stays, moment = sys.argv[1:]

def kill(task, done, total):
    if task == moment and done >= 5:
        os.kill(os.getpid(), signal.SIGKILL)

run_stages(Inputs.given(config, {"stays": stays}), "killed", train_only=True, progress=kill)
"""


def vectors(folder):
    return ace.open(folder).embeddings()


def written_at(folder, pattern):
    return [path.stat().st_mtime_ns for path in Path(folder).glob(pattern)]


@pytest.mark.parametrize(("moment", "notice"), [("Training", "Resuming"), ("Embedding days", "already trained")])
def test_a_killed_run_resumes_to_the_unbroken_result(command, small_city, quick, moment, notice):
    # Sums are rounded by how threads split them, and a Dask cluster leaves one thread set for every later child.
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(torch.get_num_threads()))
    arguments = [sys.executable, "-c", KILLED_RUN, quick, small_city.stays, moment]
    killed = subprocess.run(arguments, env=os.environ | threads, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert "has not finished" in command("cluster", "killed")[2]
    status, output, _ = command("train", small_city.stays, "--out", "killed", "--config", quick, "--force")
    assert status == 0
    assert notice in output
    ace.train(small_city.stays, "unbroken", config=quick)
    pd.testing.assert_frame_equal(vectors("killed"), vectors("unbroken"), check_exact=True)
    losses = [ace.open(name).history().drop(columns="train_seconds") for name in ("killed", "unbroken")]
    pd.testing.assert_frame_equal(*losses, check_exact=True)


def test_a_model_is_replaced_only_with_force(command, finished, small_city, quick):
    before, own = vectors(finished), finished / "figures/mine.png"
    own.write_text("a user's own figure")
    arguments = ["train", small_city.stays, "--out", finished, "--config", quick, "--set", "city=Nantes"]
    status, _, errors = command(*arguments)
    assert status == 2
    assert "batch_size=128 (now 32)" in errors
    pd.testing.assert_frame_equal(vectors(finished), before)
    assert command(*arguments, "--force")[0] == 0
    assert vectors(finished).shape[1] == 16
    left = [path for pattern in ("clustering/*_*", "share/**/*", "*/*aether*") for path in finished.glob(pattern)]
    assert not [path for path in left if path.is_file() and path.suffix != ".toml"]
    assert own.exists()


def test_only_the_stages_that_a_change_touches_are_redone(finished, small_city, small_settings):
    def run(stays=small_city.stays, **settings):
        return ace.run(stays, finished, raster=small_city.raster, **small_settings, **settings)

    model = written_at(finished, "models/*") + written_at(finished, "embeddings/*")
    chosen = ace.open(finished).cluster("weekday", segments=2)
    assert not (finished / "share/report.html").exists()
    pd.testing.assert_frame_equal(run().segments("weekday"), chosen)
    assert run(segments=3).quality("weekday")["segments"] == 3
    ace.open(finished).cluster("weekday", segments=2)
    assert run(segments=3).quality("weekday")["segments"] == 3
    shutil.rmtree(finished / "prepared")
    assert ace.train(small_city.stays, finished, raster=small_city.raster, **small_settings).is_clustered()
    assert written_at(finished, "models/*") + written_at(finished, "embeddings/*") == model
    with pytest.raises(ace.InputError, match=r"day_start_hour=0 \(now 4\)"):
        run(day_start_hour=4)
    with pytest.raises(ace.InputError, match="other stays"):
        run(pd.read_csv(small_city.stays)[1:])


def test_what_the_report_was_told_outlasts_a_repeated_run(finished, small_city, small_settings):
    def run(**settings):
        return ace.run(small_city.stays, finished, raster=small_city.raster, **small_settings, **settings)

    run().report(min_cell_size=25, zones=small_city.zones)
    assert run().config.min_cell_size == 25
    assert (finished / "share/zones.gpkg").exists()
    assert run(min_cell_size=20).config.min_cell_size == 20


def test_another_models_clustering_is_refused(finished, small_city, small_settings):
    other = ace.train(small_city.stays, "other", **small_settings | {"num_epochs": 1, "steps_per_epoch": 2})
    with pytest.raises(ace.InputError, match="not of the vectors"):
        other.save(ace.open(finished).clustering("weekday"))


def test_two_runs_cannot_share_a_folder(command, finished):
    with FileLock(finished / ".lock"):
        status, _, errors = command("cluster", finished)
    assert status == 2
    assert "Another run is using" in errors


def test_someone_elses_folder_is_left_alone(command, small_city):
    Path("project/models").mkdir(parents=True)
    assert "is no ACE experiment" in command("run", small_city.stays, "--out", "project", "--force")[2]
    assert os.listdir("project") == ["models"]  # noqa: PTH208


def test_a_full_disk_keeps_the_last_good_state(command, small_city, quick, monkeypatch):
    def fill_up(descriptor):
        if Path("run/models/checkpoint.pt").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    arguments = ["train", small_city.stays, "--out", "run", "--config", quick]
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        status, _, errors = command(*arguments)
    assert status == 1
    assert "no room left" in errors
    assert len(torch.load("run/models/checkpoint.pt", weights_only=True)["history"]) == 1
    assert "Resuming" in command(*arguments)[1]


def test_a_loss_that_is_not_finite_stops_the_run(command, small_city, quick):
    status, _, errors = command(
        "train", small_city.stays, "--out", "run", "--config", quick, "--set", "learning_rate=1e30"
    )
    assert (status, list(Path("run").glob("embeddings/*"))) == (1, [])
    assert "finite" in errors


def test_a_model_file_cannot_run_code(finished, small_city):
    class Marker:
        def __reduce__(self):
            return Path.touch, (Path("marker"),)

    torch.save(Marker(), next(finished.glob("models/best*")))
    with pytest.raises(ace.InputError, match="damaged"):
        ace.open(finished).assign(small_city.stays)
    assert not Path("marker").exists()


def test_the_record_and_a_newer_format(finished):
    record = json.loads((finished / "experiment.json").read_text())
    assert record["libraries"]["torch"] == torch.__version__
    assert record["fingerprints"]["place_source"]["kind"] == "aether"
    (finished / "experiment.json").write_text(json.dumps(record | {"format_version": record["format_version"] + 1}))
    with pytest.raises(ace.InputError, match="Upgrade ACE"):
        ace.open(finished)
