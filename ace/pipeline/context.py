"""Reading, checking and keeping what personas draw on besides the stays."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from ace.config import Config
from ace.core.errors import InputError
from ace.core.files import write_json
from ace.core.progress import Progress, renamed, silent
from ace.core.validation import keys_of
from ace.experiment.context import load_context, store_context, stored_bytes
from ace.experiment.folder import Folder
from ace.experiment.prepared import load_check, load_panel, load_pois
from ace.personas.census import read_census
from ace.personas.context import Context
from ace.personas.functions import raster_classes
from ace.personas.geography import locate_people
from ace.personas.settings import PersonaSettings
from ace.personas.weights import read_weights
from ace.personas.zones import read_zones
from ace.pipeline.inputs import Inputs, split_frames
from ace.places.digest import digest
from ace.places.pois import Pois
from ace.stays.chains import Chains

log = logging.getLogger(__name__)

REPORT_KEYS = [*keys_of(PersonaSettings), "city"]
# Each part of the context, with the key of its source and then the other keys that it is read by.
READ_BY = {
    "zones": ("zones_path", "zones_layer", "zones_crs"),
    "census": ("census_path",),
    "weights": ("weights_path", "weight_column"),
    "classes": ("function_raster_path",),
}


def read_context(
    inputs: Inputs, chains: Chains, places: pd.DataFrame, pois: Pois | None, progress: Progress = silent
) -> Context:
    """Read the zones, census, weights and function raster, and check that they fit the stays and each other."""
    context = Context(**{part: _read(part, inputs, chains, places, progress) for part in READ_BY})
    _check(context, inputs.config, chains, places, pois is not None)
    return context


def save_context(folder: Folder, context: Context) -> None:
    """Keep the context, and remove a report that was made from another, or with other settings."""
    store_context(folder, context)
    config = folder.config
    settings = {key: getattr(config, key) for key in (*REPORT_KEYS, "poi_radius") if not key.endswith("_path")}
    key = digest(*stored_bytes(folder), settings, load_check(folder).to_dict())
    if folder.record.get("report_key") != key:
        folder.clear("report")
        folder.note(report_key=key)


def change_context(folder: Folder, values: Mapping[str, Any], progress: Progress = silent) -> None:
    """Change persona settings for good. Only the files that they concern are read again; a path of None removes one."""
    if not values:
        return
    settings, frames = split_frames(values)
    config = folder.config.changed(settings, REPORT_KEYS, "writing a report").with_absolute_paths()
    inputs, panel, context = Inputs(config, frames), load_panel(folder), load_context(folder)
    for part, (source_key, *others) in READ_BY.items():
        if source_key not in settings and not settings.keys() & set(others):
            continue
        if source_key not in settings and inputs.source(source_key) is None and getattr(context, part) is not None:
            raise InputError(f"The {part} came as a DataFrame. Give it again, together with the new setting.")
        context = replace(context, **{part: _read(part, inputs, panel.chains, panel.places, progress)})
    _check(context, config, panel.chains, panel.places, load_pois(folder) is not None)
    write_json(folder.config_file, asdict(config))
    save_context(folder, context)


def with_report_changes(folder: Folder, config: Config, context: Context, same_model: bool) -> tuple[Config, Context]:
    """A run's settings and context, but for what `ace report` has changed since a run that asked for the same.

    With a new model, only the smallest cell is kept.
    """
    asked = folder.record.get("report_settings", {})
    saved, now = (report_settings(folder.config), report_settings(config)) if asked else ({}, {})
    kept = [key for key in now if asked.get(key) == now[key] != saved[key] and (same_model or key == "min_cell_size")]
    if not kept:
        return config, context
    log.info("Keeping %s from `ace report`.", ", ".join(kept))
    parts = [part for part, keys in READ_BY.items() if set(keys) & set(kept)]
    stored_config, stored_context = folder.config, load_context(folder) if parts else context
    context = replace(context, **{part: getattr(stored_context, part) for part in parts})
    return replace(config, **{key: getattr(stored_config, key) for key in kept}), context


def report_settings(config: Config) -> dict[str, str]:
    absolute = config.with_absolute_paths()
    return {key: repr(getattr(absolute, key)) for key in REPORT_KEYS}


def function_source(context: Context, settings: PersonaSettings, chains: Chains, has_pois: bool) -> str:
    """What tells each place's function."""
    given = {"raster": context.classes is not None, "labels": bool(chains.label_names), "pois": has_pois, "roles": True}
    first_given = next(name for name, is_given in given.items() if is_given)
    source: str = settings.place_functions or first_given
    if not given[source]:
        needed = {"raster": "function_raster_path", "labels": "--label-column", "pois": "--pois"}[source]
        raise InputError(f"place_functions is {source!r}, which needs {needed}. Give that, or set it to null.")
    return source


def _read(part: str, inputs: Inputs, chains: Chains, places: pd.DataFrame, progress: Progress) -> Any:
    source = inputs.source(READ_BY[part][0])
    if source is None:
        return None
    if part == "zones":
        return read_zones(source, inputs.config)
    if part == "census":
        return read_census(source)
    if part == "weights":
        return read_weights(source, chains.user_ids, inputs.config)
    return raster_classes(str(source), places, renamed(progress, "Reading place functions"))


def _check(context: Context, config: Config, chains: Chains, places: pd.DataFrame, has_pois: bool) -> None:
    function_source(context, config, chains, has_pois)
    geography = locate_people(context, places, chains.n_people, config)
    if geography is None:
        return
    if geography.anchor != "home" and not config.locate_by:
        log.warning("Few homes are known, so maps and census describe each person's main place, and say so.")
    located = geography.zone[geography.zone >= 0]
    if 2 * len(located) < chains.n_people:
        log.warning("Only %s people are in a zone; maps and census rest on them.", f"{len(located):,}")
    if geography.traits is not None and (lacking := geography.traits.isna().all(axis=1).to_numpy()[located].sum()):
        log.warning("The census has no figures for the zones of %s people, who are left out of it.", f"{lacking:,}")
