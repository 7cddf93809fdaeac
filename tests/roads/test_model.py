from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from ace.roads.distillation import distillation_loss
from ace.roads.habits import Habits
from ace.roads.model.graph import GraphEncoder, Neighbourhood, Neighbours
from ace.roads.model.heads import turns_from


def plain_attention(layer, nodes, links):
    """One road and one head at a time, over the whole network."""
    values, (centre, neighbour), rows = layer.values(nodes), layer.scores(nodes).chunk(2, dim=1), []
    for road in range(len(nodes)):
        ties = [[other == road, (road, other) in links, (other, road) in links] for other in range(len(nodes))]
        near = [other for other, tie in enumerate(ties) if any(tie)]
        ties = torch.tensor([[*ties[other], other != road] for other in near], dtype=torch.float32)
        weights = (functional.leaky_relu(centre[road] + neighbour[near], 0.2) + layer.ties(ties)).softmax(0)
        rows.append(torch.cat([weights[:, head] @ values[near].chunk(2, dim=1)[head] for head in range(2)]))
    return nodes + functional.elu(torch.stack(rows))


@torch.no_grad()
def test_attention_near_a_batch_equals_that_over_the_whole_network(network_of):
    torch.manual_seed(0)
    links = {(road, (road + step) % 30) for road in range(30) for step in (1, -1, 7)[: road % 4]}
    encoder, inputs = GraphEncoder(3, 8), torch.randn(30, 3)
    nodes = plain_attention(encoder.second, plain_attention(encoder.first, encoder.before(inputs), links), links)
    expected = torch.cat([functional.layer_norm(nodes + encoder.after(nodes), [8]), encoder.blank])

    units = np.array([4, -1, 17, 4])
    roads, _, rings = Neighbours(network_of(list(links), np.ones(30))).around(units, np.zeros(4, int))
    near = Neighbourhood(torch.from_numpy(roads), *rings)
    assert len(roads) < 30
    assert roads[near.own[[0, 2]]].tolist() == [4, 17]
    torch.testing.assert_close(encoder(inputs[roads], near), expected[units])


def test_the_shared_instruction_equals_gpt2_on_the_whole_prompt(random_model):
    backbone, tokens, positions = deepcopy(random_model.backbone), torch.randn(3, 5, 32), torch.arange(5).expand(3, -1)
    backbone.slopes.zero_()
    words = backbone.gpt2.wte(torch.tensor(backbone.instructions["search"])).expand(3, -1, -1)
    places = torch.cat([torch.arange(words.shape[1]).expand(3, -1), positions + 32], dim=1)
    whole = backbone.gpt2(inputs_embeds=torch.cat([words, tokens], dim=1), position_ids=places, use_cache=True)
    causal = torch.ones(3, 5, 5, dtype=bool).tril()
    torch.testing.assert_close(backbone("search", tokens, positions, causal), whole.last_hidden_state[:, -5:])
    assert not torch.allclose(backbone("recovery", tokens, positions, causal), whole.last_hidden_state[:, -5:])


@pytest.mark.parametrize("name", ["next_hop", "travel_time", "classification", "search", "recovery"])
def test_a_trips_answer_does_not_depend_on_the_others(tasks, town_data, name):
    part = town_data.parts["test"]
    trips = part.trips.keep(part.trips.ends | (np.arange(len(part.trips.roads)) % 3 == 0))
    trips = trips if name == "recovery" else part.trips
    together = tasks[name].predict(replace(part, trips=trips))
    for number in (trips.counts.argmin(), trips.counts.argmax()):
        alone = tasks[name].predict(replace(part, trips=trips.take(np.array([number]))))
        expected = together[together.trip_id == trips.ids[number]]
        for column in alone:
            wanted = expected[column].tolist()
            assert alone[column].tolist() == (
                pytest.approx(wanted, abs=2e-3) if alone[column].dtype == float else wanted
            )


def test_a_recovered_route_is_connected(tasks, town_data):
    part = town_data.parts["test"]
    table = tasks["recovery"].predict(replace(part, trips=part.trips.keep(part.trips.ends)))
    roads, same = table.road_id.astype(int).to_numpy(), (table.trip_id == table.trip_id.shift(-1)).to_numpy()
    assert table.recovered.mean() > 0.5
    assert (town_data.network.link_between(roads, np.roll(roads, -1))[same] >= 0).all()
    assert (table.time.diff().shift(-1).dt.total_seconds()[same] >= 0).all()


@pytest.mark.parametrize("own_left_out", [False, True])
def test_habits_are_plain_counts_of_journeys(trips_of, own_left_out):
    rng = np.random.default_rng(0)
    paths, classes = [rng.integers(12, size=size) for size in rng.integers(1, 7, 30)], np.arange(30) % 7 % 4
    with_copies = trips_of(*paths).take(np.tile(np.arange(30), 2))
    found = Habits(with_copies, np.tile(classes, 2), 13).evidence(trips_of(*paths), classes if own_left_out else None)
    for trip, label, kind in np.ndindex(found.shape):
        uses = [(set(path), {path[0]}, {path[-1]})[kind] for path in paths]
        others = [uses[other] for other in np.flatnonzero(classes == label) if other != trip or not own_left_out]
        counts = np.array([sum(road in used for used in others) for road in uses[trip]])
        expected = np.log(1 + counts / (classes == label).mean()).sum() / len(counts) ** 0.5
        assert found[trip, label, kind] == pytest.approx(expected, rel=1e-5)


def test_turns_are_measured_against_the_trips_course(tasks, town_data):
    network, trips = town_data.network, town_data.trips.take(town_data.trips.counts.argmax(keepdims=True))
    turns = tasks["next_hop"].batch(trips, np.array([7]), town_data.training.history).turns
    points = network.vertices @ [np.cos(np.radians(network.vertices[:, 1].mean())), 1j]
    lines = np.split(points, np.cumsum(network.vertex_counts))
    for link, features in zip(turns.link, turns.features, strict=True):
        line = lines[network.links[link, 1]]
        courses = [lines[trips.roads[7]][-1] - lines[trips.roads[earlier]][-1] for earlier in (5, 2, 0)]
        angles = np.angle((line[-1] - line[0]) / np.array(courses))
        assert features.view(3, 2).numpy() == pytest.approx(np.column_stack([np.cos(angles), np.sin(angles)]), abs=1e-4)


def test_the_distillation_loss_follows_its_definition(network_of):
    torch.manual_seed(0)
    network = network_of([(0, 1), (0, 2), (0, 3), (1, 2), (1, 3)], np.ones(4))
    turns = turns_from(network, np.arange(2), np.arange(2), np.empty((5, 0)))
    taught = torch.tensor([0.2, 0.2, 0.0, 1e-4, 3e-4])
    logits = torch.randn(2, 3).index_put((torch.tensor(1), torch.tensor(2)), torch.tensor(-torch.inf)).requires_grad_()
    losses = distillation_loss(logits, turns, taught, 2)
    for loss, row, odds in zip(losses, logits, taught.split([3, 2]), strict=True):
        q = (odds / odds.sum()).clamp(min=1e-9) ** (1 / 2)
        q, p = q / q.sum(), (row[: len(q)] / 2).softmax(0)
        torch.testing.assert_close(loss, (q * (q.log() - p.log())).sum())
    assert torch.autograd.grad(losses.sum(), logits)[0].isfinite().all()
