"""STSGNN (Chen, Lin, Huo and Yan, AAAI 2025), narrowed to train on a CPU.

Signals are (steps, nodes, batch, channels).
"""

import torch
from torch import Tensor, nn

from ace.traffic.routine import CALENDAR_FEATURES
from ace.traffic.settings import BLOCKS, TrafficSettings
from ace.traffic.spectral import SpectralFilter, along_first
from ace.traffic.windows import Batch

NODE_FEATURES = 10
# Changes within a window are smaller than the spread of the whole series.
CHANGE_GAIN = 2.0


def fill_gaps(past: Tensor, usual: Tensor) -> Tensor:
    """A gap keeps the last departure from the usual value; before any reading, it is the usual value."""
    departure, filled = torch.zeros_like(past[0]), []
    for reading, expected in zip(past, usual, strict=True):
        departure = torch.where(reading.isnan(), departure, reading - expected)
        filled.append(expected + departure)
    return torch.stack(filled)


class Coefficients(nn.Module):
    """Each layer's theta, generated from the calendar and the node embeddings."""

    initial: Tensor

    def __init__(self, nodes: int, settings: TrafficSettings) -> None:
        super().__init__()
        spatial, temporal = settings.spatial_order + 1, settings.temporal_order + 1
        self.of_calendar = _Across(settings.window, CALENDAR_FEATURES, temporal, spatial, nn.ReLU())
        self.of_nodes = _Across(nodes, NODE_FEATURES, temporal, spatial, nn.ReLU())
        self.of_layer = nn.ModuleList()
        for _ in range(settings.layers):
            self.of_layer.append(layer := _Across(temporal, spatial, temporal, spatial, nn.Identity()))
            # Each filter starts as a gentle low-pass over the nodes, with no coefficient stuck at zero.
            nn.init.zeros_(layer.rows.weight)
            nn.init.zeros_(layer.rows.bias)
        self.initial = nn.Parameter(2 * torch.exp(-0.4 * torch.arange(spatial)).repeat(settings.layers, temporal, 1))

    def forward(self, calendar: Tensor, nodes: Tensor) -> Tensor:
        """(layers, temporal_order + 1, spatial_order + 1, batch), none below zero."""
        embedding = self.of_calendar(calendar).relu() + self.of_nodes(nodes).relu()
        theta = torch.stack([layer(embedding) for layer in self.of_layer], dim=1) + self.initial
        return theta.relu().movedim(0, -1)


class LowPass(nn.Module):
    """The coefficients of V-OLP: theta[0, 0] is 1, and all others are 0."""

    def __init__(self, settings: TrafficSettings) -> None:
        super().__init__()
        self.shape = (settings.layers, settings.temporal_order + 1, settings.spatial_order + 1)

    def forward(self, calendar: Tensor, nodes: Tensor) -> Tensor:
        theta = calendar.new_zeros(*self.shape, len(calendar))
        theta[:, 0, 0] = 1
        return theta


class _Across(nn.Module):
    """A linear map along each row of a matrix, then one down each column."""

    def __init__(self, rows: int, columns: int, new_rows: int, new_columns: int, between: nn.Module) -> None:
        super().__init__()
        self.columns, self.between, self.rows = nn.Linear(columns, new_columns), between, nn.Linear(rows, new_rows)

    def forward(self, matrix: Tensor) -> Tensor:
        return self.rows(self.between(self.columns(matrix)).mT).mT


class Pyramid(nn.Module):
    """Gated convolutions over blocks of 1, 3 and 6 steps, stretched back to every step and mixed."""

    stretch: Tensor

    def __init__(self, channels: int, steps: int) -> None:
        super().__init__()
        self.gates = nn.ModuleList(nn.Linear(block * channels, channels) for block in BLOCKS)
        self.contents = nn.ModuleList(nn.Linear(block * channels, channels) for block in BLOCKS)
        self.mixes = nn.ModuleList(nn.Linear(channels, channels, bias=False) for _ in BLOCKS)
        # Stretching and mixing are linear, so each scale is mixed while it is short, and one product stretches all.
        stretches = [nn.functional.interpolate(torch.eye(steps // size)[None], steps, mode="linear") for size in BLOCKS]
        self.register_buffer("stretch", torch.cat(stretches, dim=1)[0].T.contiguous(), persistent=False)

    def forward(self, signal: Tensor) -> Tensor:
        scales = []
        for block, gate, content, mix in zip(BLOCKS, self.gates, self.contents, self.mixes, strict=True):
            blocks = signal.unflatten(0, (-1, block)).movedim(1, 3).flatten(3)
            scales.append(mix(gate(blocks).sigmoid() * content(blocks).tanh()))
        return along_first(self.stretch, torch.cat(scales))


class Layer(nn.Module):
    """Joins a signal with its filtered self, over the last `steps` steps."""

    def __init__(self, channels: int, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.own, self.filtered = nn.Linear(channels, channels), nn.Linear(channels, channels, bias=False)
        self.pyramid = Pyramid(channels, steps)

    def forward(self, signal: Tensor, filtered: Tensor) -> Tensor:
        return self.pyramid(self.own(signal[-self.steps :]) + self.filtered(filtered[-self.steps :]))


class STSGNN(nn.Module):
    def __init__(self, weights: Tensor, settings: TrafficSettings) -> None:
        super().__init__()
        channels, window, width = settings.channels, settings.window, settings.head_width
        self.filter = SpectralFilter(weights, window, settings.spatial_order, settings.temporal_order)
        self.nodes = nn.Parameter(0.1 * torch.randn(len(weights), NODE_FEATURES))
        self.lift, self.lift_nodes = nn.Linear(4, channels), nn.Linear(NODE_FEATURES, channels)
        # A series may have no gaps to learn from, and then a later gap must not count as a signal.
        nn.init.zeros_(self.lift.weight[:, -1])
        # The head reads only the last step, which in the last layer rests on the last block alone.
        lengths = [window] * (settings.layers - 1) + [BLOCKS[-1]]
        self.layers = nn.ModuleList(Layer(channels, steps) for steps in lengths)
        features = settings.layers * channels + 2 * window + settings.horizon + 1 + NODE_FEATURES + CALENDAR_FEATURES
        self.head = nn.Sequential(
            nn.Linear(features, width),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, settings.horizon),
        )
        # Made last, so that with one seed every variant starts from the same other weights.
        self.coefficients = LowPass(settings) if settings.variant == "v-olp" else Coefficients(len(weights), settings)

    def forward(self, batch: Batch) -> Tensor:
        """(horizon, nodes, batch) in standard units: the last value, plus the change that is forecast."""
        window, nodes, size = batch.past.shape
        past = fill_gaps(batch.past, batch.usual[:window])
        last = past[-1:]
        change = CHANGE_GAIN * (past - last)
        inputs = torch.stack([past, change, batch.usual[:window] - past, batch.past.isnan().float()], dim=-1)
        signal = self.lift(inputs) + self.lift_nodes(self.nodes)[:, None]
        features = []
        for layer, theta in zip(self.layers, self.coefficients(batch.calendar, self.nodes), strict=True):
            update = layer(signal, self.filter(signal, theta[..., None]))
            features.append(update[-1])
            if layer is not self.layers[-1]:
                signal = signal + update
        features += [
            torch.cat([change, last, batch.usual - last]).movedim(0, -1),
            self.nodes[:, None].expand(-1, size, -1),
            batch.calendar[:, -1].expand(nodes, -1, -1),
        ]
        return last + self.head(torch.cat(features, dim=-1)).movedim(-1, 0)
