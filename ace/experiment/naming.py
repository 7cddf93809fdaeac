"""Finding an experiment's folder: by its name, by its fingerprint, or as the last one made."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ace.config import Config
from ace.core.errors import InputError
from ace.core.files import atomic
from ace.experiment.folder import Folder, file_name_part

LAST_RUN = Path(".ace/last_run")


def make_experiment_name(config: Config, source: str) -> str:
    """The main modelling settings and the time."""
    model = config.model
    settings = f"{config.recipe}_d{model.d_input}_{model.user_embedding_mode}_mask-{model.mam_mask_mode}"
    return f"{file_name_part(config.city)}_{source}_{settings}_{datetime.now():%Y%m%d-%H%M%S}"


def make_ace_experiment_paths(config: Config, source: str, fingerprint: str | None = None) -> Folder:
    """The folder under `save_dir`: the named one, else the one with this fingerprint, else a new one."""
    experiments = Path(config.save_dir).expanduser() / "experiments"
    if config.experiment_name:
        return Folder(experiments / config.experiment_name)
    for record in sorted(experiments.glob("*/experiment.json")):
        with suppress(InputError):  # someone else's folder is no reason to stop
            if fingerprint and Folder(record.parent).record.get("fingerprint") == fingerprint:
                return Folder(record.parent)
    return Folder(experiments / f"{make_experiment_name(config, source)}_{(fingerprint or '')[:6]}".rstrip("_"))


def remember_run(folder: Folder) -> None:
    with suppress(OSError), atomic(LAST_RUN) as scratch:  # the working directory may be read-only
        scratch.write_text(str(folder.root.resolve()), encoding="utf-8")


def last_run() -> Folder:
    """The last run made from the working directory, or from the nearest one above it."""
    for directory in (Path.cwd(), *Path.cwd().parents):
        if (directory / LAST_RUN).is_file():
            return Folder((directory / LAST_RUN).read_text(encoding="utf-8"))
    raise InputError(
        "No run has been made from this directory. Name an experiment's folder, or start with `make demo`."
    )
