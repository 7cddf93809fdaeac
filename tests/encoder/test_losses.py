"""Each loss against a slow loop."""

import math

import pytest
import torch

from ace.encoder.losses.mam import ContrastiveMAMLoss
from ace.encoder.losses.supcon import SupConLoss
from ace.encoder.losses.time_use import TimeUseLoss


def cosine(a, b):
    return float(a @ b / a.norm() / b.norm())


def random_rows(rows, columns, seed):
    return torch.randn(rows, columns, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def test_supcon():
    vectors, labels = random_rows(8, 5, 0), [0, 0, 1, 1, 1, 2, 3, 3]
    anchors = []
    for i in range(8):
        weights = {j: math.exp(cosine(vectors[i], vectors[j]) / 0.07) for j in range(8) if j != i}
        terms = [-math.log(weight / sum(weights.values())) for j, weight in weights.items() if labels[j] == labels[i]]
        if terms:
            anchors.append(sum(terms) / len(terms))
    assert SupConLoss()(vectors, torch.tensor(labels)).item() == pytest.approx(sum(anchors) / len(anchors))


def test_mam_leaves_out_the_same_place_and_padding():
    place, real = torch.tensor([0, 1, 1, 2, 3, 0, 4]), 5
    predicted, target = random_rows(7, 4, 1), random_rows(5, 4, 2)[place]
    terms = []
    for i in range(real):
        choices = [j for j in range(real) if j == i or place[j] != place[i]]
        weights = {j: math.exp(cosine(predicted[i], target[j]) / 0.07) for j in choices}
        terms.append(-math.log(weights[i] / sum(weights.values())))
    loss = ContrastiveMAMLoss()(predicted, target, place[:, None] == place, torch.arange(7) < real)
    assert loss.item() == pytest.approx(sum(terms) / real)


def test_mam_with_nothing_masked_is_zero():
    nothing, no = torch.empty(0, 4), torch.empty(0, dtype=torch.bool)
    assert ContrastiveMAMLoss()(nothing, nothing, no.view(0, 0), no).item() == 0


def test_time_use():
    vectors, profiles = random_rows(6, 5, 3), random_rows(6, 5, 4)
    errors = [1 - cosine(vector, profile) for vector, profile in zip(vectors, profiles, strict=True)]
    assert TimeUseLoss()(vectors, profiles).item() == pytest.approx(sum(errors) / len(errors))
