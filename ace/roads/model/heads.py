"""The heads, which turn a placeholder's last hidden state into an answer."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ace.roads.city import City
from ace.roads.model.graph import mlp, take
from ace.roads.model.tokenizer import road_shapes
from ace.roads.network import Network

KEY_WIDTH = 32
RECENT_ROADS = 6
DETOUR_FEATURES, COURSE_FEATURES = 8, 6
FIRST_HABIT_WEIGHTS = (0.1, 0.7, 0.7)  # for a trip's roads, its first and its last
SEARCH_WIDTH = 128
KEY_GAIN = 10  # a road's key is seldom in a batch, so it needs larger steps than the rest
KEY_PENALTY = 0.1


class Keys(nn.Module):
    """A head's own vector for each road or link, which it can still learn once the tokenizer is frozen."""

    def __init__(self, count: int, width: int, spread: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(spread / KEY_GAIN * torch.randn(count, width))

    def forward(self, index: Tensor) -> Tensor:
        return KEY_GAIN * take(self.weight, index)

    def penalty(self) -> Tensor | float:
        """A Gaussian prior, in nats, without which a turn that was taken once is taken for certain."""
        return KEY_PENALTY * KEY_GAIN**2 * self.weight.square().sum() if self.training else 0


class Reader(nn.Module):
    """A linear map beside an MLP."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.direct, self.deep = nn.Linear(inputs, outputs), mlp(inputs, min(inputs, 256), outputs)

    def forward(self, hidden: Tensor) -> Tensor:
        return (self.direct(hidden) + self.deep(hidden)).float()


class Turns(NamedTuple):
    """Choices among the links out of a road, end to end."""

    shape: list[int]  # of the logits
    question: Tensor  # (turns,) whose placeholder decides
    choice: Tensor  # (turns,) the row of logits that it belongs to
    rank: Tensor  # (turns,) its column there
    link: Tensor  # (turns,)
    features: Tensor  # (turns, features) what the task adds


def turns_from(network: Network, roads: np.ndarray, questions: np.ndarray, features: np.ndarray) -> Turns:
    choice, rank, link = network.turns(roads)
    shape = [len(roads), int(rank.max(initial=0)) + 1]
    return Turns(shape, *map(torch.from_numpy, (questions[choice], choice, rank, link, features)))


class TurnHead(nn.Module):
    """Scores the roads that can come next. Its size follows the links, and its work the turns on offer."""

    described: Tensor

    def __init__(self, network: Network, width: int, counts: np.ndarray, features: int) -> None:
        """`counts` is how often training trips take each link, which is where the head starts from."""
        super().__init__()
        before, after = road_shapes(network)[network.links.T]
        straight = (before[:, :2] * after[:, :2]).sum(axis=1)
        left = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
        share = (counts + 1) / np.bincount(network.links[:, 0], counts + 1)[network.links[:, 0]]
        described = np.column_stack([after, straight, left, network.weights, np.log(share)])
        self.register_buffer("described", torch.tensor(described, dtype=torch.float32), persistent=False)
        self.keys = Keys(len(network.links), KEY_WIDTH, 0)
        self.question = Reader(width, 2 * KEY_WIDTH)
        self.turn = mlp(described.shape[1] + features, KEY_WIDTH, KEY_WIDTH)
        self.score = mlp(KEY_WIDTH, KEY_WIDTH, 1)

    def forward(self, hidden: Tensor, turns: Turns) -> Tensor:
        """(choices, most turns) logits, minus infinity where a road has fewer turns."""
        query, context = take(self.question(hidden), turns.question).chunk(2, dim=1)
        described = self.described[turns.link]
        turn = self.turn(torch.cat([described, turns.features], dim=1))
        liking = (query * (self.keys(turns.link) + turn)).sum(1) / KEY_WIDTH**0.5
        logits = described[:, -1] + liking + self.score(context + turn)[:, 0]
        return logits.new_full(turns.shape, -torch.inf).index_put((turns.choice, turns.rank), logits)


class RoadHead(nn.Module):
    """A number about a road: a part common to all roads, and one of the road's own that starts at zero."""

    def __init__(self, roads: int, width: int) -> None:
        super().__init__()
        self.keys = nn.Embedding(roads, KEY_WIDTH // 4)
        nn.init.zeros_(self.keys.weight)
        self.question = Reader(width, 1 + KEY_WIDTH // 4)

    def forward(self, hidden: Tensor, roads: Tensor) -> Tensor:
        answer = self.question(hidden)
        return answer[:, 0] + (answer[:, 1:] * self.keys(roads)).sum(1)


class StateHead(nn.Module):
    """The change from a simple answer: a step of its own, and a share of the way back to the road's mean."""

    def __init__(self, roads: int, width: int) -> None:
        super().__init__()
        self.step, self.share = RoadHead(roads, width), nn.Linear(width, 1)

    def forward(self, hidden: Tensor, roads: Tensor, to_mean: Tensor) -> Tensor:
        return self.step(hidden, roads) + self.share(hidden)[:, 0].float().sigmoid() * to_mean


class TripHead(nn.Module):
    """A vector for a whole trip, from its placeholder, its units' hidden states and its roads' own keys."""

    def __init__(self, roads: int, width: int, outputs: int) -> None:
        super().__init__()
        self.keys = Keys(roads, width, 1)
        self.read = Reader(3 * width, outputs)

    def forward(self, answers: Tensor, units: Tensor, roads: Tensor, trip_of: Tensor, trips: int) -> Tensor:
        """All but the result are by unit; `answers` is the placeholder of each one's piece."""
        parts = torch.cat([answers, units, self.keys(roads)], dim=1)
        counts = torch.bincount(trip_of, minlength=trips)[:, None]
        means = parts.new_zeros(trips, parts.shape[1]).index_add(0, trip_of, parts) / counts
        return self.read(means)


class RouteKeys(nn.Module):
    """A vector for the roads that led up to a question, which lets a head remember routes that few trips take."""

    def __init__(self, roads: int, width: int) -> None:
        super().__init__()
        self.keys = Keys(roads, KEY_WIDTH, 0.5)
        self.mix = nn.Linear((RECENT_ROADS + 1) * KEY_WIDTH, width)

    def forward(self, roads: Tensor) -> Tensor:
        """From (questions, RECENT_ROADS + 1): the latest roads, and the first."""
        return self.mix(self.keys(roads).flatten(1))


class Heads(nn.Module):
    def __init__(self, city: City, width: int) -> None:
        super().__init__()
        network, roads = city.network, len(city.network)
        # The first three serve masked reconstruction alone.
        self.masked_road = mlp(width, width, city.settings.road_width)
        self.following_road = nn.Linear(width, city.settings.road_width)
        self.time_and_state = mlp(width, width, 2)
        self.state, self.travel_time = StateHead(roads, width), RoadHead(roads, width)
        self.route = RouteKeys(roads, width)
        self.next_hop = TurnHead(network, width, city.turn_counts(), COURSE_FEATURES)
        self.recovery = TurnHead(network, width, city.turn_counts(), DETOUR_FEATURES)
        self.classification = TripHead(roads, width, max(len(city.classes), 1))
        self.habit_weights = nn.Parameter(torch.tensor(FIRST_HABIT_WEIGHTS))
        self.search = TripHead(roads, width, SEARCH_WIDTH)
