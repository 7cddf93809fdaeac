"""The report stage."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ace.core.progress import Progress, silent
from ace.experiment.folder import Folder
from ace.pipeline.inputs import Inputs
from ace.places.pois import Pois
from ace.stays.chains import Chains, DayType


@dataclass(frozen=True, eq=False)
class Context:
    """What personas draw on besides the stays."""


def read_context(
    inputs: Inputs, chains: Chains, places: pd.DataFrame, pois: Pois | None, progress: Progress = silent
) -> Context:
    return Context()


def save_context(folder: Folder, context: Context) -> None:
    pass


def change_context(folder: Folder, values: Mapping[str, Any], progress: Progress = silent) -> None:
    pass


def write_report(folder: Folder, progress: Progress = silent) -> Path:
    return folder.report_file


def persona_table(folder: Folder, day_type: DayType) -> pd.DataFrame:
    raise NotImplementedError
