"""Graph attention (Veličković et al., 2018) over just the part of the network that a batch touches."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ace.core.arrays import ragged_range
from ace.roads.network import Network

NEIGHBOURS = 8  # with the road itself
HEADS = 2
TIES = 4  # itself, downstream, upstream, weight


class Neighbourhood(NamedTuple):
    """The nodes within two links of a batch's units. Each layer of attention draws one ring inwards."""

    inputs: Tensor  # (outer, ...) what the encoder reads of each node
    middle: Tensor  # (middle, neighbours) indexes into the outer nodes; the first is the node itself
    middle_ties: Tensor  # (middle, neighbours, TIES); zeros for padding
    inner: Tensor  # (inner, neighbours) indexes into the middle nodes
    inner_ties: Tensor
    of_unit: Tensor  # (units,) indexes into the inner nodes; -1 for a blank

    @property
    def own(self) -> Tensor:
        """(units,) indexes into the outer nodes; -1 for a blank."""
        return functional.pad(self.middle[self.inner[:, 0], 0], (0, 1), value=-1)[self.of_unit]


class Neighbours:
    """Each road's closest ties, upstream and downstream."""

    def __init__(self, network: Network) -> None:
        own = np.arange(len(network))
        pairs = np.concatenate([np.column_stack([own, own]), network.links, network.links[:, ::-1]]).astype(np.int64)
        keys, pair = np.unique(pairs[:, 0] * len(own) + pairs[:, 1], return_inverse=True)
        ties = np.zeros((len(keys), TIES), np.float32)
        ties[pair, np.repeat([0, 1, 2], [len(own), len(network.links), len(network.links)])] = 1
        np.maximum.at(ties[:, 3], pair[len(own) :], np.tile(network.weights, 2))
        road, other = np.divmod(keys, len(own))
        order = np.lexsort((-ties[:, 3], -ties[:, 0], road))
        rank = ragged_range(np.bincount(road))[1]
        order, rank = order[rank < NEIGHBOURS], rank[rank < NEIGHBOURS]
        self.roads = np.repeat(own[:, None], rank.max() + 1, axis=1)
        self.ties = np.zeros((*self.roads.shape, TIES), np.float32)
        self.roads[road[order], rank], self.ties[road[order], rank] = other[order], ties[order]

    def around(self, roads: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[Tensor]]:
        """The outer nodes' roads and slots, and the rest of a `Neighbourhood`. A road or slot below 0 is a blank."""
        known, of_unit = (roads >= 0) & (slots >= 0), np.full(len(roads), -1)
        nodes, of_unit[known] = np.unique(roads[known].astype(np.int64) << 32 | slots[known], return_inverse=True)
        rings: list[np.ndarray] = [of_unit]
        for _ in range(2):
            road, slot = nodes >> 32, nodes & 0xFFFFFFFF
            nodes, index = np.unique(self.roads[road] << 32 | slot[:, None], return_inverse=True)
            rings = [index.reshape(len(road), self.roads.shape[1]), self.ties[road], *rings]
        return nodes >> 32, nodes & 0xFFFFFFFF, [torch.from_numpy(ring) for ring in rings]


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.values = nn.Linear(width, width)
        self.scores = nn.Linear(width, 2 * HEADS)
        self.ties = nn.Linear(TIES, HEADS, bias=False)

    def forward(self, nodes: Tensor, neighbours: Tensor, ties: Tensor) -> Tensor:
        """From (nodes, width) to a vector for each row of `neighbours`, added to that node's own."""
        as_centre, as_neighbour = self.scores(nodes).float().chunk(2, dim=1)
        own = neighbours[:, 0]
        logits = functional.leaky_relu(take(as_centre, own)[:, None] + take(as_neighbour, neighbours), 0.2)
        logits = (logits + self.ties(ties)).masked_fill(~ties.any(-1, keepdim=True), -torch.inf)
        # One bag a node and head, which sums the neighbours without laying their vectors out.
        bags = neighbours * HEADS + torch.arange(HEADS, device=nodes.device)[:, None, None]
        values = self.values(nodes).float().view(-1, nodes.shape[1] // HEADS)
        weights = logits.permute(2, 0, 1).softmax(-1).flatten(0, 1)
        mixed = functional.embedding_bag(bags.flatten(0, 1), values, per_sample_weights=weights, mode="sum")
        return take(nodes, own) + functional.elu(torch.cat(mixed.tensor_split(HEADS), dim=1))


class GraphEncoder(nn.Module):
    """MLP, two layers of graph attention, MLP; and a learned vector for blanks."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.before, self.after = mlp(inputs, width, width), mlp(width, width, width)
        self.first, self.second = Attention(width), Attention(width)
        self.blank = nn.Parameter(torch.zeros(1, width))

    def forward(self, inputs: Tensor, near: Neighbourhood) -> Tensor:
        """(units, width)"""
        nodes = self.second(self.first(self.before(inputs), near.middle, near.middle_ties), near.inner, near.inner_ties)
        return take(
            torch.cat([self.blank, functional.layer_norm(nodes + self.after(nodes), nodes.shape[1:])]), near.of_unit + 1
        )


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def take(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]`, whose backward pass is several times slower."""
    return rows.index_select(0, index.flatten()).view(*index.shape, *rows.shape[1:])
