import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import torch
from shapely import LineString

from ace import roads
from ace.core.errors import AceError, InputError
from ace.roads import stages
from ace.roads.tasks import TASKS
from ace.simulate.roads import RoadCitySettings, simulate_roads

pytestmark = pytest.mark.slow


def changes_by_stage(monkeypatch, town, **settings):
    """The model, and the parts of it whose weights each stage changed."""
    changed, train_stage = {}, stages.train_stage

    def watched(stage, model, *others):
        before = {name: value.clone() for name, value in model.named_parameters()}
        history = train_stage(stage, model, *others)
        names = (name for name, value in model.named_parameters() if not torch.equal(value, before[name]))
        changed[stage] = {"lora" if "lora_" in name else name.partition(".")[0] for name in names}
        return history

    monkeypatch.setattr(stages, "train_stage", watched)
    return roads.train(town, **settings), changed


def test_the_small_backbone_learns_in_the_first_stage_and_only_lora_after(town, brief, monkeypatch):
    changed = changes_by_stage(monkeypatch, town, tasks="next_hop", **brief)[1]
    assert changed == {
        "reconstruction": {"tokenizer", "placeholders", "backbone", "heads"},
        "tuning": {"lora", "heads"},
    }


def test_a_pretrained_backbone_stays_frozen_and_is_saved_with_the_model(town, brief, monkeypatch, tmp_path):
    from transformers import AutoTokenizer, GPT2Model

    name = "distilbert/distilgpt2"
    try:
        original, words = GPT2Model.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    short = brief | {"reconstruction_epochs": 1, "tuning_epochs": 1, "tasks": "next_hop,travel_time"}
    model, changed = changes_by_stage(monkeypatch, town, out=tmp_path, backbone=name, **short)
    assert changed == {"reconstruction": {"tokenizer", "placeholders", "lora", "heads"}, "tuning": {"lora", "heads"}}

    monkeypatch.setattr(GPT2Model, "from_pretrained", None)
    loaded = roads.load(tmp_path)
    assert loaded.evaluate()["travel_time"] == model.metrics["travel_time"]
    backbone = loaded.model.backbone
    assert sum(name.endswith("lora_A") for name, _ in backbone.named_modules()) == 6 * 4
    backbone.gpt2.disable_adapter_layers()
    ours = backbone.gpt2(input_ids=torch.tensor([backbone.instructions["next_hop"]]))
    theirs = original(**words("Name the road that this trip takes next", return_tensors="pt"))
    torch.testing.assert_close(ours.last_hidden_state, theirs.last_hidden_state, atol=1e-3, rtol=1e-3)


def test_a_backbone_that_is_no_gpt2_is_refused(town, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match="not a GPT-2"):
        roads.train(town, backbone=tmp_path)


def test_a_run_that_was_cut_off_resumes_to_the_same_model(town, brief, town_model, tmp_path, monkeypatch):
    settings, losses, steps = brief | {"min_class_trips": 3, "distil": True}, stages.Course.losses, []

    def failing(course, exercise):
        steps.append(exercise.lesson)
        if len(steps) == 50:
            raise KeyboardInterrupt
        return losses(course, exercise)

    monkeypatch.setattr(stages.Course, "losses", failing)
    with pytest.raises(KeyboardInterrupt):
        roads.train(town, out=tmp_path, **settings)
    assert roads.train(town, out=tmp_path, **settings).metrics == roads.load(town_model).metrics
    assert len(steps) == 50 + 24, "only the last epoch of tuning is run again"
    assert not list(tmp_path.glob("checkpoint*"))


def test_the_teacher_learns_and_changes_the_student(town, brief):
    plain, taught = (roads.train(town, tasks="next_hop", distil=distil, **brief) for distil in (False, True))
    teacher = pd.DataFrame(taught.history).query("stage == 'teacher'")
    assert teacher.val_loss.iloc[-1] < teacher.val_loss.iloc[0]
    assert taught.metrics["vocabulary"]["validation_status"]["passed"]
    assert torch.equal(plain.model.tokenizer.identity.weight, taught.model.tokenizer.identity.weight)
    assert not torch.equal(plain.model.heads.next_hop.keys.weight, taught.model.heads.next_hop.keys.weight)


def test_nothing_is_distilled_through_a_mapping_that_fails(town, brief):
    with pytest.raises(AceError, match="outside the grid"):
        roads.train(town, distil=True, grid_bounds=(0, 0, 1, 1), **brief)


def test_trips_alone_give_their_own_traffic_states_in_bf16_too(town, brief, tmp_path):
    shutil.copytree(town, tmp_path / "town", ignore=shutil.ignore_patterns("*.dyna"))
    model = roads.train(tmp_path / "town", precision="bf16", distil=True, min_class_trips=1000, **brief)
    assert list(model.metrics["left_out"]) == ["classification"]
    assert 0 < model.metrics["one_step"]["questions"] <= len(model.city.parts["test"].trips.roads)
    with pytest.raises(InputError, match="fewer than min_class_trips=1000"):
        model.predict("classification", town / "trips.csv")


def test_one_model_beats_every_baseline_at_all_eight_tasks(tmp_path):
    """A small city and a short run. Next hop is judged on every hop; benchmarks.roads has the last hop too."""
    simulate_roads(tmp_path, RoadCitySettings(roads=200, drivers=30, days=14, seed=2))
    sizes = {"width": 64, "road_width": 32, "batch_units": 512, "horizon": 3, "learning_rate": 0.005}
    scores = roads.train(tmp_path, reconstruction_epochs=4, tuning_epochs=6, steps_per_task=50, **sizes).metrics
    measures = {
        "next_hop": lambda found: found["every_hop"]["acc"],
        "classification": lambda found: found["acc"],
        "search": lambda found: found["hr_at_1"],
        "recovery": lambda found: found["acc"],
    }
    scores["recovery"], margins = scores["recovery"]["masked_85"], {}
    for task in TASKS:
        measure = measures.get(task, lambda found: -found["mae"])
        margins[task] = measure(scores[task]) - max(map(measure, scores[task]["baselines"].values()))
    assert min(margins.values()) > 0, margins


def test_on_a_street_drawn_once_a_trip_carries_on_in_its_own_direction(brief):
    corners = [(0.01 * np.cos(angle), 45 + 0.01 * np.sin(angle)) for angle in np.arange(12) * np.pi / 6]
    lines = [LineString([corners[index - 1], corners[index]]) for index in range(12)]
    ring = gpd.GeoDataFrame({"id": [f"s{index}" for index in range(12)], "oneway": "no"}, geometry=lines, crs=4326)
    paths = [[f"s{(start + way * hop) % 12}" for hop in range(5)] for start in range(24) for way in (1, -1)]
    times = [list(range(start, start + 300, 60)) for start in 1_700_000_001 + 3600 * np.arange(48)]
    model = roads.train(ring, pd.DataFrame({"path": paths, "tlist": times}), tasks="next_hop", **brief)
    hops = model.predict("next_hop", pd.DataFrame({"path": [["s3", "s4"], ["s5", "s4"]]}))
    assert hops.road_id.tolist() == ["s5", "s4", "s3", "s4"]


def test_chengdus_baselines_are_the_known_ones(real_data, brief):
    model = roads.train(real_data / "chengdu", "routes_connected.csv", tasks="next_hop,travel_time", **brief)
    assert model.metrics["next_hop"]["baselines"]["markov"]["acc"] == pytest.approx(0.813, abs=0.006)
    assert model.metrics["travel_time"]["baselines"]["mean_road_times"]["mae"] == pytest.approx(0.64, abs=0.01)
