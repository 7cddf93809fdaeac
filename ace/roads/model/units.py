"""ST-units. A unit is a road, its traffic state and a time: a trip varies the road, and a series keeps it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ace.core.arrays import ragged_range
from ace.roads.city import City
from ace.roads.model.graph import Neighbourhood, Neighbours
from ace.roads.states import States
from ace.stays.chains import DAY_SECONDS
from ace.stays.clock import is_weekend
from ace.stays.settings import StaySettings

BLANK = -1
CLAS, REG = 0, 1
READINGS = 6  # that a unit's state holds
HARMONICS = np.array([1, 2, 3, 4, 8, 16])  # of the day
TIME_FEATURES = 2 * len(HARMONICS) + 4
STATE_FEATURES = 3 * READINGS


@dataclass(frozen=True)
class Units:
    """Sequences of units, end to end. This is all that the model is told, so an answer that is not here is unseen."""

    counts: np.ndarray  # (sequences,)
    roads: np.ndarray  # (units,) BLANK if hidden
    seconds: np.ndarray  # (units,) NaN if hidden
    last_slots: np.ndarray  # (units,) the latest slot whose readings the unit may use; BLANK for none


class Inputs(NamedTuple):
    task: str | None  # whose instruction comes first
    static: Neighbourhood
    dynamic: Neighbourhood
    times: Tensor  # (units, TIME_FEATURES)
    units: Tensor  # (sequences, length) each position's unit; the last is repeated as padding
    about: Tensor  # (sequences, placeholders) the position of the unit that each asks about
    sees: Tensor  # (sequences, placeholders) the last position that each may attend to
    kinds: Tensor  # (sequences, placeholders) CLAS or REG
    places: Tensor  # (units,) where each is among the units and placeholders, counting row after row
    answers: Tensor  # (questions,) likewise for each one's placeholder


def log_seconds(seconds: np.ndarray) -> np.ndarray:
    """Near zero for a typical time on a road."""
    return np.log1p(seconds) - 3


class Feeder:
    """Turns units, and questions about them, into the model's tensors."""

    def __init__(self, city: City) -> None:
        self.city, self.neighbours = city, Neighbours(city.network)
        self.calendar = StaySettings(weekend_days=city.settings.weekend_days, holidays=city.settings.holidays)

    def inputs(
        self,
        task: str | None,
        units: Units,
        states: States,
        about: np.ndarray,
        kinds: np.ndarray | int,
        causal: bool = False,
    ) -> Inputs:
        """`about` is each question's unit, in rising order. If `causal`, a question sees no unit after its own."""
        sequence, position = ragged_range(units.counts)
        last = np.cumsum(units.counts) - 1
        grid = np.minimum(last[:, None], (last - units.counts + 1)[:, None] + np.arange(units.counts.max()))
        row, column = ragged_range(np.bincount(sequence[about], minlength=len(last)))
        asked = np.zeros((3, len(last), column.max(initial=0) + 1), np.int64)
        asked[0, row, column], asked[2, row, column] = position[about], kinds
        asked[1] = asked[0] if causal else units.counts[:, None] - 1
        roads, _, rings = self.neighbours.around(units.roads, np.zeros(len(units.roads), np.int64))
        static = Neighbourhood(torch.from_numpy(roads), *rings)
        roads, slots, rings = self.neighbours.around(units.roads, units.last_slots)
        dynamic = Neighbourhood(torch.from_numpy(self._readings(states, self.city.network.drawn[roads], slots)), *rings)
        length = grid.shape[1] + asked.shape[2]
        places = (sequence * length + position, row * length + grid.shape[1] + column)
        arrays = (self._times(units.seconds, position), grid, *asked, *places)
        return Inputs(task, static, dynamic, *map(torch.from_numpy, arrays))

    def _readings(self, states: States, roads: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """The latest readings within a day, how each differs from the last, and how fresh it is: 1 with no gaps."""
        ranks = np.arange(READINGS)
        values, age = states.around(roads, slots, -ranks)
        values, age = self.city.standard(values), age - ranks.astype(np.float32)
        features = np.stack(
            [values, np.arcsinh((values - values[:, :1]) / self.city.change), 1 / np.sqrt(1 + age)], axis=1
        )
        recent = age <= max(DAY_SECONDS / states.step, READINGS)
        return np.where(recent[:, None], features, 0).reshape(len(roads), STATE_FEATURES)

    def _times(self, seconds: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The local time of day, weekend or not, and the time since the unit before; zeros for what is unknown."""
        features = np.zeros((len(seconds), TIME_FEATURES), np.float32)
        seconds = seconds if self.city.timed else seconds * np.nan
        known = np.isfinite(seconds)
        day, time = np.divmod(self.city.times(seconds[known]).tz_localize(None).asi8, DAY_SECONDS)
        angles = (2 * np.pi / DAY_SECONDS * time[:, None] * HARMONICS).astype(np.float32)
        weekend = is_weekend(day, self.calendar)
        features[known, 2:] = np.column_stack([np.sin(angles), np.cos(angles), weekend, ~weekend])
        elapsed = np.diff(seconds, prepend=np.nan)
        timed = (position > 0) & (elapsed > 0)
        features[timed, 0], features[timed, 1] = 1, log_seconds(elapsed[timed])
        return features
