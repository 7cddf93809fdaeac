import numpy as np
import pandas as pd
import pytest

from ace import traffic
from ace.cli.main import main


@pytest.fixture(scope="session")
def speeds():
    """Ten days at six sensors along a road: a daily wave, and jams that move one sensor along each hour."""
    rng, times = np.random.default_rng(0), pd.date_range("2025-05-05", periods=240, freq="1h", name="time")
    jams = rng.normal(0, 4, 246)
    values = np.column_stack([jams[6 - sensor : 246 - sensor] for sensor in range(6)])
    values += 50 + 10 * np.sin(2 * np.pi * times.hour.to_numpy() / 24)[:, None]
    return pd.DataFrame(values.round(1), times, ["007", "12", "b", "c", "d", "=e"])


@pytest.fixture(scope="session")
def road(speeds):
    return pd.DataFrame({"from": speeds.columns[:-1], "to": speeds.columns[1:]})


@pytest.fixture(scope="session")
def quick():
    return {"horizon": 2, "epochs": 2, "steps_per_epoch": 2, "channels": 4, "head_width": 8, "precision": "fp32"}


@pytest.fixture(scope="session")
def trained(speeds, road, quick, tmp_path_factory):
    """A forecaster and its folder. Copy the folder before changing it."""
    folder = tmp_path_factory.mktemp("traffic") / "model"
    return traffic.train(speeds, road, folder, **quick), folder


@pytest.fixture
def command(capsys):
    """Run `ace traffic ...` in this process; gives its exit status and all that it printed."""

    def command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["traffic", *map(str, arguments)])
        return stopped.value.code, "".join(capsys.readouterr())

    return command
