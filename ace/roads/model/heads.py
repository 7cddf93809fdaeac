"""The heads, which turn a placeholder's last hidden state into an answer."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ace.roads.model.graph import mlp, take
from ace.roads.model.tokenizer import road_shapes
from ace.roads.network import Network

KEY_WIDTH = 32
KEY_GAIN = 10  # a road's key is seldom in a batch, so it needs larger steps than the rest


class Reader(nn.Module):
    """A linear map beside an MLP."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.direct, self.deep = nn.Linear(inputs, outputs), mlp(inputs, min(inputs, 256), outputs)

    def forward(self, hidden: Tensor) -> Tensor:
        return (self.direct(hidden) + self.deep(hidden)).float()


class Turns(NamedTuple):
    """Choices among the links out of a road, end to end."""

    question: Tensor  # (turns,) whose placeholder decides
    choice: Tensor  # (turns,) the row of logits that it belongs to
    rank: Tensor  # (turns,) its column there
    link: Tensor  # (turns,)
    features: Tensor  # (turns, features) what the task adds
    shape: list[int]  # of the logits


def turns_from(network: Network, roads: np.ndarray, questions: np.ndarray, features: np.ndarray | None = None) -> Turns:
    choice, rank, link = network.turns(roads)
    features = np.empty((len(link), 0), np.float32) if features is None else features
    arrays = map(torch.from_numpy, (questions[choice], choice, rank, link, features))
    return Turns(*arrays, [len(roads), int(rank.max(initial=0)) + 1])  # type: ignore[call-arg]


class TurnHead(nn.Module):
    """Scores the roads that can come next. Its size follows the links, and its work the turns on offer."""

    described: Tensor

    def __init__(self, network: Network, width: int, counts: np.ndarray, features: int = 0) -> None:
        """`counts` is how often training trips take each link, which is where the head starts from."""
        super().__init__()
        before, after = road_shapes(network)[network.links.T]
        straight = (before[:, :2] * after[:, :2]).sum(axis=1)
        left = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
        share = (counts + 1) / np.bincount(network.links[:, 0], counts + 1)[network.links[:, 0]]
        described = np.column_stack([after, straight, left, network.weights, np.log(share)])
        self.register_buffer("described", torch.tensor(described, dtype=torch.float32), persistent=False)
        self.keys = nn.Embedding(len(network.links), KEY_WIDTH)
        nn.init.zeros_(self.keys.weight)
        self.question = Reader(width, 2 * KEY_WIDTH)
        self.turn = mlp(described.shape[1] + features, KEY_WIDTH, KEY_WIDTH)
        self.score = mlp(KEY_WIDTH, KEY_WIDTH, 1)

    def forward(self, hidden: Tensor, turns: Turns) -> Tensor:
        """(choices, most turns) logits, minus infinity where a road has fewer turns."""
        query, context = take(self.question(hidden), turns.question).chunk(2, dim=1)
        described = self.described[turns.link]
        turn = self.turn(torch.cat([described, turns.features], dim=1))
        liking = (query * (KEY_GAIN * self.keys(turns.link) + turn)).sum(1) / KEY_WIDTH**0.5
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


class TripHead(nn.Module):
    """A vector for a whole trip, from its placeholder, its units' hidden states and its roads' own keys."""

    def __init__(self, roads: int, width: int, outputs: int) -> None:
        super().__init__()
        self.keys = nn.Embedding(roads, width)
        nn.init.normal_(self.keys.weight, std=0.1)
        self.read = Reader(3 * width, outputs)

    def forward(self, answers: Tensor, units: Tensor, roads: Tensor, trip_of: Tensor, trips: int) -> Tensor:
        """All but the result are by unit; `answers` is the placeholder of each one's piece."""
        parts = torch.cat([answers, units, KEY_GAIN * self.keys(roads)], dim=1)
        counts = torch.bincount(trip_of, minlength=trips)[:, None]
        means = parts.new_zeros(trips, parts.shape[1]).index_add(0, trip_of, parts) / counts
        return self.read(means)
