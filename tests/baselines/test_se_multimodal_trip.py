import sys

import numpy as np
import pytest
import torch

from ace.baselines.diaries import Unavailable
from ace.baselines.methods import Baselines
from ace.baselines.sentences import write_sentences
from ace.baselines.truth import neighbour_accuracy

PEOPLE = [
    [[(0, 8, 0), (8, 9, 1), (12, 24, 0)], [(0, 24, 0)]],
    [[(0, 24, 0)]],
    [[(0, 6, 0), (6, 24, 1)]],
]
LABELS = ["home", "Retail"]
RUNS = ["Home:0.33+Retail:0.04+Unknown:0.12+Home:0.50", "Home:1.00", "Home:1.00", "Home:0.25+Retail:0.75"]


@pytest.fixture
def method():
    return pytest.importorskip("ace.baselines.se_multimodal_trip")


def texts(made):
    return list(map(write_sentences(made).text, made.days.of_chain))


def people_of(days):
    people = np.array([(days[0] + days[1]) / 2, days[2], days[3]])
    return people - people.mean(axis=0)


def test_both_formats_worked_by_hand(diaries):
    assert texts(diaries(PEOPLE, labels=LABELS, sentence_format="runs")) == RUNS
    words = texts(diaries(PEOPLE, labels=LABELS, sentence_format="slots"))[0].split()
    assert len(words) == 48
    assert words[15:19] == ["07:30_Home", "08:00_Retail", "08:30_Retail", "09:00_Unknown"]


def test_without_transformers_it_is_unavailable(diaries, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.delitem(sys.modules, "ace.baselines.se_multimodal_trip", raising=False)
    with pytest.raises(Unavailable, match=r"ace-mobility\[text\]"):
        Baselines(diaries(PEOPLE, labels=LABELS)).represent("se_multimodal_trip")


@pytest.mark.slow
def test_people_are_means_of_sentences_read_one_at_a_time(diaries, method):
    made = diaries(PEOPLE, labels=LABELS, sentence_format="runs", sentence_steps=3)
    sentences = write_sentences(made)
    model = method.sentence_encoder(made, sentences).model
    ids = [[2 + sentences.words.index(word) for word in text.replace("+", ":").split(":")] for text in RUNS]
    days = [model(torch.tensor([one])).last_hidden_state[0].mean(dim=0).detach().numpy() for one in ids]
    assert method.person_vectors(made) == pytest.approx(people_of(days), abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["slots", "runs"])
def test_the_small_bert_learns_and_repeats(workers_and_shoppers, method, form):
    made = workers_and_shoppers(sentence_format=form, sentence_steps=100)
    sentences = write_sentences(made)
    words = sentences.tokens[made.days.of_chain]
    counts = np.unique(words[words >= 0], return_counts=True)[1]
    shares = counts / counts.sum()
    from_frequency_alone = -shares @ np.log(shares)
    assert method.sentence_encoder(made, sentences).history[-1]["val_loss"] < 0.75 * from_frequency_alone
    vectors = method.person_vectors(made)
    assert neighbour_accuracy(np.arange(40) // 20, vectors, 0) == 1
    assert (vectors == method.person_vectors(made)).all()


@pytest.mark.slow
def test_frozen_bert_agrees_with_the_feature_pipeline(diaries, method):
    from transformers import pipeline

    made = diaries(PEOPLE, labels=LABELS, sentence_format="runs", sentence_encoder="pretrained")
    try:
        vectors = method.person_vectors(made)
    except Unavailable:
        pytest.skip("the model hub cannot be reached")
    features = pipeline("feature-extraction", made.settings.sentence_model, device="cpu")
    assert vectors.shape == (3, 768)
    assert vectors == pytest.approx(people_of([np.mean(features(text)[0], axis=0) for text in RUNS]), abs=1e-4)


@pytest.mark.slow
def test_a_model_that_cannot_be_loaded_gives_a_reason_without_its_path(diaries, method, tmp_path):
    with pytest.raises(Unavailable, match="cannot be loaded") as reason:
        method.person_vectors(
            diaries(PEOPLE, labels=LABELS, sentence_encoder="pretrained", sentence_model=str(tmp_path))
        )
    assert tmp_path.name not in str(reason.value)
