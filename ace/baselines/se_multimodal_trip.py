"""SE-MultimodalTrip (Li et al., 2025): a day is the mean of BERT's outputs over its sentence."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from ace.baselines.diaries import Diaries, Unavailable
from ace.baselines.sentences import NO_WORD, Sentences, write_sentences
from ace.baselines.small_bert import PAD, train_small_bert, word_ids
from ace.core.progress import Progress, renamed, silent
from ace.core.training import History

log = logging.getLogger(__name__)

SENTENCES_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class SentenceEncoder:
    model: nn.Module
    read: Callable[[np.ndarray], tuple[torch.Tensor, torch.Tensor]]  # rows of the sentences to padded ids and a mask
    history: History  # empty for a frozen model

    @torch.inference_mode()
    def __call__(self, rows: np.ndarray) -> np.ndarray:
        ids, present = (part.to(next(self.model.parameters()).device) for part in self.read(rows))
        states = self.model(input_ids=ids, attention_mask=present).last_hidden_state
        return ((states * present[..., None]).sum(dim=1) / present.sum(dim=1, keepdim=True)).float().cpu().numpy()


def person_vectors(diaries: Diaries, progress: Progress = silent) -> np.ndarray:
    diaries.require_documents()
    sentences = write_sentences(diaries)
    return read_days(diaries, sentences, sentence_encoder(diaries, sentences, progress), progress)


def read_days(
    diaries: Diaries, sentences: Sentences, encoder: SentenceEncoder, progress: Progress = silent
) -> np.ndarray:
    """(people, width) the mean of each person's days."""
    # In order of length, so that little is padded.
    order = np.argsort((sentences.tokens != NO_WORD).sum(axis=1), kind="stable")
    shares = diaries.day_shares.tocsc()
    people = np.zeros((len(diaries.person), encoder(order[:1]).shape[1]), np.float32)
    for low in range(0, len(order), SENTENCES_AT_ONCE):
        # Added to people at once: 768 values for every distinct day would not fit in memory.
        rows = order[low : low + SENTENCES_AT_ONCE]
        theirs = shares[:, rows].tocoo()
        np.add.at(people, theirs.row, theirs.data[:, None] * encoder(rows)[theirs.col])
        progress("Reading sentences", low + len(rows), len(order))
    # BERT's outputs share one large direction, which would leave every cosine near 1.
    return people - people.mean(axis=0)


def sentence_encoder(diaries: Diaries, sentences: Sentences, progress: Progress = silent) -> SentenceEncoder:
    settings = diaries.settings
    if settings.sentence_encoder == "pretrained":
        return _pretrained(settings.sentence_model, sentences, diaries.device)

    def read(rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        ids = word_ids(sentences, rows)
        return ids, ids != PAD

    rows = diaries.days.sample(len(diaries.chains), np.random.default_rng(diaries.seed))
    model, history = train_small_bert(
        sentences, rows, settings.sentence_steps, diaries.seed, diaries.device, renamed(progress, "Training BERT")
    )
    return SentenceEncoder(model, read, history)


def _pretrained(name: str, sentences: Sentences, device: torch.device) -> SentenceEncoder:
    transformers_logging.disable_progress_bar()
    transformers_logging.set_verbosity_error()  # or it lists every weight of the unused heads
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, trust_remote_code=False).to(device).eval()
    except (OSError, ValueError) as error:
        log.warning("Loading %s failed: %s", name, str(error).partition("\n")[0])
        raise Unavailable(
            "The pretrained model cannot be loaded. Check sentence_model and the connection to the model hub."
        ) from error

    def read(rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        batch = tokenizer(list(map(sentences.text, rows)), padding=True, truncation=True, return_tensors="pt")
        return batch["input_ids"], batch["attention_mask"]

    return SentenceEncoder(model, read, [])
