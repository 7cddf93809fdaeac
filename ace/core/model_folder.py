"""A folder with one trained model: when training may write there, and opening what it left."""

import logging
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import torch

from ace.core.errors import InputError
from ace.core.lock import locked
from ace.core.training import save_tensors

log = logging.getLogger(__name__)

MODEL_FILE = "model.pt"
REPLACE = "Choose another --out, or add --force to replace it."


@dataclass(frozen=True)
class Run:
    folder: Path
    fingerprint: str
    finished: bool  # the folder's model is of these inputs already

    def checkpoint(self, stage: str = "") -> Path:
        """Where a stage of training keeps its state, to resume from."""
        return self.folder / f"checkpoint-{self.fingerprint}{stage and '-'}{stage}.pt"


@dataclass(frozen=True)
class ModelKind:
    noun: str  # as in "a forecaster"
    command: str  # that trains one; it is saved, and tells the kinds apart
    format_version: int

    @contextmanager
    def training(
        self, out: str | os.PathLike[str], fingerprint: str, outputs: tuple[str, ...], force: bool
    ) -> Iterator[Run]:
        """Hold a folder, in which the block trains and saves a model unless the run is `finished`.

        `fingerprint` is a hexadecimal digest of the inputs, and `outputs` are the other files that the block writes.
        Without `force`, neither a model of other inputs nor someone else's file is replaced. An old model stays until
        the new one is saved, and checkpoints until the block succeeds.
        """
        folder = Path(out).expanduser()
        if folder.is_file():
            raise InputError(f"{folder} is a file. Give a folder for the {self.noun}.")
        with locked(folder):
            run = Run(folder, fingerprint, not force and self._is_finished(folder, fingerprint, outputs))
            if not run.finished and _checkpoints(folder, fingerprint):
                log.info("Resuming from the last finished epoch.")
            yield run
            # While the old model stands, a replacement that was cut off can still be resumed.
            for leftover in _checkpoints(folder, fingerprint if run.finished else "[0-9a-f]" * len(fingerprint)):
                leftover.unlink()

    def save(self, folder: Path, fingerprint: str, content: dict[str, Any]) -> None:
        """`content` holds tensors and plain Python values."""
        label = {"format_version": self.format_version, "command": self.command, "fingerprint": fingerprint}
        save_tensors(folder / MODEL_FILE, content | label)

    @contextmanager
    def opening(self, folder: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
        """What was saved, with its `fingerprint`, on the CPU. If the block cannot rebuild the model, it is damaged."""
        path = Path(folder).expanduser() / MODEL_FILE
        if not path.is_file():
            raise InputError(
                f"{folder} holds no finished {self.noun}. Give the folder that `{self.command} --out` named; "
                "if that run was cut off, repeat its command."
            )
        try:
            with ZipFile(path) as archive:
                if archive.testzip():  # torch does not check the sums
                    raise BadZipFile
            content = torch.load(path, "cpu", weights_only=True)
            version = content["format_version"]
            if (command := content.get("command", self.command)) != self.command:
                raise InputError(f"{folder} holds a model from `{command}`, not a {self.noun}. Give another folder.")
            if version > self.format_version:
                raise InputError(f"{path} has format version {version}. Upgrade ACE to open it.")
            yield content
        except (BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, OSError):
            raise InputError(f"{path} is damaged, or is not an ACE {self.noun}. Train again with --force.") from None

    def _is_finished(self, folder: Path, fingerprint: str, outputs: tuple[str, ...]) -> bool:
        if not (folder / MODEL_FILE).exists():
            if taken := [name for name in outputs if (folder / name).exists()]:
                raise InputError(f"{folder} already has {taken[0]}. {REPLACE}")
            return False
        with self.opening(folder) as content:
            if content["fingerprint"] != fingerprint:
                raise InputError(f"{folder} has a {self.noun} of other data or settings. {REPLACE}")
        log.info("%s already holds this %s.", folder, self.noun)
        return True


def _checkpoints(folder: Path, fingerprint: str) -> list[Path]:
    return [*folder.glob(f"checkpoint-{fingerprint}.pt"), *folder.glob(f"checkpoint-{fingerprint}-*.pt")]
