"""Turning users' values into settings. An unknown key or a bad value is refused, with the nearest valid one."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import date, timedelta
from typing import Any, TypeVar, get_origin

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ace.core.errors import InputError

Settings = TypeVar("Settings")


def keys_of(*kinds: Any) -> list[str]:
    return [field.name for kind in kinds for field in fields(kind)]


def validated(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """Settings of any kind. A list may be given as text with commas."""
    refuse_unknown(values, keys_of(kind))
    checked: Any = kind
    lists = {field.name for field in fields(checked) if get_origin(field.type) is tuple}
    values = {key: _items(value) if key in lists and isinstance(value, str) else value for key, value in values.items()}
    try:
        settings = TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key, advice = ".".join(map(str, fault["loc"])), fault["msg"].replace("Input should", "It must")
        if fault["type"] == "literal_error":
            choices = re.findall(r"'([\w-]+)'", advice)
            advice += f"; the nearest is {_nearest(fault['input'], choices)!r}"
        raise InputError(f"{key} is {fault['input']!r}. {advice}.") from None
    check_device(getattr(settings, "device", "auto"))
    return settings


def plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """Values as settings hold them: text for dates, lengths of time and paths.

    >>> plain({"start": date(2012, 3, 1), "step": timedelta(minutes=5), "seed": 1})
    {'start': '2012-03-01', 'step': '0:05:00', 'seed': 1}
    """
    values = dict(values)
    for key, value in values.items():
        if isinstance(value, date):
            values[key] = value.isoformat()
        elif isinstance(value, os.PathLike | timedelta | np.timedelta64):
            values[key] = str(value)
    return values


def refuse_unknown(given: Iterable[str], known: Iterable[str]) -> None:
    """A dotted key is matched by its last part, so that one given at the wrong level is still found."""
    by_name = {key.rpartition(".")[2]: key for key in known}
    if unknown := [key for key in given if key not in by_name.values()]:
        nearest = by_name[_nearest(unknown[0].rpartition(".")[2], by_name)]
        raise InputError(f"{unknown[0]} is not a setting. The nearest is {nearest}.")


def check_device(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"device is {name!r}. It must be auto, cpu, cuda or cuda:N.")


def check_split(split: tuple[float, ...]) -> None:
    """The shares for training, validation and test."""
    if len(split) != 3 or min(split) <= 0 or abs(sum(split) - 1) > 1e-6:
        raise InputError(f"split is {split}. Give three shares above 0 that add up to 1, as in 0.7,0.1,0.2.")


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _nearest(word: object, choices: Iterable[str]) -> str:
    return difflib.get_close_matches(str(word).lower(), list(choices), n=1, cutoff=0)[0]
