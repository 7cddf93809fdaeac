import pytest

from ace.core.errors import InputError
from ace.core.model_folder import ModelKind

KIND = ModelKind("road model", "ace roads train", 1)


def train(folder, fingerprint, force=False, cut_off=False):
    with KIND.training(folder, fingerprint, (), force) as run:
        if not run.finished:
            for stage in ("teacher", "stage-1"):
                run.checkpoint(stage).touch()
            if cut_off:
                raise KeyboardInterrupt
            KIND.save(run.folder, fingerprint, {})
    return run.finished


def test_every_stage_is_kept_until_a_new_model_is_saved(tmp_path):
    (tmp_path / "checkpoint-mine.pt").touch()
    assert not train(tmp_path, "aaaa")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, "bbbb", force=True, cut_off=True)
    assert train(tmp_path, "aaaa")
    assert len(list(tmp_path.glob("checkpoint-bbbb-*"))) == 2
    train(tmp_path, "cccc", force=True)
    assert {path.name for path in tmp_path.glob("*.pt")} == {"model.pt", "checkpoint-mine.pt"}


def test_a_model_of_another_kind_is_named(tmp_path):
    ModelKind("forecaster", "ace traffic train", 7).save(tmp_path, "aaaa", {})
    with pytest.raises(InputError, match="from `ace traffic train`, not a road model"):
        train(tmp_path, "aaaa")
