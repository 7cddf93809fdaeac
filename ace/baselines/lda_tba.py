"""LDA-TBA: a person is the topic mix of their places (Blei, Ng and Jordan, 2003), weighted by their time at each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from scipy import sparse

from ace.baselines.diaries import Diaries
from ace.baselines.documents import Documents
from ace.core.progress import Progress, silent

TOPIC_COUNTS = (2, 4, 6, 8, 10, 14, 20, 30)
SCAN_PLACES = 2000
FIT_PLACES = 10_000
HELD_OUT_SHARE = 0.25
PASSES = 3
UPDATES_A_PASS = 20
DOCUMENTS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Topics:
    words: pd.DataFrame  # (topics, words) probabilities
    mix: np.ndarray  # (documents, topics); zeros for an empty document
    perplexity: pd.Series  # by topic count; empty without a scan

    def describe(self) -> list[str]:
        """Each topic's likeliest words."""
        likeliest = (topic[topic >= 0.01].nlargest(4) for _, topic in self.words.iterrows())
        return [", ".join(f"{word} {share:.0%}" for word, share in words.items()) for words in likeliest]


def person_vectors(diaries: Diaries, progress: Progress = silent) -> np.ndarray:
    """Square roots of the mixes: their cosine is 1 less the squared Hellinger distance."""
    return np.sqrt(time_budgets(diaries, find_topics(diaries, progress).mix))


def time_budgets(diaries: Diaries, mix: np.ndarray) -> np.ndarray:
    """(people, topics) shares. Places without POIs do not count, and a person who has no others is NaN."""
    chains, document = diaries.chains, diaries.require_documents().of_place
    cells = diaries.row_of_chain[chains.chain_of_stay], document[chains.place]
    budget = sparse.csr_array((chains.duration.astype(np.float32), cells), (len(diaries.person), len(mix))) @ mix
    with np.errstate(invalid="ignore"):
        return budget / budget.sum(axis=1, keepdims=True)


def find_topics(diaries: Diaries, progress: Progress = silent) -> Topics:
    documents, seed, count = diaries.require_documents(), diaries.seed, diaries.settings.lda_topics
    perplexity = pd.Series(dtype=float, name="perplexity").rename_axis("topics")
    if documents.lengths.max() == 1:
        # Words that never meet leave LDA nothing to find, and the best that it could do is one topic a word.
        words = pd.DataFrame(np.eye(len(documents.words)), columns=documents.words)
        return Topics(words, documents.counts.toarray().astype(np.float32), perplexity)

    rng = np.random.default_rng(seed)
    sample = documents.counts[
        rng.permutation(documents.of_place[documents.lengths[documents.of_place] > 0])[:FIT_PLACES]
    ]
    if count is None:
        counts = [count for count in TOPIC_COUNTS if count <= 2 * len(documents.words)]
        for done, candidate in enumerate(counts, 1):
            perplexity[candidate] = held_out_perplexity(sample[:SCAN_PLACES], candidate, seed)
            progress("Scanning topics", done, len(counts))
        count = int(perplexity.idxmin())
    model = fit_lda(sample, count, seed)
    return Topics(
        pd.DataFrame(model.get_topics(), columns=documents.words), _mixes(model, documents, progress), perplexity
    )


def fit_lda(counts: sparse.csr_array, topics: int, seed: int) -> LdaModel:
    return LdaModel(
        _corpus(counts),
        topics,
        id2word=dict(enumerate(range(counts.shape[1]))),
        chunksize=max(counts.shape[0] // UPDATES_A_PASS, 50),
        passes=PASSES,
        eval_every=None,
        random_state=seed,
    )


def held_out_perplexity(counts: sparse.csr_array, topics: int, seed: int) -> float:
    """Hide some of each place's POIs, fit to the rest, and see how well each place's mix predicts the hidden ones.

    gensim's own figure is a bound that charges for every topic, so it would always choose the fewest.
    """
    hidden = counts.copy()
    hidden.data = np.random.default_rng(seed).binomial(counts.data, HELD_OUT_SHARE)
    seen = counts - hidden
    model = fit_lda(seen, topics, seed)
    log_likelihood = (hidden * np.log(_infer(model, seen) @ model.get_topics())).sum()
    return float(np.exp(-log_likelihood / max(hidden.sum(), 1)))


def _mixes(model: LdaModel, documents: Documents, progress: Progress) -> np.ndarray:
    mix = np.empty((documents.counts.shape[0], model.num_topics), np.float32)
    for low in range(0, len(mix), DOCUMENTS_AT_ONCE):
        high = min(low + DOCUMENTS_AT_ONCE, len(mix))
        mix[low:high] = _infer(model, documents.counts[low:high])
        progress("Inferring topics", high, len(mix))
    return mix * (documents.lengths > 0)[:, None]


def _infer(model: LdaModel, counts: sparse.csr_array) -> np.ndarray:
    weights = model.inference(_corpus(counts))[0]
    return weights / weights.sum(axis=1, keepdims=True)


def _corpus(counts: sparse.csr_array) -> list[list[tuple[int, int]]]:
    return list(Sparse2Corpus(counts, documents_columns=False))
