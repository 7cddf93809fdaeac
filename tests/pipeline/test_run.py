"""The whole job, through the commands and the Python interface."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import ace

ODD_IDS = ["007", "NA", "9007199254740993", "Zoë", "=1+1", 'a,"b"']


def read_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.slow
def test_the_planted_routines_are_found(small_run):
    experiment = ace.open(small_run.path)
    found = experiment.segments("weekday").merge(pd.read_csv(small_run.city.truth))
    assert adjusted_rand_score(found.routine, found.segment) > 0.9
    assert adjusted_mutual_info_score(found.home_district, found.segment) < 0.05
    assert experiment.quality("weekday")["verdict"] == "clear"


@pytest.mark.slow
def test_the_folder_has_the_published_layout(small_run):
    names = """models/best_ace_model_city_aether.pt logs/experiment_config.json logs/run.log logs/training_history.csv
        embeddings/user_embeddings_metadata.pt figures/training_history.png user_id_mapping.csv share/report.html"""
    assert all((small_run.path / name).stat().st_size for name in names.split())
    people = torch.load(small_run.path / "embeddings/user_embeddings_city_aether.pt", weights_only=True)
    days = torch.load(small_run.path / "embeddings/chain_embeddings_city_aether.pt", weights_only=True)
    table = pd.read_parquet(small_run.path / "embeddings/user_embeddings.parquet")
    assert table.user_id.tolist() == read_text(small_run.path / "user_id_mapping.csv").user_id.tolist()
    assert (table.n_weekend_chains == 0).any()
    for number, row in table.iterrows():
        assert row.n_total_chains == people[number]["n_total_chains"] == (days["user_id_num"] == number).sum()
        if row.n_weekend_chains:
            np.testing.assert_array_equal(row.weekend_embedding, people[number]["weekend_embedding"])
        else:
            assert row.weekend_embedding is people[number]["weekend_embedding"] is None
    weekend = ace.open(small_run.path).embeddings("weekend")
    np.testing.assert_array_equal(weekend, np.stack(table.weekend_embedding.dropna()))
    assert weekend.index.tolist() == table.user_id[table.n_weekend_chains > 0].tolist()


@pytest.mark.slow
def test_a_few_people_with_odd_ids_and_no_place_source(command, small_city, quick):
    stays = pd.read_csv(small_city.stays)
    stays["user_id"] = stays.user_id.map(dict(zip(stays.user_id.unique(), ODD_IDS, strict=False)))
    stays.dropna().to_csv("few.csv", index=False)
    status, output, _ = command("run", "few.csv", "--out", "run", "--config", quick, "--set", "device=cuda:7")
    assert status == 0
    assert "Recipe: behaviour" in output
    assert "Too few people" in output
    assert output.rstrip().endswith("report.html")
    for name in ("user_id_mapping.csv", "clustering/segments_overall.csv"):
        assert sorted(read_text(f"run/{name}").user_id) == sorted(ODD_IDS)
    assert sorted(ace.open().embeddings().index) == sorted(ODD_IDS)
    with pytest.raises(ace.InputError, match="no segments to place"):
        ace.open().assign("few.csv")


@pytest.mark.slow
def test_the_stages_one_at_a_time(command, small_city, quick, monkeypatch):
    quick.write_text(json.dumps(json.loads(quick.read_text()) | {"stay_data_path": str(small_city.stays)}))
    monkeypatch.setattr(sys, "argv", ["01_ace.py", "--config", str(quick), "--set", "recipe=published"])
    for _ in range(2):
        with pytest.raises(SystemExit, match="0"):
            runpy.run_path(str(Path(__file__).parents[2] / "01_ace.py"), run_name="__main__")
    (folder,) = Path("runs/experiments").iterdir()
    assert command("report", folder)[0] == 2
    assert command("cluster", folder, "--segments", 3)[0] == 0
    assert ace.open(folder).quality("weekend")["segments"] == 3
    assert command("report", folder)[0] == 0
    assert (folder / "share/report.html").exists()


@pytest.mark.slow
def test_a_data_frame_gives_the_result_of_its_file(small_city, quick):
    from_file = ace.train(small_city.stays, "file", pois=small_city.pois, config=quick)
    frames = {"stays": pd.read_csv(small_city.stays)[::-1], "pois": pd.read_csv(small_city.pois)}
    pd.testing.assert_frame_equal(ace.train(out="frame", config=quick, **frames).embeddings(), from_file.embeddings())


@pytest.mark.slow
def test_python_callers_see_the_recipe_and_the_warnings(small_city, quick, capsys):
    experiment = ace.run(small_city.stays, "run", config=quick, segments=99, device="cuda:7")
    output, errors = capsys.readouterr()
    assert "Recipe: behaviour" in output
    assert "no GPU" in errors
    assert "chosen instead" in errors
    assert experiment.explore("weekday").quality["segments"] < 99


def test_check_prints_json_and_writes_clean_stays(command, small_city):
    status, output, _ = command("check", small_city.stays, "--raster", small_city.raster, "--json", "--write", "c.csv")
    check, clean = json.loads(output), pd.read_csv("c.csv")
    assert (status, check["rows_read"], check["users"]) == (0, len(pd.read_csv(small_city.stays)), 400)
    assert (len(clean), check["unknown_place_share"]) == (check["stays"], 0)
    assert clean.columns.tolist() == ["user_id", "start_time", "end_time", "longitude", "latitude"]
    assert "the stay file itself" in command("check", "c.csv", "--write", "c.csv")[2]


@pytest.mark.parametrize("option", ["--raster", "--pois", "--zones", "--weights", "--config", "--label-column"])
def test_a_bad_input_stops_the_run_before_it_starts(command, small_city, option):
    status, _, errors = command("run", small_city.stays, "--out", "run", option, "absent")
    assert (status, errors.count("Error"), Path("run").exists()) == (2, 1, False)
    assert "absent" in errors


@pytest.mark.parametrize("name", ["cluster", "report", "compare"])
def test_a_folder_without_an_experiment_is_refused(command, name):
    status, _, errors = command(name, "nowhere")
    assert (status, Path("nowhere").exists()) == (2, False)
    assert "holds no ACE experiment" in errors


@pytest.mark.parametrize("again", [["--raster", "south.tif"], ["--raster=south.tif"]])
def test_a_repeated_option_is_refused_and_not_dropped(command, again):
    status, _, errors = command("run", "stays.csv", "--out", "run", "--raster", "north.tif", *again)
    assert status == 2
    assert "--raster is given twice" in errors


def test_simulate_and_settings(command):
    assert command("simulate", "city", "--users", 20, "--set", "city_km=3", "--set", "days=2")[0] == 0
    assert len(pd.read_csv("city/truth.csv")) == 20
    assert "nearest is routines" in command("simulate", "city", "--set", "routine=2")[2]
    assert "model.d_input" in command("settings")[1]
