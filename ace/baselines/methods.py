"""Running a baseline by its name."""

import time
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from ace.baselines.diaries import Diaries, Unavailable
from ace.core.progress import Progress, silent

# Each is a module with `person_vectors`, imported only when it runs.
BASELINES = ("lda_tba", "se_act_chain", "se_multimodal_trip", "time_use", "sequence")


@dataclass(frozen=True, eq=False)
class Representation:
    """What a method makes of the people whom it can represent."""

    person: np.ndarray  # sorted rows of `Chains.user_ids`
    vectors: np.ndarray  # (person, width) float32, compared by cosine
    seconds: float

    @classmethod
    def of_finite(cls, person: np.ndarray, vectors: np.ndarray, seconds: float) -> "Representation":
        finite = np.isfinite(vectors).all(axis=1)
        return cls(person, vectors, seconds) if finite.all() else cls(person[finite], vectors[finite], seconds)

    def of(self, person: np.ndarray) -> np.ndarray:
        return self.vectors[np.searchsorted(self.person, person)]


class Baselines:
    """Places are labelled once, and each baseline is charged for it as if it had run alone."""

    def __init__(self, diaries: Diaries) -> None:
        self.diaries = diaries
        self.labelling_seconds = 0.0

    def represent(self, name: str, progress: Progress = silent) -> Representation:
        try:
            method = import_module(f"ace.baselines.{name}")
        except ModuleNotFoundError as error:
            if error.name != "transformers":
                raise
            raise Unavailable("It needs transformers: pip install 'ace-mobility[text]'") from error
        started = time.perf_counter()
        _ = self.diaries.labels
        self.labelling_seconds += time.perf_counter() - started
        started = time.perf_counter()
        vectors = method.person_vectors(self.diaries, progress)
        seconds = self.labelling_seconds + time.perf_counter() - started
        return Representation.of_finite(self.diaries.person, vectors, seconds)
