"""From a city's files to a folder with a road model and its test figures."""

import logging
import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ace.core.errors import InputError
from ace.core.files import write_csv, write_json
from ace.core.sources import Source
from ace.core.terminal import progress_bars
from ace.core.validation import keys_of
from ace.places.digest import digest
from ace.roads.city import City
from ace.roads.distillation import Teacher
from ace.roads.reading.city import read_city
from ace.roads.reading.settings import ReadingSettings
from ace.roads.settings import road_settings
from ace.roads.stages import fit
from ace.roads.tasks import TASKS
from ace.roads.trained import KIND, RoadModel, load, plain_fields, save
from ace.series.grids import Grid
from ace.series.settings import GraphSettings, SeriesSettings
from ace.series.timeline import step_text

log = logging.getLogger(__name__)

OUTPUTS = ("metrics.json", "training_history.csv")


def train(
    city: Source | None = None,
    trips: Source | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    states: Grid | None = None,
    graph: Grid | None = None,
    force: bool = False,
    **settings: Any,
) -> RoadModel:
    """Train and score one model for every task that the data allow, as `ace roads train` does.

    The same inputs resume an unfinished run and return a finished one. Without `out`, nothing is written.
    """
    data = read_city(city, trips, states, graph, road_settings(settings))
    _describe(data)
    left_out = _left_out(data)
    if out is None:
        return _trained(data, left_out, lambda stage: None)
    with KIND.training(out, _fingerprint(data), OUTPUTS, force) as run:
        if run.finished:
            model = load(run.folder, data.settings.device)
        else:
            model = _trained(data, left_out, run.checkpoint)
            save(model, run.folder, run.fingerprint)
        write_json(run.folder / OUTPUTS[0], model.metrics)
        write_csv(run.folder / OUTPUTS[1], pd.DataFrame(model.history))
    return model


def _trained(city: City, left_out: dict[str, str], checkpoint: Callable[[str], Path | None]) -> RoadModel:
    names = [name for name in TASKS if name not in left_out]
    torch.manual_seed(city.settings.seed)
    teacher = Teacher(city) if city.settings.distil else None
    with progress_bars() as progress:
        network, history = fit(city, names, teacher, checkpoint, progress)
        model = RoadModel(city, network, names, history=history)
        model.metrics = model.score(city.parts["test"], names, progress) | {"left_out": left_out}
    model.metrics["trips"] = {name: len(part.trips) for name, part in city.parts.items()}
    if teacher:
        model.metrics["vocabulary"] = teacher.report
    return model


def _left_out(city: City) -> dict[str, str]:
    """The tasks that will not be trained, each with the reason."""
    wanted = city.settings.tasks
    lacking = {name: reason for name, kind in TASKS.items() if (reason := kind.lacks(city))}
    if len(lacking) == len(TASKS):
        raise InputError(f"Nothing can be trained: {'; '.join(dict.fromkeys(lacking.values()))}. Give more data.")
    if refused := [name for name in wanted if name in lacking]:
        raise InputError(f"{refused[0]} cannot be trained, as {lacking[refused[0]]}. Leave it out of tasks.")
    for reason in dict.fromkeys(lacking.values() if not wanted else []):
        log.info("Left out: %s, as %s.", ", ".join(name for name in lacking if lacking[name] == reason), reason)
    left_out = {name: "the tasks setting does not name it" for name in TASKS if wanted and name not in wanted} | lacking
    if city.settings.distil and "next_hop" in left_out:
        raise InputError(f"distil teaches next_hop, which is left out, as {left_out['next_hop']}. Turn it off.")
    return left_out


def _describe(city: City) -> None:
    network, states = city.network, city.measured or city.training.truth
    clock = f"in {city.zone}" if city.zone else "as written"
    log.info(f"Roads:    {len(network):,}, with {len(network.links):,} links; times are {clock}.")
    if len(city.trips):
        counts = (len(part.trips) for part in city.parts.values())
        log.info("Trips:    {:,} for training, {:,} for validation and {:,} for the test.".format(*counts))
    if len(states):
        origin = "readings" if city.measured else "speeds from the training trips"
        slots = "with no times" if np.isnan(states.start) else f"in slots of {step_text(states.step)}"
        log.info(f"States:   {len(states):,} {origin}, {slots}.")


def _fingerprint(city: City) -> str:
    """Of the content, so that a file saved another way is the same input."""
    inert = (*keys_of(ReadingSettings, SeriesSettings, GraphSettings), "device")
    learning = {key: value for key, value in asdict(city.settings).items() if key not in inert}
    holders = (city.network, city.trips, city.measured or city.training.truth)
    return digest(learning, city.zone, *(value for holder in holders for value in plain_fields(holder).values()))
