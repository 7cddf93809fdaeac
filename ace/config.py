"""Every stage's settings as one validated, flat configuration."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, with_config

from ace.baselines.settings import BaselineSettings
from ace.core.errors import InputError
from ace.core.settings import setting
from ace.core.validation import Settings, keys_of, refuse_unknown, validated
from ace.encoder.settings import ModelSettings, TrainingSettings, with_recipe
from ace.personas.settings import PersonaSettings
from ace.places.settings import PlaceSettings
from ace.segments.settings import SegmentSettings
from ace.stays.settings import StaySettings

# The short names that commands and `ace.run` have for their inputs.
SHORT_NAMES = {
    "stays": "stay_data_path",
    "raster": "aether_tif_path",
    "pois": "poi_path",
    "zones": "zones_path",
    "census": "census_path",
    "weights": "weights_path",
}
PUBLISHED_STAYS = {"min_stays_per_chain": 2}


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    stay_data_path: str | None = setting(None, "The stay file, or a folder or glob of them.")
    city: str = setting("city", "A name for the study area, used in file names and the report.")
    save_dir: str = setting("runs", "Without --out, experiments go in SAVE_DIR/experiments/NAME.")
    experiment_name: str | None = setting(None, "That NAME; by default it is made from the settings and the time.")
    plot_losses: bool = setting(True, "Draw the losses in figures/training_history.png.")
    show_progress_bars: bool = setting(True, "Show progress bars in a terminal.")


@with_config(ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False))
@dataclass(frozen=True, kw_only=True)
class Config(
    BaselineSettings, PersonaSettings, SegmentSettings, TrainingSettings, PlaceSettings, StaySettings, RunSettings
):
    def part(self, kind: type[Settings]) -> Settings:
        """One stage's settings alone."""
        return kind(**{name: getattr(self, name) for name in keys_of(kind)})

    def changed(self, values: Mapping[str, Any], allowed: Iterable[str], purpose: str) -> "Config":
        """A copy with new values for some of the `allowed` keys; others may only repeat what they are.

        `purpose` completes "cannot be changed when".
        """
        config, allowed = load_config(asdict(self), **values), list(allowed)
        if refused := [key for key in config.differences(self) if key not in allowed]:
            raise InputError(f"{refused[0]} cannot be changed when {purpose}. These can: {', '.join(allowed)}.")
        return config

    def differences(self, other: "Config") -> list[str]:
        """The keys whose values differ. Two ways to write one path do not."""
        mine, theirs = asdict(self.with_absolute_paths()), asdict(other.with_absolute_paths())
        return [key for key in mine if mine[key] != theirs[key]]

    def with_absolute_paths(self) -> "Config":
        """The settings as they are saved, so that they hold from any working directory."""
        given = {key: value for key in keys_of(Config) if key.endswith("_path") and (value := getattr(self, key))}
        paths: dict[str, Any] = {key: str(Path(value).expanduser().absolute()) for key, value in given.items()}
        return replace(self, **paths)


SECTIONS: dict[str, Any] = {
    "Run": RunSettings,
    "Stays": StaySettings,
    "Places": PlaceSettings,
    "Training": TrainingSettings,
    "Model": ModelSettings,
    "Segments": SegmentSettings,
    "Personas": PersonaSettings,
    "Baselines": BaselineSettings,
}


def load_config(file: str | os.PathLike[str] | Mapping[str, Any] | None = None, /, **values: Any) -> Config:
    """`values` over the file's, over the recipe's defaults. Keys may be dotted, as in `model.d_input`."""
    base = _nested(load_json(file) if isinstance(file, str | os.PathLike) else file or {})
    values = _nested(values)
    known = [*keys_of(Config), *(f"model.{key}" for key in keys_of(ModelSettings))]
    for given in (base, values):
        if not isinstance(given.get("model", {}), Mapping):
            raise InputError(f"model is {given['model']!r}, but holds settings of its own, as in model.d_input=128.")
        refuse_unknown([*given, *(f"model.{key}" for key in given.get("model", {}))], known)
    if values.get("recipe", base.get("recipe")) != base.get("recipe", values.get("recipe")):
        # A saved configuration spells out its recipe's defaults, which are no choices of the user's.
        base = _without(base, asdict(load_config(recipe=base["recipe"])))
    given = base | values | {"model": {**base.get("model", {}), **values.get("model", {})}}
    return _validate((PUBLISHED_STAYS if given.get("recipe") == "published" else {}) | with_recipe(given))


def load_json(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The object in a configuration file."""
    try:
        values = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"The configuration file {path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"The configuration file {path} is not valid JSON: {error}.") from None
    if not isinstance(values, dict):
        raise InputError(f'The configuration file {path} must hold one object, as in {{"seed": 101}}.')
    return values


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A value stays text until its key's type is known, but for null, lists and objects.

    >>> parse_assignments(["city=007", "segments=null", 'holidays=["2025-12-25"]'])
    {'city': '007', 'segments': None, 'holidays': ['2025-12-25']}
    """
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in --set seed=7, but got {assignment!r}.")
        try:
            values[key.strip()] = json.loads(text) if text == "null" or text.startswith(("[", "{")) else text
        except ValueError as error:
            raise InputError(f"The value of {key}, {text}, is not valid JSON: {error}.") from None
    return values


def _without(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in values.items() if value != defaults[key]}
    return changed | ({"model": _without(changed["model"], defaults["model"])} if "model" in changed else {})


def _nested(values: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in values.items():
        key, dot, inner = SHORT_NAMES.get(key, key).partition(".")
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        value = {inner: value} if dot else value
        both_hold_keys = isinstance(value, Mapping) and isinstance(nested.get(key), Mapping)
        nested[key] = {**nested[key], **value} if both_hold_keys else value
    return nested


def _validate(values: dict[str, Any]) -> Config:
    config = validated(Config, values)
    model = config.model
    if model.d_input % model.nhead:
        nearest = max(1, round(model.d_input / model.nhead)) * model.nhead
        raise InputError(f"model.d_input is {model.d_input}, but must be a multiple of model.nhead, such as {nearest}.")
    if model.user_embedding_mode != "mean" and not model.use_prompt_token:
        raise InputError(
            f"model.user_embedding_mode is {model.user_embedding_mode!r}, which needs the prompt token. "
            "Set it to mean, or set model.use_prompt_token=true."
        )
    if not (config.supcon_weight or config.mam_weight or config.time_use_weight):
        raise InputError("supcon_weight, mam_weight and time_use_weight are all 0, so nothing would be learned.")
    if config.experiment_name and not re.fullmatch(r"(?!\.\.?$)[^/\\:\0]+", config.experiment_name):
        raise InputError(f"experiment_name is {config.experiment_name!r}, but must be a name. For a path, use --out.")
    return config
