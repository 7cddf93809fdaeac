import json
import shutil

import pytest

from ace.cli.main import main


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capsys):
    """Run `ace ...` in this process; gives its exit status, output and errors."""

    def command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def quick(tmp_path):
    """A configuration file that trains in a moment."""
    model = {"d_input": 16, "nhead": 2, "num_encoder_layers": 1, "dim_feedforward": 16}
    settings = {"model": model, "batch_size": 32, "num_epochs": 3, "steps_per_epoch": 3, "resamples": 1}
    (tmp_path / "quick.json").write_text(json.dumps(settings | {"plot_losses": False}))
    return tmp_path / "quick.json"


@pytest.fixture
def finished(small_run, tmp_path):
    """The small run, moved to another folder."""
    return shutil.copytree(small_run.path, tmp_path / "moved")
