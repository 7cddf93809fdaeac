import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ace.core.errors import InputError
from ace.places.labels import MAX_LABELS
from ace.places.settings import PlaceSettings
from ace.places.sources import choose_source, load_location_encoder

RASTER, CHECKPOINT, POIS = {"aether_tif_path": "r"}, {"pretrained_loc_encoder_ckpt_path": "c"}, {"poi_path": "p"}


@pytest.mark.parametrize(
    "given, has_labels, expected",
    [
        (RASTER | CHECKPOINT | POIS, True, "aether"),
        (CHECKPOINT, False, "calliper"),
        (POIS, True, "labels"),
        (POIS, False, "pois"),
        ({"aether_tif_path": ""}, False, "none"),
        (RASTER | POIS | {"loc_embedding_type": "pois"}, True, "pois"),
        (RASTER | {"loc_embedding_type": "none"}, True, "none"),
    ],
)
def test_the_named_source_wins_and_else_the_first_given(given, has_labels, expected):
    assert choose_source(PlaceSettings(**given), has_labels) == expected


@pytest.mark.parametrize("kind", ["aether", "calliper", "labels", "pois"])
def test_a_named_source_needs_its_input(kind):
    with pytest.raises(InputError, match=f"loc_embedding_type is '{kind}', which needs"):
        choose_source(PlaceSettings(loc_embedding_type=kind), False)


def test_a_dataframe_of_pois_replaces_the_path(make_chains):
    pois = pd.DataFrame({"lon": [3.0], "lat": [45.0], "category": ["bar"]})
    for settings in (PlaceSettings(), PlaceSettings(**POIS)):
        assert load_location_encoder(settings, False, pois=pois).vectors(make_chains([3], [45])).names == ("bar",)


def test_no_source_leaves_every_place_unknown(make_chains):
    found = load_location_encoder(PlaceSettings(), False).vectors(make_chains([3, 4], [45, 45]))
    assert (found.table.shape, found.index.tolist()) == ((0, 0), [-1, -1])


@pytest.fixture
def label_vectors(make_chains):
    def vectors(labels, names=None):
        chains = make_chains(np.ones(len(labels)), np.ones(len(labels)), labels)
        return load_location_encoder(PlaceSettings(), True, names=names).vectors(chains)

    return vectors


def test_labels_are_unit_vectors_and_blanks_are_unknown(label_vectors):
    found = label_vectors(["work", None, "home", "work"])
    assert (found.names, found.index.tolist()) == (("home", "work"), [1, -1, 0, 1])
    assert found.table.tolist() == [[1, 0], [0, 1]]
    with pytest.raises(InputError, match="all 2 are without a usable label"):
        label_vectors([None, None])


def test_a_saved_models_labels_keep_their_columns(label_vectors):
    found = label_vectors(["work", "gym", None], names=["home", "shop", "work"])
    assert (found.size, found.index.tolist()) == (3, [2, -1, -1])
    with pytest.raises(InputError, match="'home'"):
        label_vectors(["maison"], names=["home"])


def test_thousands_of_labels_are_cut_to_the_commonest_or_refused(label_vectors):
    rare = [f"venue {number}" for number in range(3000)]
    found = label_vectors(["work"] * 4000 + rare)
    assert found.table.shape == (MAX_LABELS, MAX_LABELS)
    assert found.names[found.index[0]] == "work"
    assert (found.index >= 0).sum() == 4000 + MAX_LABELS - 1
    with pytest.raises(InputError, match="3,000 distinct values"):
        label_vectors(rare)


@pytest.mark.slow
def test_only_calliper_imports_torch():
    code = "import sys, ace.places.sources, ace.places.raster, ace.places.poi_mix; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
