"""The parts of a stay token that describe time and position."""

import math

import torch
from torch import Tensor, nn

from ace.stays.chains import DAY_SECONDS

# A day on which the clocks go back.
LONGEST_DAY_MINUTES = 25 * 60
HARMONICS = 6


class PositionalEncoding(nn.Module):
    """Sinusoidal positions (Vaswani et al., 2017): sin and cos of position / 10000^(2i / width), interleaved."""

    table: Tensor

    def __init__(self, width: int, longest: int = 2048) -> None:
        super().__init__()
        angle = torch.arange(longest)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
        table = torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(1)[:, :width]
        self.register_buffer("table", table.contiguous(), persistent=False)

    def forward(self, position: Tensor) -> Tensor:
        return self.table.index_select(0, position)


class TemporalEmbedding(nn.Module):
    """As published: a learned vector for each start hour, minute bucket and duration bucket."""

    def __init__(self, width: int, time_of_day: bool, minute_interval: int, duration_interval: int) -> None:
        super().__init__()
        self.time_of_day, self.minute_interval, self.duration_interval = time_of_day, minute_interval, duration_interval
        self.duration = nn.Embedding(LONGEST_DAY_MINUTES // duration_interval + 1, width)
        if time_of_day:
            self.hour = nn.Embedding(24, width)
            self.minute = nn.Embedding(math.ceil(60 / minute_interval), width)

    def forward(self, start: Tensor, end: Tensor, duration: Tensor) -> Tensor:
        """All three are seconds; `start` and `end` count from midnight."""
        token = self.duration((duration.long() // 60).clamp(max=LONGEST_DAY_MINUTES) // self.duration_interval)
        if self.time_of_day:
            minute = start.long() // 60
            token = token + self.hour(minute // 60 % 24) + self.minute(minute % 60 // self.minute_interval)
        return token


class SmoothTemporalEmbedding(nn.Module):
    """Fourier features of start, end and duration, so that 08:55 is close to 09:05."""

    harmonic: Tensor

    def __init__(self, width: int, time_of_day: bool) -> None:
        super().__init__()
        self.time_of_day = time_of_day
        self.register_buffer("harmonic", torch.arange(1.0, HARMONICS + 1), persistent=False)
        self.linear = nn.Linear((4 if time_of_day else 2) * 2 * HARMONICS, width)
        nn.init.normal_(self.linear.weight, std=0.5)

    def forward(self, start: Tensor, end: Tensor, duration: Tensor) -> Tensor:
        # Durations take half a turn, as the shortest is not next to the longest.
        turns = [duration / DAY_SECONDS / 2, torch.log1p(duration / 600) / math.log1p(DAY_SECONDS / 600) / 2]
        if self.time_of_day:
            turns += [start / DAY_SECONDS, end / DAY_SECONDS]
        angle = 2 * math.pi * torch.stack(turns, dim=-1)[..., None] * self.harmonic
        # Higher harmonics start weaker, so that the encoder learns the broad shape of a day first.
        return self.linear((torch.cat([angle.sin(), angle.cos()], dim=-2) / self.harmonic).flatten(1))
