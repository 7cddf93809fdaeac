import sys

import numpy as np
import pandas as pd
import pytest
import rasterio
import torch
from pyproj import Transformer
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from typer import Typer
from typer.testing import CliRunner

from ace.cli import places
from ace.core.errors import InputError
from ace.places import calliper_training
from ace.places.calliper_checkpoint import load_checkpoint
from ace.places.calliper_training import category_vectors, symmetric_info_nce, train_encoder
from ace.places.pois import Pois, read_pois
from ace.places.raster import read_pixels
from ace.places.settings import CalliperTraining, PlaceSettings

CATEGORIES = ["bar", "park", "school"]


def degrees(points):
    return Transformer.from_crs(32631, 4326, always_xy=True).transform(*(np.add(points, [500_000, 5_000_000])).T)


def striped_town(count, seed=0):
    """Each category has a stripe 300 m wide."""
    points = np.random.default_rng(seed).uniform(0, 900, (count, 2))
    longitude, latitude = degrees(points)
    category = np.array(CATEGORIES)[(points[:, 0] // 300).astype(int)]
    return pd.DataFrame({"longitude": longitude, "latitude": latitude, "category": category})


@pytest.fixture
def train(tmp_path):
    app = Typer()
    app.add_typer(places.app, name="places")

    def command(out, *options, pois=600):
        striped_town(pois).to_csv(tmp_path / "pois.csv", index=False)
        arguments = [str(tmp_path / "pois.csv"), "--out", str(tmp_path / out), "--device", "cpu", *options]
        return CliRunner().invoke(app, ["places", "train", *arguments], catch_exceptions=False)

    return command


@pytest.fixture
def unrelated_categories(monkeypatch):
    monkeypatch.setattr(calliper_training, "category_vectors", lambda names, model: torch.eye(len(names)))


@pytest.fixture
def text_model(tmp_path):
    """A folder with a tiny untrained BERT."""
    transformers = pytest.importorskip("transformers")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *CATEGORIES]
    transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(tmp_path / "bert")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(tmp_path / "bert")
    return str(tmp_path / "bert")


def test_the_loss_equals_a_loop():
    scores, category = np.random.default_rng(0).normal(size=(5, 3)), [0, 2, 2, 1, 0]
    terms = []
    for poi, own in enumerate(category):
        terms.append(logsumexp([scores[poi, other] for other in category]) - scores[poi, own])
        terms.append(logsumexp(scores[:, own]) - scores[poi, own])
    assert symmetric_info_nce(torch.tensor(scores), torch.tensor(category)).item() == pytest.approx(np.mean(terms))


def test_a_trained_checkpoint_tells_the_stripes_apart(train, unrelated_categories, tmp_path, make_chains):
    assert "Next: ace run" in train("town.ckpt", "--epochs", "8").output
    new = striped_town(300, seed=1)
    found = load_checkpoint(tmp_path / "town.ckpt").vectors(make_chains([*new.longitude, 3.1], [*new.latitude, 45.2]))
    assert found.index[-1] == -1
    vectors = found.table[found.index[:-1]]
    # One example of each stripe is enough only if training has drawn its places together.
    examples = new.drop_duplicates("category").index
    nearest = (vectors @ (vectors[examples].T / np.linalg.norm(vectors[examples], axis=1))).argmax(axis=1)
    assert (new.category[examples].to_numpy()[nearest] == new.category).mean() > 0.9


def test_checkpoint_and_geotiff_agree(train, unrelated_categories, tmp_path, make_chains):
    for out in ("town.ckpt", "town.tif"):
        train(out, "--epochs", "1", "--pixel-size", "100")
    centres = np.array([[50, 50], [850, 350], [-950, 1950], [2050, 50]])
    from_checkpoint = load_checkpoint(tmp_path / "town.ckpt").vectors(make_chains(*degrees(centres)))
    from_raster = read_pixels(tmp_path / "town.tif", *degrees(centres))
    with rasterio.open(tmp_path / "town.tif") as raster:
        sampled = list(raster.sample(np.add(centres[:3], [500_000, 5_000_000])))
    for found in (from_checkpoint, from_raster):
        np.testing.assert_allclose(found.table[found.index[:3]], sampled, atol=1e-5)
        assert found.index[3] == -1


@pytest.mark.parametrize(
    "arguments, pois, message",
    [
        (["town.csv"], 600, "ends in .ckpt"),
        (["town.ckpt"], 99, "at least 100 POIs"),
        (["pois.csv/town.ckpt"], 600, "Cannot write"),
        (["town.ckpt", "--min-lambda", "20000"], 600, "the finer one first"),
        (["town.tif", "--pixel-size", "5000"], 600, "--pixel-size"),
        (["town.ckpt", "--device", "gpu"], 600, "device is .gpu."),
    ],
)
def test_bad_options_stop_before_training(train, monkeypatch, arguments, pois, message):
    monkeypatch.delattr(calliper_training, "category_vectors")
    with pytest.raises(InputError, match=message):
        train(*arguments, pois=pois)


def test_a_file_is_replaced_only_by_force(train, unrelated_categories, tmp_path):
    (tmp_path / "town.ckpt").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        train("town.ckpt")
    assert (tmp_path / "town.ckpt").read_text() == "mine"
    train("town.ckpt", "--force", "--epochs", "1")
    assert load_checkpoint(tmp_path / "town.ckpt").crs == "EPSG:32631"


def test_a_missing_extra_is_named(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"ace-mobility\[text\]"):
        train("town.ckpt")


@pytest.mark.slow
def test_a_text_model_comes_from_a_folder_or_is_named_as_missing(train, text_model, tmp_path):
    train("town.ckpt", "--text-model", text_model, "--epochs", "1")
    assert load_checkpoint(tmp_path / "town.ckpt").identity()["size"] == 128
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="--text-model"):
        train("other.ckpt", "--text-model", str(tmp_path / "empty"))


@pytest.mark.slow
def test_a_categorys_vector_does_not_depend_on_padding(text_model):
    together = category_vectors(["bar", "park school_park"], text_model)
    torch.testing.assert_close(together[:1], category_vectors(["bar"], text_model))
    assert not torch.allclose(together[0], together[1])


@pytest.mark.slow
def test_vectors_predict_the_category_of_unseen_new_york_pois(real_data):
    pois = read_pois(real_data / "nyc" / "pois.csv", PlaceSettings())
    unseen, seen = np.split(np.random.default_rng(0).permutation(len(pois)), [len(pois) // 5])
    part = Pois(pois.longitude[seen], pois.latitude[seen], pois.category[seen], pois.names)
    vectors = train_encoder(part, torch.eye(len(pois.names)), CalliperTraining()).encoder.encode(pois.points)
    probe = LogisticRegression(max_iter=1000).fit(vectors[seen] / vectors.std(), pois.category[seen])
    commonest = (pois.category[unseen] == np.bincount(part.category).argmax()).mean()
    assert probe.score(vectors[unseen] / vectors.std(), pois.category[unseen]) > commonest + 0.03
