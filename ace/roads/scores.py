"""The figures that the tasks are scored by."""

from typing import Any

import numpy as np

from ace.core.arrays import ragged_range
from ace.series.scores import Errors

Scores = dict[str, float | None]


def ranks_within(question: np.ndarray, *scores: np.ndarray) -> np.ndarray:
    """Each option's rank, from 1, among those of its question. The first score decides, and the next breaks ties.

    >>> ranks_within(np.array([0, 0, 0, 1]), np.array([1, 3, 3, 0]), np.array([0, 1, 2, 0])).tolist()
    [3, 2, 1, 1]
    """
    ranks = np.empty(len(question), int)
    ranks[np.lexsort((*(-score for score in reversed(scores)), question))] = 1 + ragged_range(np.bincount(question))[1]
    return ranks


def ranking_scores(ranks: np.ndarray) -> Scores:
    """From the rank of each right answer. With one right answer, the ideal gain of NDCG is 1.

    >>> ranking_scores(np.array([1, 3, 6, 1]))
    {'acc': 0.5, 'mrr_at_5': 0.5833333333333333, 'ndcg_at_5': 0.625}
    """
    near = ranks <= 5
    return {"acc": mean(ranks == 1), "mrr_at_5": mean(near / ranks), "ndcg_at_5": mean(near / np.log2(1 + ranks))}


def hit_rates(above: np.ndarray, level: np.ndarray) -> Scores:
    """From how many rivals score above each right answer, and how many level with it. Ties are broken by chance."""
    return {f"hr_at_{k}": mean(((k - above) / (level + 1)).clip(0, 1)) for k in (1, 5, 10)}


def class_scores(scores: np.ndarray, truth: np.ndarray) -> Scores:
    """From (trips, classes) scores. F1 and one-against-the-rest AUC are means over the classes that occur."""
    from sklearn.metrics import f1_score, roc_auc_score

    present, guess = np.unique(truth), scores.argmax(axis=1)
    areas = [roc_auc_score(truth == label, scores[:, label]) for label in present if len(present) > 1]
    f1 = float(f1_score(truth, guess, labels=present, average="macro")) if len(truth) else None
    return {"acc": mean(guess == truth), "macro_f1": f1, "auc": mean(np.array(areas))}


def error_scores(answers: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """MAE, RMSE and MAPE from (steps, questions) truth; also by step if there are several."""
    errors = Errors(len(truth))
    errors.add(np.broadcast_to(answers, truth.shape), truth)
    return {name: value for name, value in errors.summary().items() if name != "by_step" or len(truth) > 1}


def mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
