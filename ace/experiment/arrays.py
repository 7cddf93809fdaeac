"""Dataclasses of arrays as .npz files, which are read without pickle."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ace.core.files import atomic

PLAIN = "plain_values"


def values_of(value: Any) -> dict[str, Any]:
    """A dataclass's fields, without the copies that `asdict` makes."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


def write_arrays(path: Path, values: dict[str, Any]) -> None:
    """Numeric arrays go in as they are; arrays of text, tuples and scalars as JSON."""
    arrays: dict[str, Any] = {n: v for n, v in values.items() if isinstance(v, np.ndarray) and v.dtype != object}
    plain = {n: {"text": v.tolist()} if isinstance(v, np.ndarray) else v for n, v in values.items() if n not in arrays}
    arrays[PLAIN] = np.frombuffer(json.dumps(plain).encode(), np.uint8)
    with atomic(path) as scratch:
        np.savez(scratch, **arrays)


def read_arrays(path: Path) -> dict[str, Any]:
    with np.load(path, allow_pickle=False) as file:
        values = dict(file)
    for name, value in json.loads(values.pop(PLAIN).tobytes()).items():
        if isinstance(value, dict):
            value = np.array(value["text"], dtype=object)
        values[name] = tuple(value) if isinstance(value, list) else value
    return values
