import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import torch
from filelock import FileLock
from sklearn import metrics

from ace import traffic
from ace.core.errors import InputError
from ace.core.files import read_json
from ace.series.series import read_series
from ace.traffic.routine import Routine
from ace.traffic.settings import TrafficSettings
from ace.traffic.windows import Windows, split_origins


def assert_same_weights(first, second):
    torch.testing.assert_close(first.model.state_dict(), second.model.state_dict(), rtol=0, atol=0)


@pytest.fixture
def gappy(speeds):
    return speeds.mask(np.random.default_rng(1).random(speeds.shape) < 0.15)


def test_scores_equal_scikit_learns_on_forecasts_made_one_by_one(gappy, road, quick):
    forecaster, training = traffic.train(gappy, road, **quick), gappy[:168]
    usual = training.groupby([training.index.day_of_week > 4, training.index.hour]).mean()
    origins = range(192 + 12, 239)
    truth = np.stack([gappy[t : t + 2] for t in origins])
    unseen = Windows(forecaster.series, forecaster.routine)
    forecasts = {
        "stsgnn": forecaster.predict(unseen.batch(np.array(origins))).transpose(2, 0, 1),
        "last_value": np.stack([gappy[:t].ffill().iloc[[-1, -1]] for t in origins]),
        "historical_average": np.stack([usual.loc[False].loc[gappy.index[t : t + 2].hour] for t in origins]),
    }
    scores = forecaster.scores().set_index(["method", "step"])
    for method, forecast in forecasts.items():
        for step, part in {"1": [0], "2": [1], "all": [0, 1]}.items():
            known = np.isfinite(truth[:, part])
            pair = truth[:, part][known], forecast[:, part][known]
            expected = [
                metrics.mean_absolute_error(*pair),
                metrics.root_mean_squared_error(*pair),
                100 * metrics.mean_absolute_percentage_error(*pair),
            ]
            assert scores.loc[method, step].tolist() == pytest.approx(expected, rel=1e-4)
    from_last_hours = forecaster.forecast(gappy[origins[5] - 12 : origins[5]]).forecast
    np.testing.assert_allclose(from_last_hours, forecasts["stsgnn"][5].ravel(), rtol=1e-5)


@pytest.mark.parametrize("variant", ["full", "v-ss"])
def test_the_test_part_changes_nothing_that_is_learned(speeds, road, quick, variant):
    other = speeds.copy()
    other.iloc[192:] *= [9, -3, 1, 0, 5, 2]
    first, second = (traffic.train(table, road, variant=variant, neighbours=1, **quick) for table in (speeds, other))
    assert_same_weights(first, second)
    np.testing.assert_array_equal(first.weights, second.weights)
    assert first.metrics["validation"] == second.metrics["validation"]
    assert first.metrics["mae"] != second.metrics["mae"]


def test_windows_forecast_only_their_own_part(speeds):
    origins = split_origins(speeds, TrafficSettings(horizon=3))
    assert [(steps[0], steps[-1] + 3) for steps in origins.values()] == [(12, 168), (168, 192), (204, 240)]


def test_a_training_day_is_left_out_of_its_own_average():
    series = read_series(pd.DataFrame({"a": [1, 2, 6, np.nan, 10, 50]}, pd.date_range("2025-05-07", periods=6)))
    # Wednesday to Sunday train. Sunday has no other weekend reading, so it takes the mean of all other days.
    assert Routine(series[:5], TrafficSettings()).usual(series.index).ravel().tolist() == [4, 3.5, 1.5, 10, 3, 3]


def test_weekdays_are_told_apart_only_with_weeks_of_them():
    days = pd.date_range("2025-05-05", periods=42)
    series = read_series(pd.DataFrame({"a": days.day_of_week}, days))
    for training, expected in ((35, [0, 1, 2, 3, 4, 5, 6]), (14, [2, 2, 2, 2, 2, 5.5, 5.5])):
        assert Routine(series[:training], TrafficSettings()).usual(series.index[35:]).ravel().tolist() == expected


@pytest.mark.slow
def test_the_model_learns_what_only_the_graph_tells(speeds, road):
    """A jam reaches a sensor an hour after the one before it, so its own past tells no more than the daily wave."""
    test = speeds[204:]
    jams = test.sub(50 + 10 * np.sin(2 * np.pi * test.index.hour.to_numpy() / 24), axis=0).to_numpy()
    assert traffic.train(speeds, road, horizon=1, epochs=10).metrics["rmse"] < 0.9 * jams.std()


def test_a_saved_forecaster_forecasts_the_same(trained, speeds):
    forecaster, folder = trained
    forecast = traffic.load(folder).forecast(speeds.iloc[-12:, ::-1].assign(unknown=1))
    pd.testing.assert_frame_equal(forecast, forecaster.forecast())
    assert forecast.time.astype(str).tolist() == ["2025-05-15 00:00:00"] * 6 + ["2025-05-15 01:00:00"] * 6
    assert forecast.node.tolist() == speeds.columns.tolist() * 2
    assert read_json(folder / "metrics.json") == forecaster.metrics


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "+05:30"])
def test_times_survive_saving(speeds, road, quick, tmp_path, zone):
    series = speeds.tz_localize(zone) if zone else speeds.reset_index(drop=True)
    forecaster = traffic.train(series, road, **quick)
    forecaster.save(tmp_path)
    forecast = traffic.load(tmp_path).forecast(series.tz_convert("UTC") if zone else series)
    assert forecast.astype(str).equals(forecaster.forecast().astype(str))
    assert forecast.time[0] == (series.index[-1] + pd.Timedelta("1h") if zone else 240)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="b"), "such as 'b'"),
        (lambda table: table[-11:], "at least the last 12"),
        (lambda table: table[::2], "Resample it to 1h"),
        (lambda table: table.reset_index(drop=True), "Add --start"),
        (lambda table: table.tz_localize("UTC"), "Set timezone"),
        (lambda table: table[:-12].reindex(table.index), "no readings"),
    ],
)
def test_a_series_that_does_not_fit_the_model_is_refused(trained, speeds, spoil, message):
    with pytest.raises(InputError, match=message):
        trained[0].forecast(spoil(speeds))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": 40}, "no window for the validation part"),
        ({"split": "0.8,0.2"}, "three shares"),
        ({"split": (0.7, 0.2, 0.2)}, "add up to 1"),
        ({"window": 8}, "multiple of 6"),
        ({"colour": 1}, "colour"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(speeds, road, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        traffic.train(speeds, road, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_too_many_nodes_and_a_graph_without_links_are_refused(speeds):
    with pytest.raises(InputError, match="limit is 4,000"):
        traffic.train(np.zeros((2, 4001)), variant="V-SS")
    with pytest.raises(InputError, match=r"links no two nodes.*--variant v-ss"):
        traffic.train(speeds, np.eye(6))


def test_a_replacement_that_is_cut_off_keeps_the_old_model_and_resumes(trained, speeds, road, quick, tmp_path, watched):
    folder, settings = shutil.copytree(trained[1], tmp_path / "model"), quick | {"seed": 1}
    with pytest.raises(InputError, match="--force"):
        traffic.train(speeds, road, folder, **settings)
    watched.stop_at = 3
    with pytest.raises(KeyboardInterrupt):
        traffic.train(speeds, road, folder, force=True, **settings)
    assert_same_weights(traffic.load(folder), trained[0])

    watched.stop_at, watched.steps = None, []
    traffic.train(speeds, road, folder, force=True, **settings)
    assert watched.steps[0] == 3
    assert not list(folder.glob("checkpoint*"))
    assert_same_weights(traffic.load(folder), traffic.train(speeds, road, **settings))


def test_the_same_content_is_not_trained_again(trained, speeds, road, quick, tmp_path, watched):
    folder = shutil.copytree(trained[1], tmp_path / "model")
    speeds.to_csv(tmp_path / "s.csv", index=False)
    (folder / "metrics.json").unlink()
    traffic.train(tmp_path / "s.csv", road, folder, start="2025-05-05", step="60min", **quick)
    assert not watched.steps
    assert read_json(folder / "metrics.json") == trained[0].metrics


@pytest.fixture
def watched(monkeypatch):
    """Progress that notes each training step, and can stop at one."""

    def progress(task, done, total):
        progress.steps.append(done)
        if done == progress.stop_at:
            raise KeyboardInterrupt

    progress.steps, progress.stop_at = [], None
    monkeypatch.setattr("ace.traffic.training.progress_bars", contextmanager(lambda: (yield progress)))
    return progress


def test_other_peoples_files_and_runs_are_left_alone(speeds, road, quick, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="Another run"):
        traffic.train(speeds, road, tmp_path, **quick)
    (tmp_path / "metrics.json").write_text("mine")
    with pytest.raises(InputError, match="already has metrics"):
        traffic.train(speeds, road, tmp_path, **quick)
    assert (tmp_path / "metrics.json").read_text() == "mine"


def test_newer_damaged_and_pickled_models_are_refused(trained, tmp_path):
    for content, message in (({"format_version": 99}, "Upgrade"), (pd.Timestamp(0), "not an ACE"), ([], "not an ACE")):
        torch.save(content, tmp_path / "model.pt")
        with pytest.raises(InputError, match=message):
            traffic.load(tmp_path)
    (tmp_path / "model.pt").write_bytes((trained[1] / "model.pt").read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        traffic.load(tmp_path)


@pytest.mark.slow
def test_los_loop(real_data):
    """A fifth of the default training is enough, on windows that give the published figure for the last value."""
    files = (real_data / "los_loop" / name for name in ("los_speed.csv", "los_adj.csv"))
    scores = traffic.train(*files, horizon=3, start="2012-03-01", step="5min", epochs=3).metrics
    assert scores["baselines"]["last_value"]["rmse"] == pytest.approx(5.54, abs=0.005)
    assert scores["rmse"] < 4.9
    assert scores["mae"] < 2.8
