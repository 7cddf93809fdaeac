"""The two real sets, with a small model. `benchmarks.recipe` measures the default one."""

import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import ace

pytestmark = pytest.mark.slow


def test_nantes_segments_tell_occupation(real_data, small_settings):
    stays = real_data / "nantes/stays.csv.gz"
    experiment = ace.run(stays, "run", label_column="purpose", day_start_hour=4, **small_settings)
    found = experiment.segments().merge(pd.read_csv(real_data / "nantes/persons.csv"))
    assert adjusted_mutual_info_score(found.occupation, found.segment) > 0.35
    assert experiment.quality("weekend")["verdict"] == "none"


def test_new_york_check_ins_are_not_sold_as_routines(real_data, small_settings):
    city = real_data / "nyc"
    inputs = {"pois": city / "pois.csv", "zones": city / "zones.gpkg", "census": city / "census.csv"}
    experiment = ace.run(city / "checkins.csv.gz", "run", **inputs, **small_settings)
    assert len(experiment.embeddings()) == 1083
    assert experiment.quality()["verdict"] != "clear"
