"""The comparison stage."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ace.core.progress import Progress, silent
from ace.core.tables import Source
from ace.experiment.folder import Folder
from ace.stays.chains import DayType


def compare_methods(
    folder: Folder,
    truth: Source | None,
    truth_column: str | None,
    day_type: DayType | None,
    methods: Sequence[str] | None,
    settings: Mapping[str, Any],
    progress: Progress = silent,
) -> pd.DataFrame:
    raise NotImplementedError
