"""A day as a sentence, in either of SE-MultimodalTrip's formats."""

from dataclasses import dataclass

import numpy as np

from ace.baselines.diaries import SLOTS, Diaries
from ace.core.arrays import ragged_range

NO_WORD = -1


@dataclass(frozen=True, eq=False)
class Sentences:
    """One sentence for each distinct day."""

    tokens: np.ndarray  # (sentences, longest) int16, index into `words`, padded with NO_WORD
    words: list[str]
    runs: bool  # the words alternate between a label and its share of the day

    def __len__(self) -> int:
        return len(self.tokens)

    def text(self, row: int) -> str:
        words = [self.words[token] for token in self.tokens[row] if token != NO_WORD]
        return "+".join(map(":".join, zip(words[::2], words[1::2], strict=True))) if self.runs else " ".join(words)


def write_sentences(diaries: Diaries) -> Sentences:
    if diaries.settings.sentence_format == "runs":
        return run_sentences(diaries.days.slots, diaries.labels.names)
    return Sentences(diaries.slot_tokens, diaries.slot_words, runs=False)


def run_sentences(slots: np.ndarray, names: tuple[str, ...]) -> Sentences:
    """
    >>> run_sentences(np.array([[0] * 16 + [1] * 2 + [0] * 30]), ("Home", "Retail")).text(0)
    'Home:0.33+Retail:0.04+Home:0.62'
    """
    begins = np.ones(slots.shape, dtype=bool)
    begins[:, 1:] = slots[:, 1:] != slots[:, :-1]
    length = np.diff(np.flatnonzero(begins), append=begins.size)
    day, run = ragged_range(begins.sum(axis=1))
    tokens = np.full((len(slots), run.max() + 1, 2), NO_WORD, np.int16)
    tokens[day, run, 0], tokens[day, run, 1] = slots[begins], len(names) + length - 1
    shares = [f"{length / SLOTS:.2f}" for length in range(1, SLOTS + 1)]
    return Sentences(tokens.reshape(len(slots), -1), [*names, *shares], runs=True)
