"""A teacher that knows only grid cells, as LM-TAD does, and the loss that passes its odds on to roads, as in HOSER."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ace.core.arrays import ragged_range
from ace.core.errors import AceError
from ace.core.progress import Progress
from ace.core.replay import Losses, to_device
from ace.core.training import History, run_training_with_early_stopping
from ace.roads.batching import Pieces, shuffled
from ace.roads.city import City
from ace.roads.model.backbone import gpt2, small_config
from ace.roads.model.graph import take
from ace.roads.model.heads import Turns
from ace.roads.schedule import repeated, schedule_of, steps_for_trips
from ace.roads.trips import Trips
from ace.roads.vocabulary import map_roads, validate

log = logging.getLogger(__name__)

WIDTH, LAYERS, EPOCHS = 64, 2, 8
FLOOR = 1e-9


class Batch(NamedTuple):
    cells: Tensor  # (pieces, length), padded at the end, which a causal model never sees
    places: Tensor  # (questions,) positions in it, counting row after row
    following: Tensor  # (questions,) the next visit's cell


class Teacher(nn.Module):
    """A small GPT-2 over the occupied cells. Setting it up validates the mapping."""

    def __init__(self, city: City) -> None:
        super().__init__()
        vocabulary = map_roads(city.network, city.settings)
        self.report = validate(city.network, vocabulary, "roads")
        status = self.report["validation_status"]
        if not status["passed"]:
            faults = " ".join(status["warnings"][: len(status["failed_checks"])])
            raise AceError(f"The grid mapping failed its checks, so nothing can be distilled through it. {faults}")
        occupied, self.cell_of = np.unique(vocabulary.tokens, return_inverse=True)
        log.info(
            "Grid:     %d x %d cells, %s occupied; its checks pass.",
            vocabulary.height,
            vocabulary.width,
            f"{len(occupied):,}",
        )
        self.city, self.steps = city, steps_for_trips(city)
        self.gpt2 = gpt2(small_config(WIDTH, LAYERS, city.settings.max_length), len(occupied), 0)

    def batch(self, trips: Trips, asked: np.ndarray) -> Batch:
        pieces = Pieces.of(trips, self.city.settings.max_length)
        piece, position = ragged_range(pieces.counts)
        cells = np.zeros((len(pieces.counts), pieces.counts.max()), np.int64)
        cells[piece, position] = self.cell_of[trips.roads[pieces.visits]]
        places = (piece * cells.shape[1] + position)[pieces.units_of(asked)]
        return Batch(*map(torch.from_numpy, (cells, places, self.cell_of[trips.roads[asked + 1]])))

    def forward(self, batch: Batch) -> Tensor:
        """(questions, cells) logits."""
        hidden = self.gpt2(input_ids=batch.cells, use_cache=False).last_hidden_state
        return take(hidden.flatten(0, 1), batch.places) @ self.gpt2.wte.weight.T

    def training_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        return repeated(lambda: self._batches("training", rng), self.steps)

    def validation_batches(self) -> Iterator[Batch]:
        return islice(self._batches("validation", np.random.default_rng(0)), self.steps)

    def _batches(self, part: str, rng: np.random.Generator) -> Iterator[Batch]:
        for trips in shuffled(self.city.parts[part].trips, self.city.settings.batch_units, rng):
            if trips.hop_observed.any():
                yield self.batch(trips, np.flatnonzero(trips.hop_observed))

    def losses(self, batch: Batch) -> Losses:
        return {"loss": cross_entropy(self(batch), batch.following)}

    def fit(self, checkpoint: Path | None, progress: Progress) -> History:
        schedule = schedule_of(self.city.settings, EPOCHS, self.steps, small=True)
        return run_training_with_early_stopping(self, self, schedule, checkpoint, progress)

    @torch.no_grad()
    def probabilities(self, trips: Trips, asked: np.ndarray) -> Tensor:
        """For each turn out of the visits `asked`, the probability that its road's cell comes next."""
        network = self.city.network
        question, _, link = network.turns(trips.roads[asked])
        odds = self(to_device(self.batch(trips, asked), self.gpt2.device)).softmax(1)
        return odds[question, self.cell_of[network.links[link, 1]]]


def distillation_loss(logits: Tensor, turns: Turns, taught: Tensor, temperature: float) -> Tensor:
    """(choices,) KL(q || p): q is the teacher's odds among the candidates and p the student's, both softened."""
    share = taught / taught.new_zeros(len(logits)).index_add(0, turns.choice, taught)[turns.choice].clamp(min=1e-30)
    places = (turns.choice, turns.rank)
    teacher = torch.full_like(logits, -torch.inf).index_put(places, share.clamp(min=FLOOR).log())
    q, p = ((side / temperature).log_softmax(1)[places] for side in (teacher, logits))
    return logits.new_zeros(len(logits)).index_add(0, turns.choice, q.exp() * (q - p))
