"""The ST tokenizer: a static, a dynamic and a fusion encoder turn each unit into one token."""

import numpy as np
import torch
from torch import Tensor, nn

from ace.core.arrays import unit_rows
from ace.roads.model.graph import GraphEncoder, mlp, take
from ace.roads.model.units import STATE_FEATURES, TIME_FEATURES, Inputs
from ace.roads.network import Network

SHAPE_FEATURES = 5
FEATURE_WIDTH = 8


def road_shapes(network: Network) -> np.ndarray:
    """(roads, SHAPE_FEATURES) the heading as a unit vector, the position and the log length; zeros if unknown."""
    shapes = np.zeros((len(network), SHAPE_FEATURES), np.float32)
    shapes[:, 4] = np.log(network.sizes) - np.log(network.sizes).mean()
    if network.vertices is not None and network.vertex_counts is not None:
        last = np.cumsum(network.vertex_counts) - 1
        points = network.vertices * [np.cos(np.radians(network.vertices[:, 1].mean())), 1]
        begin, end = points[last - network.vertex_counts + 1], points[last]
        offset = end - end.mean(axis=0)
        shapes[:, :2], shapes[:, 2:4] = unit_rows(end - begin), offset / (offset.std() or 1)
    return shapes


class Tokenizer(nn.Module):
    shapes: Tensor
    categories: Tensor

    def __init__(self, network: Network, road_width: int, width: int) -> None:
        super().__init__()
        sizes = network.features.max(axis=0, initial=0).astype(np.int64) + 1
        self.register_buffer("shapes", torch.from_numpy(road_shapes(network)), persistent=False)
        self.register_buffer("categories", torch.tensor(network.features + np.cumsum(sizes) - sizes), persistent=False)
        self.identity = nn.Embedding(len(network), road_width)
        nn.init.normal_(self.identity.weight, std=0.5)
        self.features = nn.Embedding(int(sizes.sum()), FEATURE_WIDTH)
        nn.init.normal_(self.features.weight, std=0.3)
        self.static = GraphEncoder(road_width + SHAPE_FEATURES + FEATURE_WIDTH * len(sizes), road_width)
        self.dynamic = GraphEncoder(STATE_FEATURES, road_width // 2)
        fused = road_width + road_width // 2
        self.query = nn.Linear(fused, fused, bias=False)
        self.time = nn.Linear(TIME_FEATURES, road_width // 2)
        self.token = mlp(2 * fused + road_width // 2, 4 * road_width, width)

    def forward(self, inputs: Inputs) -> Tensor:
        """(sequences, length, width). A token depends on no later unit."""
        roads = inputs.static.inputs
        described = [self.identity(roads), self.shapes[roads], self.features(self.categories[roads]).flatten(1)]
        static = self.static(torch.cat(described, dim=1), inputs.static)
        # Attention blurs a road with its neighbours, so its own vector is added back.
        static = static + take(nn.functional.pad(2 * described[0], (0, 0, 1, 0)), inputs.static.own + 1)
        dynamic = self.dynamic(inputs.dynamic.inputs, inputs.dynamic)
        own = take(torch.cat([static, dynamic], dim=1), inputs.units)
        later = torch.full((own.shape[1],) * 2, -torch.inf, device=own.device).triu(1)
        fused = (self.query(own) @ own.mT / own.shape[2] ** 0.5 + later).softmax(-1) @ own
        return self.token(torch.cat([own, fused, self.time(inputs.times[inputs.units])], dim=-1))
