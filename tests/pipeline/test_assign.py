from pathlib import Path

import pandas as pd
import pytest

import ace
from ace.simulate.city import simulate
from ace.simulate.settings import CitySettings

pytestmark = pytest.mark.slow


def test_the_training_people_get_their_own_segments(command, finished, small_city):
    options = ["--raster", small_city.raster, "--pois", small_city.pois, "--set", "model.d_input=32"]
    assert command("assign", finished, small_city.stays, "--out", "placed.csv", *options)[0] == 0
    placed = pd.read_csv("placed.csv")
    for day_type in ("overall", "weekday", "weekend"):
        both = ace.open(finished).segments(day_type).merge(placed)
        assert (both.segment == both[f"segment_{day_type}"]).mean() > 0.99
        assert len(both) == placed[f"confidence_{day_type}"].count()


def test_a_later_week_mostly_agrees_and_nobody_depends_on_the_others(finished, small_city):
    experiment, stays = ace.open(finished), pd.read_csv(small_city.stays)
    later = stays[stays.start_time >= "2025-05-12"]
    placed = experiment.assign(later)
    both = experiment.segments("weekday").merge(placed).dropna(subset="segment_weekday")
    assert (both.segment == both.segment_weekday).mean() > 0.85
    alone = experiment.assign(later[later.user_id == placed.user_id[3]])
    assert alone.segment_overall[0] == placed.segment_overall[3]


def test_another_place_source_is_refused(command, finished, small_city):
    other = simulate("other", CitySettings(users=10, seed=6, city_km=6, bands=32))
    for options, words in [
        (["--raster", other.raster], "not the one that the model knows"),
        (["--pois", other.pois], "place source is 'aether'"),
        (["--label-column", "user_id"], "place source is 'aether'"),
        (["--set", "loc_embedding_type=none"], "cannot be changed"),
        (["--set", "day_start_hour=4"], "cannot be changed"),
        (["--set", "model.d_input=64"], "cannot be changed"),
    ]:
        status, _, errors = command("assign", finished, small_city.stays, "--out", "placed.csv", *options)
        assert (status, Path("placed.csv").exists()) == (2, False)
        assert words in errors


def test_the_runs_own_inputs_are_not_overwritten(command, finished, small_city):
    assert "would be overwritten" in command("assign", finished, small_city.stays, "--out", small_city.census)[2]


def test_people_are_never_written_to_share(command, finished, small_city):
    assert "personal data" in command("assign", finished, small_city.stays, "--out", finished / "share/people.csv")[2]
