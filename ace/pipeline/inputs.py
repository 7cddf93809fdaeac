"""What a job is given: its settings, and its tables as paths or DataFrames."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ace.config import SHORT_NAMES, Config, load_config
from ace.core.errors import InputError
from ace.core.tables import Source

TABLE_KEYS = ("stay_data_path", "poi_path", "zones_path", "census_path", "weights_path")


@dataclass(frozen=True, eq=False)
class Inputs:
    config: Config
    frames: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by the key whose path they stand in for

    @classmethod
    def given(cls, file: str | os.PathLike[str] | Mapping[str, Any] | None, values: Mapping[str, Any]) -> "Inputs":
        """From a configuration file, and settings that win over it."""
        settings, frames = split_frames(values)
        return cls(load_config(file, **settings), frames)

    def source(self, key: str) -> Source | None:
        """The DataFrame or the path given for one of `TABLE_KEYS`."""
        return self.frames[key] if key in self.frames else getattr(self.config, key) or None


def split_frames(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The plain settings, with None for each table that came as a DataFrame, and those DataFrames."""
    settings = {SHORT_NAMES.get(key, key): value for key, value in values.items()}
    frames = {key: value for key, value in settings.items() if isinstance(value, pd.DataFrame)}
    if refused := sorted(frames.keys() - set(TABLE_KEYS)):
        raise InputError(f"{refused[0]} cannot be a DataFrame. Give a path.")
    return settings | dict.fromkeys(frames), frames
