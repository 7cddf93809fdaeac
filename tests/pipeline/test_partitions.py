"""Partitions in this process, and on a Dask cluster on this machine's loopback."""

import os
import signal
import socket
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest
import torch
from distributed import LocalCluster

import ace
from ace.core import executor
from ace.core.executor import run_tasks
from ace.experiment import tensors
from ace.experiment.folder import Folder
from ace.pipeline.inputs import Inputs
from ace.pipeline.run import run_stages
from ace.stays.chains import DAY_TYPES

pytestmark = pytest.mark.slow

SIZE = 1000  # of about 12,000 stays


def local_cluster(workers, **options):
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    return LocalCluster(host="127.0.0.1", n_workers=workers, threads_per_worker=1, **quiet, **options)


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def train(small_city, quick):
    def train(out, progress=lambda *step: None, **settings):
        values = {"stays": small_city.stays, "raster": small_city.raster, "precision": "fp32", **settings}
        return ace.open(run_stages(Inputs.given(quick, values), out, train_only=True, progress=progress).root)

    return train


def assert_same_run(one, other):
    assert one.folder.record["fingerprint"] == other.folder.record["fingerprint"]
    assert one.check() == other.check()
    for day_type in DAY_TYPES:
        pd.testing.assert_frame_equal(one.embeddings(day_type), other.embeddings(day_type), atol=1e-5, rtol=0)
    for name in ("chain_embeddings_city_aether.pt", "user_embeddings_city_aether.pt"):
        torch.testing.assert_close(
            *(torch.load(run.path / "embeddings" / name, weights_only=True) for run in (one, other))
        )


def test_the_partition_size_changes_no_vector(train):
    assert_same_run(train("whole"), train("divided", partition_stays=SIZE))


def test_new_people_are_placed_alike_in_partitions(finished, small_city):
    place = partial(ace.open(finished).assign, small_city.stays, precision="fp32")
    pd.testing.assert_frame_equal(place(), place(partition_stays=SIZE))


@pytest.mark.parametrize(("limit", "files"), [("MOST_CHAINS", 3), ("MOST_PEOPLE", 2)])
def test_past_their_limits_tensor_files_are_left_out(train, monkeypatch, limit, files):
    monkeypatch.setattr(tensors, limit, 10)
    run = train("run", partition_stays=SIZE)
    assert len(list(run.path.glob("embeddings/*"))) == files
    assert len(run.embeddings()) == run.check().users


def test_two_workers_give_the_result_of_one_process(train, cluster):
    computed = cluster.scheduler.n_tasks
    assert_same_run(train("here"), train("there", partition_stays=SIZE, dask_scheduler=cluster.scheduler_address))
    assert cluster.scheduler.n_tasks - computed > 30


def test_work_in_flight_is_bounded(cluster):
    taken = []
    tasks = (taken.append(number) or partial(abs, -number) for number in range(20))
    for number, result in enumerate(run_tasks(tasks, cluster.scheduler_address)):
        assert result == number
        assert len(taken) <= number + 2 * executor.TASKS_PER_THREAD
    assert len(taken) == 20


def test_a_killed_worker_changes_nothing(train, cluster):
    killed = {}

    def kill_midway(task, done, total):
        if task in ("Finding places and days", "Embedding days") and 0 < done < total and task not in killed:
            # A worker that has one of the partitions in flight, or its result.
            working = [worker for worker in cluster.scheduler.workers.values() if worker.processing or worker.has_what]
            killed[task] = cluster.workers[working[0].name].pid
            os.kill(killed[task], signal.SIGKILL)

    there = train("there", kill_midway, partition_stays=SIZE, dask_scheduler=cluster.scheduler_address)
    assert len(set(killed.values())) == 2
    assert_same_run(train("here"), there)


def test_assigning_does_not_use_the_cluster_of_the_run(finished, small_city, monkeypatch):
    file = Folder(finished).config_file
    file.write_text(file.read_text().replace('"dask_scheduler": null', '"dask_scheduler": "tcp://127.0.0.1:1"'))
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert ace.open(finished).config.dask_scheduler
    assert len(ace.open(finished).assign(small_city.stays)) == ace.open(finished).check().users


def test_without_dask_or_a_scheduler_the_message_says_what_to_do(command, small_city, monkeypatch):
    monkeypatch.setattr(executor, "ANSWER_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        check = ["check", small_city.stays, "--set", f"dask_scheduler=tcp://127.0.0.1:{unheard.getsockname()[1]}"]
        status, _, errors = command(*check)
        assert (status, "No Dask scheduler answers" in errors) == (2, True)
        assert "tcp://HOST:8786" in command(*check[:-1], "dask_scheduler=127.0.0.1:port")[2]
        monkeypatch.setitem(sys.modules, "distributed", None)
        status, _, errors = command(*check)
        assert (status, "ace-mobility[dask]" in errors) == (2, True)


def test_a_cluster_without_workers_is_not_waited_for_for_ever(monkeypatch):
    monkeypatch.setattr(executor, "ANSWER_SECONDS", 1)
    monkeypatch.setattr(executor, "WORKER_SECONDS", 0.1)
    with local_cluster(0) as empty, pytest.raises(ace.AceError, match="no worker"):
        list(run_tasks([int], empty.scheduler_address))


def test_a_lost_scheduler_gives_a_message(monkeypatch):
    monkeypatch.setattr(executor, "ANSWER_SECONDS", 1)
    with local_cluster(1, processes=False, protocol="tcp") as doomed:
        results = run_tasks([int] * 10, doomed.scheduler_address)
        next(results)
    with pytest.raises(ace.AceError, match="was lost"):
        list(results)


def test_checking_and_opening_load_no_library_for_training(finished, small_city):
    script = "import sys, ace; ace.check(sys.argv[1]); ace.open(sys.argv[2]).segments(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, small_city.stays, finished], text=True).split()
    assert not {"torch", "sklearn", "numba", "dask"} & set(loaded)
