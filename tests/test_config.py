import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

import ace
from ace.config import load_config, parse_assignments
from ace.core.errors import InputError

AUTHORS_KEYS = {
    "city": "london",
    "loc_embedding_type": "aether",
    "save_dir": "pretrained_ace",
    "stay_data_path": "mobility_data/stays.csv.gz",
    "projected_crs": "EPSG:27700",
    "pretrained_loc_encoder_ckpt_path": "calliper.ckpt",
    "aether_tif_path": "aether.tif",
    "device": "cuda:0",
    "seed": 101,
    "split_seed": 42,
    "val_ratio": 0.2,
    "batch_size": 256,
    "single_user_ratio": 0.5,
    "minute_interval": 15,
    "duration_interval": 5,
    "mam_mask_prob": 0.2,
    "min_mam_masks_per_chain": 0,
    "supcon_weight": 1,
    "mam_weight": 1,
    "num_epochs": 50,
    "patience": 5,
    "learning_rate": 0.001,
    "plot_losses": True,
    "experiment_name": None,
    "show_progress_bars": True,
    "model": {
        "d_input": 128,
        "nhead": 8,
        "num_encoder_layers": 4,
        "dim_feedforward": 256,
        "dropout": 0.1,
        "mam_mask_mode": "all",
        "user_embedding_mode": "prompt",
        "use_prompt_token": True,
        "loc_hidden_dim": 128,
        "embed_info": "all",
    },
}


def test_the_authors_keys_load_as_they_are(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(AUTHORS_KEYS), encoding="utf-8-sig")
    loaded = asdict(load_config(tmp_path / "config.json"))
    assert loaded.pop("model").items() >= AUTHORS_KEYS["model"].items()
    assert all(loaded[key] == value for key, value in AUTHORS_KEYS.items() if key != "model")


def test_the_shipped_file_holds_the_defaults():
    shipped, default = load_config(Path(__file__).parents[1] / "ace_config.json"), load_config()
    assert (shipped.model, shipped.recipe, shipped.device) == (default.model, "behaviour", "auto")


def test_a_given_value_wins_over_the_file_and_the_recipe():
    file = {"recipe": "published", "num_epochs": 7, "model": {"nhead": 4, "d_input": 64}}
    config = load_config(file, **parse_assignments(["model.d_input=128", "model.use_roles=true", "thinning=0.3"]))
    assert (config.num_epochs, config.model.nhead, config.model.d_input) == (7, 4, 128)
    assert (config.model.use_roles, config.thinning) == (True, 0.3)
    assert (config.place_swap, config.min_stays_per_chain, config.model.embed_info) == (False, 2, "all")


def test_a_saved_configuration_can_be_run_with_the_other_recipe():
    saved = json.loads(json.dumps(asdict(load_config(seed=3, model={"d_input": 64}))))
    assert load_config(saved, recipe="published") == load_config(recipe="published", seed=3, model={"d_input": 64})


def test_assigned_text_takes_the_type_of_its_key():
    words = ["city=007", "label_column=1.50", "loc_embedding_type=none", "weekend_days=friday, saturday"]
    config = load_config(**parse_assignments([*words, "stay_columns.user_id=imei", "stay_columns.longitude=east"]))
    assert (config.city, config.label_column, config.loc_embedding_type) == ("007", "1.50", "none")
    assert config.weekend_days == ("friday", "saturday")
    assert config.stay_columns == {"user_id": "imei", "longitude": "east"}
    assert load_config(json.loads(json.dumps(asdict(config)))) == config


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("lerning_rate=1", "nearest is learning_rate"),
        ("d_input=64", "nearest is model.d_input"),
        ("model.n_head=2", "nearest is model.nhead"),
        ("recipe=publish", "nearest is 'published'"),
        ("model.mam_mask_mode=location", "nearest is 'location_only'"),
        ("val_ratio=1.5", "val_ratio is '1.5'. It must be less than 1"),
        ("learning_rate=inf", "finite"),
        ("model.d_input=100", "multiple of model.nhead, such as 96"),
        ("model.use_prompt_token=false", "needs the prompt token"),
        ("model=3", "settings of its own"),
        ("device=gpu", "auto, cpu, cuda"),
        ("experiment_name=../up", "must be a name"),
        ("seed", "KEY=VALUE"),
        ("holidays=[2025", "not valid JSON"),
    ],
)
def test_a_bad_setting_is_refused_with_the_way_out(assignment, message):
    with pytest.raises(InputError, match=message):
        load_config(**parse_assignments([assignment]))


def test_every_published_name_is_importable():
    assert all(getattr(ace, name).__name__ == name for name in ace.__all__)


def test_the_command_starts_without_heavy_libraries():
    code = "import sys, ace.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "torch", "pydantic"} & set(loaded)
