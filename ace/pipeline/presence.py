"""Counting an experiment's people by area, time and segment, and forecasting those counts."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.files import atomic
from ace.core.reporting.disclosure import Disclosure
from ace.core.reporting.spreadsheet import write_spreadsheet
from ace.core.tables import Source
from ace.core.validation import keys_of
from ace.experiment.clustering import load_clustering
from ace.experiment.context import load_context
from ace.experiment.folder import Folder
from ace.experiment.prepared import load_panel
from ace.personas.context import Context
from ace.personas.geography import locate_people
from ace.personas.settings import PersonaSettings
from ace.personas.zones import read_zones
from ace.pipeline.cluster import checked_day_type
from ace.segments.evidence import Panel
from ace.series.settings import GraphSettings, SeriesSettings
from ace.series.timeline import step_seconds
from ace.traffic.forecaster import Forecaster
from ace.traffic.presence import count_presence
from ace.traffic.settings import traffic_settings
from ace.traffic.training import train_on

log = logging.getLogger(__name__)

ZONE_KEYS = ("zone_id_column", "zones_layer", "zones_crs")
FROM_THE_STUDY = ("weekend_days", "holidays", "min_cell_size")


@dataclass(frozen=True, eq=False)
class PresenceForecast:
    """The tables follow the disclosure rule. The forecaster holds exact counts, which are personal data."""

    counts: pd.DataFrame  # time, area, segment, people
    forecast: pd.DataFrame  # the same, for the steps after the last day
    areas: gpd.GeoDataFrame
    forecaster: Forecaster
    path: Path


def forecast_presence(
    directory: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    zones: Source | None = None,
    day_type: str = "overall",
    step: str = "1h",
    keep_zones: bool = False,
    force: bool = False,
    **settings: Any,
) -> PresenceForecast:
    """As `ace traffic presence` does. `out` is by default the folder `presence` in the experiment's."""
    folder = Folder(directory)
    folder.require_embeddings()
    out = _checked_out(folder / "presence" if out is None else Path(out).expanduser())
    if refused := sorted(settings.keys() & set(keys_of(SeriesSettings, GraphSettings)) - set(ZONE_KEYS)):
        raise InputError(f"{refused[0]} is for reading a series or a graph, and presence has its own. Leave it out.")
    checked = traffic_settings({key: getattr(folder.config, key) for key in FROM_THE_STUDY} | settings)
    rules = Disclosure(checked.min_cell_size)
    panel, clustering = load_panel(folder), load_clustering(folder, checked_day_type(day_type))
    segment = np.full(panel.chains.n_people, -1)
    segment[clustering.person] = clustering.segments["segment"]
    shapes = _zones(folder, panel, zones, {key: getattr(checked, key) for key in ZONE_KEYS if key in settings})
    presence = count_presence(
        panel.chains,
        panel.places,
        rules.dealt_out(segment, segment < 0),
        shapes,
        step_seconds(str(step)),
        0 if keep_zones else rules.smallest,
    )
    sizes = (f"{len(presence.areas):,}", f"{shapes.index.nunique():,}", len(presence.segments))
    log.info("Counted people in %s areas, made of %s zones, and in %d groups.", *sizes)

    forecaster = train_on(presence.series(), presence.weights(), checked, out, force)
    ahead = forecaster.forecast()
    counts = presence.table(presence.times, presence.shareable(rules))
    forecast = presence.table(pd.Index(ahead["time"].unique()), ahead["forecast"].to_numpy())
    write_spreadsheet(out / "share/counts.csv", counts)
    write_spreadsheet(out / "share/forecast.csv", forecast)
    with atomic(out / "share/areas.gpkg") as scratch:
        presence.areas.to_file(scratch, layer="areas", promote_to_multi=True)
    return PresenceForecast(counts, forecast, presence.areas, forecaster, out)


def _checked_out(out: Path) -> Path:
    if Folder(out).record_file.exists():
        raise InputError(f"{out} is an experiment's own folder. Name another, such as {out / 'presence'}.")
    for folder in (out.resolve(), *out.resolve().parents):
        if folder.name == "share" and Folder(folder.parent).record_file.exists():
            raise InputError(f"{out} would hold exact counts, and share/ is for aggregates. Write it elsewhere.")
    return out


def _zones(folder: Folder, panel: Panel, source: Source | None, given: Mapping[str, Any]) -> gpd.GeoSeries:
    """The zones of the study area by id: the experiment's own, or those of `source`."""
    if source is None:
        context, settings = load_context(folder), replace(folder.config.part(PersonaSettings), **given)
    else:
        settings = PersonaSettings(min_cell_size=folder.config.min_cell_size, **given)
        context = Context(zones=read_zones(source, settings))
    geography = locate_people(context, panel.places, panel.chains.n_people, settings)
    if geography is None:
        raise InputError(f"The experiment in {folder.root} has no zones to count people in. Add --zones.")
    return geography.zones
