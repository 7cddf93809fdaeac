"""The Python interface: `ace.run`, `ace.open`, `ace.check` and the experiment that they return."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ace.config import Config
from ace.core.arrays import unit_rows
from ace.core.errors import InputError
from ace.core.progress import Progress
from ace.core.tables import Source
from ace.core.terminal import notices, progress_bars
from ace.experiment.clustering import has_clustering, load_clustering
from ace.experiment.embeddings import load_user_ids, load_vectors
from ace.experiment.folder import Folder
from ace.experiment.naming import last_run
from ace.experiment.prepared import load_check
from ace.pipeline.cluster import checked_day_type, clustering_config, find_clusterings, keep_clustering
from ace.pipeline.context import change_context
from ace.pipeline.inputs import Inputs
from ace.pipeline.report import write_report
from ace.pipeline.run import check_inputs, run_stages
from ace.segments.clustering import Clustering
from ace.stays.check import DataCheck

if TYPE_CHECKING:
    from ace.personas.findings import Findings

PathLike = str | os.PathLike[str]


class Experiment:
    """A trained model with its vectors and segments. `day_type` is "overall", "weekday" or "weekend"."""

    def __init__(self, folder: Folder) -> None:
        folder.require_embeddings()
        self.folder = Folder(folder.root.absolute())
        self._fingerprint = folder.record["fingerprint"]

    def __repr__(self) -> str:
        return f"Experiment({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self.folder.root

    @property
    def config(self) -> Config:
        return self.folder.config

    def check(self) -> DataCheck:
        """How the stay file was read, and what looked suspect."""
        return load_check(self.folder)

    def history(self) -> pd.DataFrame:
        """The losses, one row an epoch."""
        return pd.read_csv(self.folder.history_file)

    def embeddings(self, day_type: str = "overall") -> pd.DataFrame:
        """One row for each person who has a day of this type, indexed by `user_id`."""
        person, vectors = load_vectors(self.folder, checked_day_type(day_type))
        ids = pd.Index(load_user_ids(self.folder)[person], dtype="str", name="user_id")
        return pd.DataFrame(vectors, ids, copy=False)

    def is_clustered(self, day_type: str = "overall") -> bool:
        """Whether segments of this day type have been saved."""
        return has_clustering(self.folder, checked_day_type(day_type))

    def clustering(self, day_type: str = "overall") -> Clustering:
        """The saved segments with their grid, evidence and representatives."""
        return load_clustering(self.folder, checked_day_type(day_type))

    def segments(self, day_type: str = "overall") -> pd.DataFrame:
        """`user_id` and `segment`: 0 is the largest, -1 unassigned."""
        return self.clustering(day_type).segments

    def quality(self, day_type: str = "overall") -> dict[str, Any]:
        """The verdict and the evidence for it."""
        return self.clustering(day_type).quality

    def explore(self, day_type: str = "overall", **settings: Any) -> Clustering:
        """Cluster with other settings, such as `segments=8`, without saving."""
        config = clustering_config(self.folder, settings)
        with _reporting(config) as progress:
            return next(find_clusterings(self.folder, [checked_day_type(day_type)], config, progress))

    def save(self, clustering: Clustering) -> None:
        """Keep a result of `explore` as this experiment's segments."""
        with self._writing():
            person, vectors = load_vectors(self.folder, clustering.day_type)
            found, same_people = (
                clustering.found,
                load_user_ids(self.folder)[person].tolist() == list(clustering.user_ids),
            )
            # Its members are copies of some of the vectors that it was found in.
            members = found.assigner.members[:10]
            same_width = same_people and members.shape[1] == vectors.shape[1]
            if not (same_width and np.all((unit_rows(vectors) @ members.T).max(axis=0, initial=0) > 1 - 1e-5)):
                raise InputError(f"This clustering is not of the vectors in {self.path}.")
            keep_clustering(self.folder, clustering)

    def cluster(self, day_type: str = "overall", **settings: Any) -> pd.DataFrame:
        """Cluster again, save the result, and return its segments."""
        clustering = self.explore(day_type, **settings)
        self.save(clustering)
        return clustering.segments

    def assign(self, stays: Source, **settings: Any) -> pd.DataFrame:
        """Place the people of another stay file in the saved segments."""
        from ace.pipeline.assign import assign_people

        with _reporting(self.config) as progress:
            return assign_people(self.folder, {"stays": stays, **settings}, progress=progress)

    def personas(self, day_type: str = "overall") -> pd.DataFrame:
        """One row a segment: its name, description, size and habits."""
        from ace.pipeline.findings import persona_table

        return persona_table(self.folder, checked_day_type(day_type))

    def findings(self) -> "Findings":
        """The report's tables and figures, without writing anything. They follow the names file as it is now."""
        from ace.pipeline.findings import load_findings

        return load_findings(self.folder)

    def report(self, **settings: Any) -> Path:
        """Write `share/` and return the report's path. Settings such as `zones` and `census` are kept for later."""
        with self._writing() as progress:
            change_context(self.folder, settings, progress)
            return write_report(self.folder, progress)

    def compare(
        self,
        truth: Source | None = None,
        truth_column: str | None = None,
        day_type: str | None = None,
        methods: Sequence[str] | None = None,
        **settings: Any,
    ) -> pd.DataFrame:
        """ACE beside the baselines, one row a method. An existing report gains the table."""
        from ace.pipeline.compare import compare_methods

        known_type = checked_day_type(day_type) if day_type else None
        with self._writing() as progress:
            summary = compare_methods(self.folder, truth, truth_column, known_type, methods, settings, progress)
            if self.folder.report_file.exists():
                write_report(self.folder, progress)
            return summary

    @contextmanager
    def _writing(self) -> Iterator[Progress]:
        self.folder.require_embeddings()
        with self.folder.writing(), _reporting(self.config) as progress:
            if self.folder.record["fingerprint"] != self._fingerprint:
                raise InputError(f"{self.path} has been trained again since it was opened. Open it anew.")
            yield progress


def run(
    stays: Source | None = None,
    out: PathLike | None = None,
    *,
    config: PathLike | Mapping[str, Any] | None = None,
    force: bool = False,
    **settings: Any,
) -> Experiment:
    """Run the whole job, as `ace run` does.

    `settings` are `raster`, `pois`, `zones`, `census`, `weights` and any configuration key. Tables may be DataFrames.
    """
    return _run(stays, out, config, force, settings, train_only=False)


def train(
    stays: Source | None = None,
    out: PathLike | None = None,
    *,
    config: PathLike | Mapping[str, Any] | None = None,
    force: bool = False,
    **settings: Any,
) -> Experiment:
    """As `run`, but stop once the vectors are exported."""
    return _run(stays, out, config, force, settings, train_only=True)


def check(
    stays: Source | None = None, *, config: PathLike | Mapping[str, Any] | None = None, **settings: Any
) -> DataCheck:
    """Read and check every input, without training."""
    return check_inputs(_inputs(stays, config, settings))[0].prepared.check


def open(path: PathLike | None = None) -> Experiment:
    """The experiment in a folder; by default the last run made from the working directory."""
    return Experiment(last_run() if path is None else Folder(path))


def _inputs(stays: Source | None, config: Any, settings: dict[str, Any]) -> Inputs:
    return Inputs.given(config, settings if stays is None else {"stays": stays, **settings})


def _run(stays: Any, out: Any, config: Any, force: bool, settings: dict[str, Any], train_only: bool) -> Experiment:
    inputs = _inputs(stays, config, settings)
    with _reporting(inputs.config) as progress:
        return Experiment(run_stages(inputs, out, force, train_only, progress, _give_advice))


@contextmanager
def _reporting(config: Config) -> Iterator[Progress]:
    """Progress and notices as the commands show them. With `show_progress_bars` off, only warnings."""
    level = logging.INFO if config.show_progress_bars else logging.WARNING
    with notices(level), progress_bars(config.show_progress_bars) as progress:
        yield progress


def _give_advice(check: DataCheck) -> None:
    for advice in check.advice:
        logging.getLogger(__name__).warning("%s", advice)
