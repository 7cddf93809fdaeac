"""Settings for the baselines and the comparison."""

from dataclasses import dataclass
from typing import Literal

from ace.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class BaselineSettings:
    baseline_labels: Literal["column", "pois"] | None = setting(
        None, "Where the baselines' place labels come from. Unset: the label column if there is one, else POIs."
    )
    baseline_max_labels: int = setting(24, "Labels with the most time that are kept; the rest are Other.", ge=1, le=250)
    lda_topics: int | None = setting(None, "LDA-TBA's topics; by default a perplexity scan chooses.", ge=2, le=200)
    word2vec_size: int = setting(20, "The size of SE-ActChain's token vectors.", ge=2, le=512)
    word2vec_window: int = setting(3, "Slots on either side that predict a token.", ge=1, le=48)
    word2vec_epochs: int = setting(5, "Passes of Word2Vec over the days.", ge=1, le=1000)
    sif_a: float = setting(1e-4, "SE-ActChain weights a token by a / (a + its frequency).", gt=0)
    sentence_format: Literal["slots", "runs"] = setting(
        "slots", "SE-MultimodalTrip's sentence: the 48 slot tokens, or run lengths such as Home:0.33+Retail:0.04."
    )
    sentence_encoder: Literal["small", "pretrained"] = setting(
        "small", "A small BERT trained on the sentences, or the frozen sentence_model."
    )
    sentence_model: str = setting("google-bert/bert-base-uncased", "The pretrained encoder: a hub name or a folder.")
    sentence_steps: int = setting(400, "Most training steps of the small BERT.", ge=1)
    sequence_distance: Literal["optimal_matching", "hamming"] = setting(
        "optimal_matching", "The distance between two sequences."
    )
    sequence_landmarks: int = setting(256, "Sequences that every other one is compared with.", ge=2, le=4096)
    other_recipe_epochs: int | None = setting(
        None, "Most epochs for the ACE recipe that the comparison trains; by default as the recipe says.", ge=1
    )
