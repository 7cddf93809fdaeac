"""A small BERT (Devlin et al., 2019), trained from scratch to fill in the masked words of the days' sentences."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from transformers import BertConfig, BertForMaskedLM

from ace.baselines.sentences import NO_WORD, Sentences
from ace.core.devices import set_seed
from ace.core.progress import Progress, silent
from ace.core.replay import Losses
from ace.core.training import History, Schedule, run_training_with_early_stopping

PAD, MASK, FIRST_WORD = range(3)
WIDTH, LAYERS, HEADS = 64, 2, 2
MASK_SHARE = 0.5  # at the usual 15%, the slots on either side give the answer away
BATCH_SIZE = 64
STEPS_PER_EPOCH = 50
LEARNING_RATE = 0.003
HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 512


class Masked(NamedTuple):
    ids: torch.Tensor  # (sentences, words)
    masked: torch.Tensor  # (sentences, words) bool


def word_ids(sentences: Sentences, rows: np.ndarray) -> torch.Tensor:
    """(rows, longest of them) the model's input."""
    tokens = sentences.tokens[rows].astype(np.int64)
    tokens = tokens[:, (tokens != NO_WORD).any(axis=0)]
    return torch.from_numpy(np.where(tokens == NO_WORD, PAD, tokens + FIRST_WORD))


class MaskedWords:
    """The task for the training loop. `rows` are sentences in random order, as often as they occur."""

    def __init__(self, model: BertForMaskedLM, sentences: Sentences, rows: np.ndarray, steps: int, seed: int) -> None:
        self.model, self.sentences, self.steps = model, sentences, steps
        held_out, self.rows = np.split(rows, [min(int(HELD_OUT_SHARE * len(rows)), MOST_HELD_OUT)])
        self.validation = [self._mask(held_out, np.random.default_rng(seed))] if len(held_out) else []

    def training_batches(self, rng: np.random.Generator) -> Iterator[Masked]:
        return (self._mask(rng.choice(self.rows, BATCH_SIZE), rng) for _ in range(self.steps))

    def validation_batches(self) -> list[Masked]:
        return self.validation

    def losses(self, batch: Masked) -> Losses:
        states = self.model.bert(batch.ids.masked_fill(batch.masked, MASK), batch.ids != PAD).last_hidden_state
        return {"loss": nn.functional.cross_entropy(self.model.cls(states[batch.masked]), batch.ids[batch.masked])}

    def _mask(self, rows: np.ndarray, rng: np.random.Generator) -> Masked:
        ids = word_ids(self.sentences, rows)
        draw = torch.from_numpy(rng.random(ids.shape)).masked_fill(ids == PAD, 1)
        # At least one word of every sentence.
        return Masked(ids, (draw < MASK_SHARE) | (draw == draw.amin(dim=1, keepdim=True)))


def train_small_bert(
    sentences: Sentences, rows: np.ndarray, steps: int, seed: int, device: torch.device, progress: Progress = silent
) -> tuple[nn.Module, History]:
    """The trained encoder, and its losses."""
    set_seed(seed)
    config = BertConfig(
        vocab_size=FIRST_WORD + len(sentences.words),
        hidden_size=WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=HEADS,
        intermediate_size=2 * WIDTH,
        max_position_embeddings=sentences.tokens.shape[1],
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
        pad_token_id=PAD,
    )
    model = nn.Module.to(BertForMaskedLM(config), device)
    epochs = math.ceil(steps / STEPS_PER_EPOCH)
    schedule = Schedule(
        epochs=epochs,
        steps_per_epoch=steps // epochs,
        learning_rate=LEARNING_RATE,
        seed=seed,
        cosine=True,
        precision="fp32",
    )
    task = MaskedWords(model, sentences, rows, schedule.steps_per_epoch, seed)
    return model.bert, run_training_with_early_stopping(model, task, schedule, progress=progress)
