import math
from itertools import product

import numpy as np
import pytest
import torch
from scipy.sparse import csgraph
from torch.nn import functional

from ace.traffic.model import STSGNN, LowPass, Pyramid, fill_gaps
from ace.traffic.routine import CALENDAR_FEATURES
from ace.traffic.settings import TrafficSettings
from ace.traffic.spectral import SpectralFilter, laplacian
from ace.traffic.windows import Batch

NODES, STEPS, P, Q = 7, 6, 4, 3
PATH = np.eye(STEPS, k=1) + np.eye(STEPS, k=-1)


@pytest.fixture
def weights():
    """The last node has no neighbour."""
    torch.manual_seed(0)
    upper = torch.rand(NODES, NODES).triu(1) * (torch.rand(NODES, NODES) < 0.7)
    upper[:, -1] = 0
    return upper + upper.T


def term(weights, k, order):
    matrix, power = torch.tensor(csgraph.laplacian(np.asarray(weights), normed=True)).float(), torch.matrix_power
    return math.comb(order, k) / 2**order * power(2 * torch.eye(len(matrix)) - matrix, order - k) @ power(matrix, k)


def test_the_filter_and_its_gradients_equal_the_direct_polynomial(weights):
    signal = torch.randn(STEPS, NODES, 2, 3, requires_grad=True)
    theta = torch.rand(Q + 1, P + 1, 2, 1, requires_grad=True)
    direct = sum(
        theta[q, p] * torch.einsum("mn,tnbc,st->smbc", term(weights, p, P), signal, term(PATH, q, Q))
        for p, q in product(range(P + 1), range(Q + 1))
    )
    ours, direction = SpectralFilter(weights, STEPS, P, Q)(signal, theta), torch.randn_like(direct)
    torch.testing.assert_close(ours, direct)
    torch.testing.assert_close(*(torch.autograd.grad(y, (signal, theta), direction) for y in (ours, direct)))


def test_all_ones_is_the_identity(weights):
    signal = torch.randn(STEPS, NODES, 2, 3)
    torch.testing.assert_close(SpectralFilter(weights, STEPS, 11, 6)(signal, torch.ones(7, 12, 1, 1)), signal)


def test_v_olp_is_the_published_low_pass_and_keeps_a_lone_node(weights):
    signal = torch.randn(STEPS, NODES, 1, 1)
    theta = LowPass(TrafficSettings(spatial_order=P, temporal_order=Q))(torch.zeros(1, STEPS, 1), None)[0]
    filtered = SpectralFilter(weights, STEPS, P, Q)(signal, theta[..., None]).squeeze()
    in_time = term(PATH, 0, Q) @ signal.squeeze()
    torch.testing.assert_close(filtered, in_time @ term(weights, 0, P))
    torch.testing.assert_close(filtered[:, -1], in_time[:, -1])


def test_the_laplacian_equals_scipys(weights):
    np.testing.assert_allclose(laplacian(weights), csgraph.laplacian(weights.numpy(), normed=True), atol=1e-6)


@pytest.mark.parametrize("variant", ["full", "v-olp"])
@pytest.mark.parametrize("links", [0, 1])
def test_lone_nodes_and_gaps_give_no_nan(weights, variant, links):
    model = STSGNN(weights * links, TrafficSettings(horizon=2, variant=variant))
    past = torch.randn(12, NODES, 3)
    past[:, 0] = past[-1, 1] = torch.nan
    forecast = model(Batch(past, torch.randn(14, NODES, 3), torch.rand(3, 12, CALENDAR_FEATURES), torch.empty(0)))
    forecast.sum().backward()
    assert forecast.shape == (2, NODES, 3)
    assert forecast.isfinite().all()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_the_pyramid_equals_strided_convolutions():
    torch.manual_seed(0)
    pyramid, signal = Pyramid(4, 12), torch.randn(12, 5, 1, 4)
    by_node, scales = signal[:, :, 0].permute(1, 2, 0), []
    for size, *layers in zip((1, 3, 6), pyramid.gates, pyramid.contents, strict=True):
        gate, content = (
            functional.conv1d(by_node, layer.weight.view(4, size, 4).mT, layer.bias, size) for layer in layers
        )
        scales.append(functional.interpolate(gate.sigmoid() * content.tanh(), 12, mode="linear"))
    direct = torch.cat([mix.weight for mix in pyramid.mixes], dim=1) @ torch.cat(scales, dim=1)
    torch.testing.assert_close(pyramid(signal)[:, :, 0], direct.permute(2, 0, 1))

    short = Pyramid(4, 6)
    short.load_state_dict(pyramid.state_dict())
    torch.testing.assert_close(short(signal[-6:])[-1], pyramid(signal)[-1])


def test_a_gap_is_filled_from_the_past_alone():
    past, usual = torch.tensor([torch.nan, 5, torch.nan, 9]), torch.tensor([1.0, 2, 3, 4])
    assert fill_gaps(past, usual).tolist() == [1, 5, 6, 9]
