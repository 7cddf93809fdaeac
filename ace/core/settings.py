"""Declaring settings. Each stage owns a plain dataclass of them, which `ace.config` validates with pydantic."""

from dataclasses import field
from typing import Any


def setting(default: Any, description: str, **bounds: float) -> Any:
    """A dataclass field with its line of help and any of pydantic's bounds `ge`, `gt`, `le` and `lt`."""
    metadata = {"description": description, **bounds}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)
