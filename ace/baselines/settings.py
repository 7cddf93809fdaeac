"""Settings for the baselines and the comparison."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class BaselineSettings:
    pass
