import numpy as np
import pandas as pd
import pytest

from ace.core.files import read_json


@pytest.mark.slow
def test_from_a_pems_array_to_a_forecast_and_a_sub_graph(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("pems.npz", data=np.random.default_rng(0).poisson(30, (200, 15, 3)))
    pd.DataFrame({"from": range(13), "to": range(1, 14), "cost": 300}).to_csv("distance.csv", index=False)
    clock = ("--start", "2016-07-01", "--step", "5min")
    train = ("train", "pems.npz", *clock, "--horizon", 3, "--split", "0.6,0.2,0.2", "--set", "epochs=1")

    status, printed = command(*train, "--graph", "distance.csv", "--out", "model")
    metrics = read_json(tmp_path / "model/metrics.json")
    assert status == 0
    assert "15 nodes and 13 links; 1 unlinked" in printed
    pooled = next(line.split() for line in printed.splitlines() if line.startswith("all"))
    assert pooled[1:3] == [f"{metrics['mae']:.2f}", f"{metrics['rmse']:.2f}"]

    assert command("forecast", "model", "pems.npz", "--start", "2016-08-01", "--out", "next.csv")[0] == 0
    forecast = pd.read_csv("next.csv")
    assert (len(forecast), forecast.time[0]) == (45, "2016-08-01 16:40:00")

    assert command("analyse", "model")[0] == 0
    assert {path.stem for path in tmp_path.glob("model/analysis/*.png")} == {"homophily", "response", "subgraphs"}
    smooth = ("--graph", "model/analysis/subgraph_smooth.csv", "--set", "drop_unlinked=true")
    assert "5 nodes and 5 links" in command(*train, *smooth, "--out", "smooth")[1]


def test_a_node_id_stays_text_in_the_forecast(command, trained, tmp_path):
    for _ in range(2):
        assert command("forecast", trained[1], "--out", tmp_path / "next.csv")[0] == 0
    assert pd.read_csv(tmp_path / "next.csv").node[[0, 5]].tolist() == ["007", "'=e"]


def test_a_forecast_never_replaces_the_series(command, trained, speeds, tmp_path):
    speeds.to_csv(path := tmp_path / "speeds.csv")
    before = path.read_bytes()
    assert command("forecast", trained[1], path, "--out", path)[0] == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train s.csv --out m", "Add --graph"),
        ("train s.csv --graph g.csv --out m", "s.csv does not exist"),
        ("train s.csv --out m --set epoch=3", "The nearest is epochs"),
        ("train s.csv --out m --variant olp", "'full', 'v-olp' or 'v-ss'"),
        ("train s.csv --out m --split 70,10,20", "add up to 1"),
        ("forecast . --out f.csv", "no finished forecaster"),
        ("analyse s.csv --tolerance -1", "0 or more"),
        ("presence .", "no ACE experiment"),
    ],
)
def test_bad_input_gives_one_message(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, printed = command(*arguments.split())
    assert (status, printed.count("\n")) == (2, 1)
    assert message in printed
