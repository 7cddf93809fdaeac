import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import ace
from ace.cli.main import main
from ace.config import load_config
from ace.core import training
from ace.core.terminal import console
from ace.encoder.settings import TrainingSettings
from ace.experiment.prepared import load_panel
from ace.pipeline import recipes

pytestmark = pytest.mark.slow

METHODS = ["ace", "ace_published", "lda_tba", "se_act_chain", "se_multimodal_trip", "time_use", "sequence"]
COLUMNS = ["method", "segments", "unassigned_share", "dbcv", "stability", "time_use_explained", "home_area", "seconds"]


def files(path):
    return {file.name: file.read_bytes() for file in (path / "comparison").glob("*.*")}


def about(path):
    return json.loads((path / "comparison/summary.json").read_text())


def test_the_command_compares_every_method_on_the_same_people(copy_run, small_run, capsys, monkeypatch):
    path = copy_run()
    monkeypatch.setattr(console, "_width", 80)
    with pytest.raises(SystemExit, match="0"):
        main(["compare", str(path), "--truth", str(small_run.city.truth), "--truth-column", "routine"])
    summary = pd.read_csv(path / "comparison/summary.csv")
    assert list(summary) == [*COLUMNS, "ari", "ami", "neighbour_accuracy", "skipped"]
    assert summary.method.tolist() == METHODS
    assert summary.skipped.isna().all()
    assert (summary.seconds > 0).all()

    chains, truth = load_panel(ace.open(path).folder).chains, pd.read_csv(small_run.city.truth, index_col="user_id")
    went_out = chains.user_ids[np.unique(chains.person[~chains.weekend & (chains.lengths > 1)])]
    with_weekday = len(np.unique(chains.person[~chains.weekend]))
    expected = {"day_type": "weekday", "people": len(went_out), "left_out": with_weekday - len(went_out)}
    assert about(path).items() >= (expected | {"truth_column": "routine"}).items()
    lines = capsys.readouterr().out.splitlines()
    for row in summary.itertuples():
        segments = pd.read_csv(path / f"comparison/segments_{row.method}.csv")
        assert segments.user_id.tolist() == went_out.tolist()
        assert row.ari == pytest.approx(adjusted_rand_score(truth.routine[went_out], segments.segment))
        (line,) = (line for line in lines if line.startswith(f"{row.method} "))
        assert line.split()[-3:] == [f"{value:z.3f}" for value in (row.ari, row.ami, row.neighbour_accuracy)]
    assert summary.set_index("method").neighbour_accuracy.drop(["ace_published", "lda_tba"]).min() > 0.75


def test_a_new_comparison_replaces_the_old_and_a_failed_one_leaves_it(copy_run, small_run):
    experiment = ace.open(path := copy_run())
    experiment.compare(small_run.city.truth, "routine", methods=["time_use"])
    before = files(path)
    for arguments, message in (
        ({"methods": ["timeuse"]}, "'timeuse' is not a method"),
        ({"methods": []}, "Choose among"),
        ({"truth_column": "routine"}, "without its table"),
        ({"truth": small_run.city.truth}, "--truth-column"),
        ({"batch_size": 8}, "cannot be changed when comparing"),
        ({"methods": ["lda_tba"], "poi_radius": 1e-6}, "No method could run. lda_tba: No place has a POI"),
    ):
        with pytest.raises(ace.InputError, match=message):
            experiment.compare(**arguments)
    assert files(path) == before

    summary = experiment.compare(day_type="weekend", methods=["ace"])
    assert files(path).keys() == {"summary.csv", "summary.json", "segments_ace.csv"}
    assert list(summary) == [*COLUMNS, "skipped"]
    assert about(path)["truth_column"] is None
    saved = pd.read_csv(path / "comparison/segments_ace.csv")
    assert saved.segment.tolist() == experiment.explore("weekend").segments.segment.tolist()


def test_methods_without_labels_are_skipped_with_the_reason(copy_run):
    (path := copy_run()).joinpath("prepared/pois.npz").unlink()
    summary = ace.open(path).compare(methods=["lda_tba", "se_act_chain", "time_use"]).set_index("method")
    assert summary.skipped.str.contains("--pois").tolist() == [True, True, False]
    assert summary.segments.isna().tolist() == [True, True, False]
    assert "segments_lda_tba.csv" not in files(path)


def test_the_other_recipe_resumes_and_is_kept(copy_run, monkeypatch):
    def published(path):
        folder = ace.open(path).folder
        return recipes.represent_by_recipe("published", folder, load_panel(folder), "weekday", folder.config)

    def counted(trainer, epoch, progress):
        epochs.append(epoch)
        if epochs == [0, 1]:
            raise KeyboardInterrupt
        return train_one_epoch(trainer, epoch, progress)

    unbroken, path, epochs, train_one_epoch = published(copy_run()), copy_run(), [], training.train_one_epoch
    monkeypatch.setattr(training, "train_one_epoch", counted)
    with pytest.raises(KeyboardInterrupt):
        published(path)
    resumed, kept = published(path), published(path)
    assert epochs == [0, 1, 1, 2]
    np.testing.assert_array_equal(resumed.vectors, unbroken.vectors)
    assert kept.seconds == resumed.seconds
    assert [file.suffix for file in (path / "comparison/cache").iterdir()] == [".npz"]


@pytest.mark.parametrize(("own", "other"), [("behaviour", "published"), ("published", "behaviour")])
def test_the_other_recipe_takes_only_the_size_and_seed_of_the_run(own, other):
    run = load_config(recipe=own, seed=7, thinning=0.9, num_epochs=1, model={"d_input": 32, "dropout": 0.5})
    found = recipes.other_recipe(other, run, run)
    expected = load_config(recipe=other, seed=7, model={"d_input": 32})
    assert asdict(found.part(TrainingSettings)) == asdict(expected.part(TrainingSettings))
    assert found.min_stays_per_chain == {"published": 2, "behaviour": 1}[other]
