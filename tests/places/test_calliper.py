import sys
from types import ModuleType

import numpy as np
import pytest
import torch
from pyproj import Transformer

from ace.core.errors import InputError
from ace.places.settings import PlaceSettings
from ace.places.sources import load_location_encoder

PREFIX = "model.loc_enc.nnet."
SCALES, HIDDEN, SIZE = 5, 12, 7
LONDON = np.array([[530_000, 180_000], [530_007, 180_431], [512_345, 198_765]])


class EasyDict(dict):
    """Pickles as the real one does: every value is both an item and an attribute."""

    __module__ = "easydict"

    def __init__(self, **values):
        super().__init__(values)
        vars(self).update(values)


def random_weights():
    layers = {"feats.0": 4 * SCALES} | {f"feats.{block}.w{n}": HIDDEN for block in range(2, 6) for n in (1, 2)}
    shapes = {f"{name}.weight": (HIDDEN, inputs) for name, inputs in layers.items()}
    shapes |= {f"{name}.bias": (HIDDEN,) for name in layers} | {"class_emb.weight": (SIZE, HIDDEN)}
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}


def by_the_formula(weights, point):
    def layer(name, values):
        return np.maximum(weights[f"{name}.weight"] @ values + weights[f"{name}.bias"], 0)

    features = np.zeros(4 * SCALES)
    for axis, k, j in np.ndindex(2, SCALES, 2):
        scale = 50 * (8000 / 50) ** (k / (SCALES - 1))
        features[axis * 2 * SCALES + 2 * k + j] = (np.sin, np.cos)[j](point[axis] / scale)
    hidden = layer("feats.0", features)
    for block in range(2, 6):
        hidden = hidden + layer(f"feats.{block}.w2", layer(f"feats.{block}.w1", hidden))
    return weights["class_emb.weight"] @ hidden


@pytest.fixture
def lightning_checkpoint(tmp_path):
    """Writes a checkpoint as the authors' training does. easydict is gone again by the time that it is read."""

    def write(weights=None, extra=None, **changes):
        state = {PREFIX + name: torch.tensor(value) for name, value in (weights or random_weights()).items()}
        encoder = {"pe_type": "grid", "nn_type": "fcnet", "min_lambda": 50, "max_lambda": 8000} | changes
        config = EasyDict(model=EasyDict(location_encoder=EasyDict(**encoder)), lightning=EasyDict(devices=[0]))
        checkpoint = {
            "state_dict": state | {"model.text_enc.weight": torch.ones(3)},
            "hyper_parameters": {"config": config},
            "callbacks": {"ModelCheckpoint": {"best_model_score": torch.tensor(3.2), "best": extra}},
        }
        module = ModuleType("easydict")
        module.EasyDict = EasyDict
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "easydict", module)
            torch.save(checkpoint, tmp_path / "last.ckpt")
        return tmp_path / "last.ckpt"

    return write


def load(path, crs="EPSG:27700"):
    return load_location_encoder(PlaceSettings(pretrained_loc_encoder_ckpt_path=str(path)), False, projected_crs=crs)


def test_a_lightning_checkpoint_gives_the_published_formula(lightning_checkpoint, make_chains):
    points = LONDON[[0, 1, 2, 0]]
    longitude, latitude = Transformer.from_crs(27700, 4326, always_xy=True).transform(*points.T)
    found = load(lightning_checkpoint()).vectors(make_chains([*longitude, -74], [*latitude, 40.7]))
    expected = [by_the_formula(random_weights(), point) for point in points]
    np.testing.assert_allclose(found.table[found.index[:4]], expected, atol=1e-4)
    assert found.table.shape == (3, SIZE)
    assert found.index[4] == -1


def test_a_checkpoints_pickle_is_never_run(lightning_checkpoint, tmp_path):
    marker = tmp_path / "marker"

    class WritesMarker:
        def __reduce__(self):
            return open, (str(marker), "w")

    with pytest.raises(InputError, match="could run code"):
        load(lightning_checkpoint(extra=WritesMarker()))
    assert not marker.exists()


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"pe_type": "spherec"}, "pe_type is 'spherec'"),
        ({"min_lambda": 0}, "its scales"),
        ({"weights": {"other": np.ones(2)}}, "does not hold a CaLLiPer"),
        ({"weights": random_weights() | {"feats.3.w1.bias": np.ones(2)}}, "does not hold a CaLLiPer"),
        ({"weights": random_weights() | {"feats.0.bias": np.full(HIDDEN, np.nan)}}, "not finite"),
    ],
)
def test_other_models_are_refused(lightning_checkpoint, changes, message):
    with pytest.raises(InputError, match=message):
        load(lightning_checkpoint(**changes))


@pytest.mark.parametrize("crs", [None, "EPSG:4326", "London"])
def test_the_authors_checkpoint_needs_its_crs(lightning_checkpoint, crs):
    with pytest.raises(InputError, match="projected_crs"):
        load(lightning_checkpoint(), crs)


def test_missing_and_cut_files_are_refused(lightning_checkpoint, tmp_path):
    (tmp_path / "cut.ckpt").write_bytes(lightning_checkpoint().read_bytes()[:5000])
    with pytest.raises(InputError, match="cut short"):
        load(tmp_path / "cut.ckpt")
    with pytest.raises(InputError, match="not a file"):
        load(tmp_path / "missing.ckpt")


def test_identity_follows_weights_scales_and_crs(lightning_checkpoint):
    first = load(lightning_checkpoint()).identity()
    assert first == load(lightning_checkpoint(extra="a later note")).identity()
    assert first != load(lightning_checkpoint(), "EPSG:32630").identity()
    assert first != load(lightning_checkpoint(min_lambda=60)).identity()
    assert first != load(lightning_checkpoint(random_weights() | {"feats.0.bias": np.ones(HIDDEN)})).identity()
