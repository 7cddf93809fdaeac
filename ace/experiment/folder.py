"""The experiment folder: where each file lives, what the folder was made from, and who may write to it."""

import errno
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from ace.config import Config, load_config
from ace.core.errors import AceError, InputError
from ace.core.files import PARTIAL_PREFIX, read_json, write_json
from ace.core.lock import locked
from ace.experiment.log import configure_experiment_logging

FORMAT_VERSION = 1
LIBRARIES = ("ace-mobility", "duckdb", "fast-hdbscan", "numpy", "pandas", "rasterio", "torch", "umap-learn")
SUBFOLDERS = ("prepared", "models", "logs", "embeddings", "clustering", "figures", "comparison", "share")

Stage = Literal["train", "cluster", "compare", "report"]

# Only these are ever deleted, so a user's own notes and figures in the folder are safe.
OUTPUTS: dict[Stage, tuple[str, ...]] = {
    "train": (
        "prepared/*",
        "models/best_ace_model_*.pt",
        "models/checkpoint.pt",
        "logs/training_history.csv",
        "embeddings/user_embeddings*.p*t",
        "embeddings/chain_embeddings_*.pt",
        "figures/training_history.png",
        "user_id_mapping.csv",
        "comparison/cache/*",
    ),
    "cluster": tuple(
        name.format(day_type)
        for name in (
            "clustering/quality_{}.json",
            "clustering/segments_{}.csv",
            "clustering/grid_{}.csv",
            "clustering/representatives_{}.csv",
            "clustering/model_{}.npz",
        )
        for day_type in ("overall", "weekday", "weekend")
    ),
    "compare": ("comparison/summary.*", "comparison/segments_*.csv"),
    "report": ("share/report.html", "share/tables/*", "share/figures/*", "share/zones.gpkg"),
}


class Folder:
    """A stage is finished when its last file exists. That holds because files are written whole or not at all."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root).expanduser()
        self.record_file = self.root / "experiment.json"
        self.config_file = self.root / "logs/experiment_config.json"
        self.history_file = self.root / "logs/training_history.csv"
        self.checkpoint_file = self.root / "models/checkpoint.pt"
        self.embeddings_file = self.root / "embeddings/user_embeddings.parquet"
        self.report_file = self.root / "share/report.html"

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    @property
    def model_file(self) -> Path | None:
        """The trained model, if there is one."""
        return min(self.root.glob("models/best_ace_model_*.pt"), default=None)

    @property
    def record(self) -> dict[str, Any]:
        """The format version, library versions and fingerprints; empty for a folder that holds no experiment."""
        if not self.record_file.is_file():
            return {}
        try:
            record = read_json(self.record_file)
            newer = record["format_version"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.record_file} is not the record of an ACE experiment. Use another folder."
            ) from None
        if newer:
            raise InputError(f"{self.root} has format version {record['format_version']}. Upgrade ACE to open it.")
        return record

    @property
    def config(self) -> Config:
        return load_config(self.config_file)

    def note(self, **entries: Any) -> None:
        """Add to the record."""
        write_json(self.record_file, self.record | {"format_version": FORMAT_VERSION} | entries)

    def require_embeddings(self) -> None:
        if not self.record:
            raise InputError(f"{self.root} holds no ACE experiment. Give the folder that `ace run --out` named.")
        if not self.embeddings_file.exists():
            raise InputError(f"The run in {self.root} has not finished. Repeat its command, and it will resume.")

    def clear(self, *stages: Stage) -> None:
        for stage in stages:
            for pattern in OUTPUTS[stage]:
                for path in self.root.glob(pattern):
                    if not path.is_dir():
                        path.unlink()

    def refuse_foreign(self) -> None:
        """Never write among someone else's models, logs or figures."""
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root} is a file. Give a folder for the experiment.")
        taken = [name for name in (*SUBFOLDERS, "user_id_mapping.csv") if (self / name).exists()]
        if taken and not self.record:
            raise InputError(f"{self.root} already has {taken[0]}, but is no ACE experiment. Choose another folder.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the folder against other runs, and copy the log into it."""
        try:
            with locked(self.root):
                if not self.record:
                    self.note()
                for leftover in [*self.root.glob(f"*/{PARTIAL_PREFIX}*"), *self.root.glob(f"*/*/{PARTIAL_PREFIX}*")]:
                    leftover.unlink()
                with configure_experiment_logging(self / "logs/run.log"):
                    try:
                        yield
                    except AceError as error:
                        logging.getLogger(__name__).debug("Stopped: %s", error)
                        raise
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise AceError(
                    f"There is no room left for {self.root}. The work finished so far is kept: "
                    "free some space and repeat the command."
                ) from error
            raise


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def file_name_part(text: str) -> str:
    """
    >>> file_name_part("São Paulo / centre")
    'São_Paulo_centre'
    """
    return re.sub(r"[^\w-]+", "_", text).strip("_")[:40] or "city"
