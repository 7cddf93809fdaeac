import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ace import roads
from ace.cli.main import main
from ace.core.files import read_json
from ace.roads.tasks import TASKS
from ace.roads.tasks.search import Search

pytestmark = pytest.mark.slow


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `ace roads ...` in a fresh folder; gives its exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main(["roads", *map(str, arguments)])
        return stopped.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def own(town):
    """A few of the town's trips as a user might hold them."""
    table = pd.read_csv(town / "trips.csv", sep=";", converters={"path": json.loads, "tlist": json.loads})
    return table[table.path.map(len) > 5].head(3).assign(id=["007", "=a", "c"])[["id", "path", "tlist"]]


def test_evaluating_a_saved_model_gives_its_figures_again(command, town_model):
    status, printed, _ = command("evaluate", town_model, "--json")
    metrics = read_json(town_model / "metrics.json")
    assert status == 0
    assert json.loads(printed) == {task: metrics[task] for task in TASKS}


def test_evaluating_other_trips_scores_the_trip_tasks(command, town_model, own):
    own.assign(tlist=own.tlist.map(lambda times: [time + 60 for time in times])).to_csv("own.csv")
    status, printed, _ = command("evaluate", town_model, "own.csv")
    cases = {line.split()[0]: line.split()[1] for line in printed.splitlines() if "accuracy" in line or "MAE" in line}
    assert status == 0
    assert cases == {"next_hop": "3", "travel_time": "3", "classification": "0", "recovery": "95%"}


def test_what_the_model_learned_from_is_not_scored(town, town_model):
    model = roads.load(town_model)
    scores = model.evaluate(town / "trips.csv", town / "speeds.dyna")
    assert {task: scores[task] for task in ("one_step", "imputation")}.items() <= model.metrics.items()
    assert scores["travel_time"]["mae"] == pytest.approx(model.metrics["travel_time"]["mae"])


def test_a_model_with_damaged_weights_is_refused(command, town_model):
    content = bytearray((town_model / "model.pt").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4000] = b"\xff" * 4000
    Path("model.pt").write_bytes(content)
    assert "is damaged" in command("evaluate", ".")[2]


@pytest.mark.parametrize("times", ["all", "departure", "none"])
@pytest.mark.parametrize("task", [name for name, kind in TASKS.items() if kind.on_trips])
def test_each_trip_gets_an_answer_with_or_without_times(command, town_model, own, task, times):
    own["tlist"] = own.tlist if times == "all" else own.tlist.str[:1]
    own.drop(columns="tlist" if times == "none" else []).to_csv("own.csv", index=False)
    assert command("predict", town_model, "own.csv", "--task", task, "--out", "answers.csv")[0] == 0
    answers = pd.read_csv("answers.csv", dtype={"trip_id": str})
    assert answers.trip_id.unique().tolist() == ["007", "'=a", "c"]
    assert answers.drop(columns="time", errors="ignore").notna().all(axis=None)


def test_answers_make_sense(town_model, own):
    model = roads.load(town_model)
    hops, links = model.predict("next_hop", own), model.city.network.links
    assert hops.groupby("trip_id").probability.sum().tolist() == pytest.approx([1, 1, 1], abs=1e-3)
    assert set(hops[hops.trip_id == "c"].road_id.astype(int)) == set(links[links[:, 0] == own.path.iloc[2][-1], 1])
    matches = model.predict("search", own, among=own[::-1]).query("rank == 1")
    assert matches.match_id.tolist() == own.id.tolist()
    ends = own.assign(**{column: own[column].map(lambda items: [items[0], items[-1]]) for column in ("path", "tlist")})
    recovered = model.predict("recovery", ends)
    assert recovered[~recovered.recovered].road_id.astype(int).tolist() == ends.path.explode().tolist()
    assert recovered.time[0] == pd.Timestamp(own.tlist.iloc[0][0], unit="s", tz="UTC")
    assert model.predict("travel_time", recovered).minutes.gt(0).all()


def test_a_search_encodes_its_queries_alone_and_finds_the_same(town, town_model, monkeypatch):
    model, queries = roads.load(town_model), pd.read_csv(town / "trips.csv", sep=";")[:5]
    afresh, encoded, routes = model.predict("search", queries, among=town / "trips.csv"), [], Search.routes
    monkeypatch.setattr(Search, "routes", lambda task, trips: encoded.append(len(trips)) or routes(task, trips))
    found = model.predict("search", queries).similarity
    assert found.tolist() == pytest.approx(afresh.similarity.tolist(), abs=1e-3)
    assert found[::10].tolist() == [1] * 5
    assert encoded == [5]


def test_from_sensors_to_forecasts_and_filled_gaps(command, brief):
    speeds = pd.DataFrame(np.random.default_rng(0).uniform(20, 60, (200, 4)), columns=list("abcd"))
    speeds.to_csv("speeds.csv", index=False)
    pd.DataFrame({"from": list("ab"), "to": list("bc")}).to_csv("links.csv", index=False)
    settings = [part for key, value in brief.items() for part in ("--set", f"{key}={value}")]
    train = ("train", "--states", "speeds.csv", "--graph", "links.csv", "--out", "model", *settings)
    assert "Left out: next_hop" in command(*train, "--start", "2025-01-01", "--step", "1h")[1]
    assert "--force" in command(*train)[2]

    recent = speeds[:10].set_axis(pd.date_range("2025-03-01", periods=10, freq="h", name="time"))
    recent.iloc[4, 1] = np.nan
    recent.to_csv("recent.csv")
    predict = ("predict", "model", "--states", "recent.csv", "--out", "answers.csv", "--task")
    assert command(*predict, "multi_step")[0] == 0
    assert pd.read_csv("answers.csv").iloc[[0, -1], :3].to_numpy().tolist() == [
        ["2025-03-01 10:00:00", "a", 1],
        ["2025-03-01 12:00:00", "d", 3],
    ]
    forecast = pd.read_csv("answers.csv")
    recent.tz_localize("America/Los_Angeles").to_csv("recent.csv")
    assert command(*predict, "multi_step")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("answers.csv"), forecast)
    assert "is not replaced" in command(*predict, "imputation")[2]

    recent.iloc[9], recent["d"] = np.nan, np.nan
    gaps = roads.load("model").predict("imputation", states=recent)
    assert list(zip(gaps.time, gaps.road_id, strict=True)) == recent.isna().stack().loc[lambda gap: gap].index.tolist()
    recent[::2].to_csv("recent.csv")
    assert "Resample them to 1h" in command(*predict, "one_step")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --out m", "--states SERIES --graph LINKS"),
        ("train {town} --out m --set tasks=next_hip", "the nearest is 'next_hop'"),
        ("train {town} --out m --set width=50", "multiple of 32"),
        ("train {town} --out m --distil --set tasks=search", "distil teaches next_hop"),
        ("train {town} --out m --trips far.csv", "follow a link"),
        ("train {town} --out {model}", "--force"),
        ("evaluate .", "no finished road model"),
        ("predict {model} --task next_hop --out a.csv", "needs a trip file"),
        ("predict {model} far.csv --task flight --out a.csv", "is not a task"),
        ("predict {model} far.csv --task search --out far.csv", "is not replaced"),
        ("predict {model} far.csv --task search --out a.csv --set width=64", "cannot be changed"),
        ("predict {model} far.csv --task search --out a.csv --set timzone=UTC", "The nearest is timezone"),
        ("predict {model} far.csv --task search --out a.csv --step 1h", "none were given"),
        ("predict {model} --task one_step --states flow.dyna --out a.csv", "the model's are traffic_speed"),
        ("predict {model} unknown.csv --task search --out a.csv", "row 2"),
    ],
)
def test_bad_input_gives_one_message(command, town, town_model, arguments, message):
    pd.DataFrame({"path": ["[0, 150]"] * 30, "tlist": "[1540899282, 1540899286]"}).to_csv("far.csv", index=False)
    pd.DataFrame({"id": [1, 2], "path": ["[0, 1]", "[0, 9999]"]}).to_csv("unknown.csv", index=False)
    Path("flow.dyna").write_text((town / "speeds.dyna").read_text().replace("traffic_speed", "traffic_flow"))
    status, _, error = command(*arguments.format(town=town, model=town_model).split())
    assert status == 2
    assert message in error
