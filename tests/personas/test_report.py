"""The report of a real run."""

import re
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import ace
from ace.core.errors import InputError
from ace.pipeline.context import change_context

pytestmark = pytest.mark.slow


@pytest.fixture
def experiment(small_run, tmp_path):
    return ace.open(shutil.copytree(small_run.path, tmp_path / "moved"))


def test_share_holds_no_id_path_or_small_count(small_run):
    share, ids = small_run.path / "share", ace.open(small_run.path).segments().user_id
    secrets = re.compile(
        "|".join(map(re.escape, [*ids, str(small_run.path.parent), str(small_run.city.stays.parent)])).encode()
    )
    files = [path for path in share.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".html", ".csv", ".png", ".pdf", ".gpkg"}
    assert not [path for path in files if secrets.search(path.read_bytes())]
    tables = [gpd.read_file(share / "zones.gpkg"), *map(pd.read_csv, share.glob("tables/*"))]
    counts = np.concatenate([table.filter(regex="people$").to_numpy(float).ravel() for table in tables])
    counts = counts[~np.isnan(counts)]
    assert len(counts) > 20 and counts.min() >= 16 and not (counts % 5).any()


def test_names_match_the_planted_routines(small_run):
    experiment = ace.open(small_run.path)
    people = experiment.segments("weekday").merge(pd.read_csv(small_run.city.truth))
    shares = pd.crosstab(people.segment, people.routine, normalize="index")
    names = experiment.personas("weekday").set_index("segment").name.str.lower()
    pure = shares[(shares.max(axis=1) > 0.8) & (people.segment.value_counts() >= 30)].drop(-1, errors="ignore")
    assert len(pure) >= 3
    for segment, routine in pure.idxmax(axis=1).items():
        assert names[segment].startswith(routine.removesuffix(" with errands"))


def test_renames_and_merges_survive_a_rebuild_but_not_other_segments(experiment):
    before, path = experiment.personas("weekday").set_index("segment"), experiment.path / "names/weekday.csv"
    names = pd.read_csv(path, dtype=str)
    names.loc[0, "name"], names.loc[1, "merge_into"] = "Core market", "0"
    names.to_csv(path, index=False)
    assert "Core market" in experiment.report().read_text(encoding="utf-8")
    after = experiment.personas("weekday").set_index("segment")
    assert after.people[0] == before.people[0] + before.people[1] and 1 not in after.index

    experiment.cluster("weekday", segments=2)
    assert "Core market" not in experiment.report().read_text(encoding="utf-8")
    assert "Core market" in next(path.parent.glob("earlier/*")).read_text()


def test_context_is_kept_when_its_files_are_gone(experiment, small_run, tmp_path):
    weights = pd.DataFrame({"user_id": experiment.segments().user_id, "weight": 2.0})
    raster = shutil.copy(small_run.city.functions, tmp_path / "functions.tif")
    change_context(experiment.folder, {"weights": weights, "function_raster_path": raster, "min_cell_size": "20"})
    assert not experiment.folder.report_file.exists()
    raster.unlink()
    findings = ace.open(experiment.path).findings()
    assert findings.analysis.functions.source == "raster" and findings.analysis.rules.smallest == 20
    assert findings.table("personas").weighted_share.notna().any()
    change_context(experiment.folder, {"weights": None})
    assert "weighted_share" not in experiment.personas()


def test_a_refused_change_loses_nothing(experiment, small_run):
    config, page = experiment.config, experiment.folder.report_file.read_bytes()
    faults = [
        ({"seed": 3}, "cannot be changed"),
        ({"census": pd.DataFrame({"zone": ["x", "y"], "a": [1, 2]})}, "same zones"),
        ({"function_raster_path": small_run.city.raster}, "probabilities"),
        ({"place_functions": "labels"}, "--label-column"),
    ]
    for settings, words in faults:
        with pytest.raises(InputError, match=words):
            experiment.report(**settings)
    assert (experiment.config, experiment.folder.report_file.read_bytes()) == (config, page)


def test_training_again_removes_the_report_only_if_the_context_changed(
    experiment, small_run, small_settings, monkeypatch
):
    monkeypatch.chdir(experiment.path.parent)
    city = small_run.city
    given = {"raster": city.raster, "pois": city.pois, "zones": city.zones, **small_settings}
    ace.train(city.stays, experiment.path, census=city.census, **given)
    assert experiment.folder.report_file.exists()
    ace.train(city.stays, experiment.path, **given)
    assert not experiment.folder.report_file.exists()


@pytest.mark.parametrize("width", [1200, 360])
def test_in_a_browser(small_run, width):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    address, complaints, requests = (small_run.path / "share/report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": width, "height": 800})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("document.images.length && [...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    assert not complaints
    assert [url for url in requests if not url.startswith("data:")] == [address]
