"""SE-ActChain (Li et al., 2023): Word2Vec over slot tokens, pooled by smooth inverse frequency (Arora et al., 2017)."""

import numpy as np
from gensim.models import Word2Vec

from ace.baselines.diaries import Diaries
from ace.core.progress import Progress, silent

TRAINING_DAYS = 100_000


def person_vectors(diaries: Diaries, progress: Progress = silent) -> np.ndarray:
    diaries.require_documents()
    progress("Training Word2Vec", 0, 1)
    days = sif_day_vectors(diaries.slot_tokens, diaries.days.repeats, token_vectors(diaries), diaries.settings.sif_a)
    progress("Training Word2Vec", 1, 1)
    return diaries.day_shares @ days


def token_vectors(diaries: Diaries) -> np.ndarray:
    """(slot words, size) CBOW vectors; zeros for a token that training never met."""
    settings, tokens = diaries.settings, np.arange(len(diaries.slot_words)).astype(str).astype(object)
    sample = diaries.days.sample(TRAINING_DAYS, np.random.default_rng(diaries.seed))
    model = Word2Vec(
        tokens[diaries.slot_tokens[sample]].tolist(),
        vector_size=settings.word2vec_size,
        window=settings.word2vec_window,
        epochs=settings.word2vec_epochs,
        sg=0,
        min_count=1,
        seed=diaries.seed,
        workers=1,  # more would race, and the result would not repeat
    )
    vectors = np.zeros((len(tokens), settings.word2vec_size), np.float32)
    vectors[list(map(int, model.wv.index_to_key))] = model.wv.vectors
    return vectors


def sif_day_vectors(tokens: np.ndarray, repeats: np.ndarray, vectors: np.ndarray, a: float) -> np.ndarray:
    """(days, size) the mean of a / (a + p(token)) x vector over each row of `tokens`, less the first singular vector.

    Frequencies and the singular vector are those of all days, in which row i occurs `repeats[i]` times.
    """
    counts = np.sum([np.bincount(column, repeats, len(vectors)) for column in tokens.T], axis=0)
    weighted = vectors * (a / (a + counts / counts.sum()))[:, None] / tokens.shape[1]
    days = np.zeros((len(tokens), vectors.shape[1]))
    for column in tokens.T:
        days += weighted[column]
    first = np.linalg.eigh(days.T * repeats @ days)[1][:, -1]
    return (days - np.outer(days @ first, first)).astype(np.float32)
