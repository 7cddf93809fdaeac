"""A trained road model: scoring it, asking it, and keeping it in a file."""

import os
from copy import deepcopy
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import torch

from ace.core.devices import resolve_device
from ace.core.errors import InputError
from ace.core.model_folder import ModelKind
from ace.core.progress import Progress, silent
from ace.core.sources import Source
from ace.core.validation import check_device
from ace.roads.city import City, Part
from ace.roads.model.backbone import Blueprint
from ace.roads.model.bigcity import BIGCity
from ace.roads.model.units import Feeder
from ace.roads.network import Network
from ace.roads.reading.city import connected
from ace.roads.reading.given import read_given, unseen
from ace.roads.settings import road_settings
from ace.roads.states import States
from ace.roads.tasks import TASKS
from ace.roads.tasks.base import Task
from ace.roads.tasks.search import Search
from ace.roads.trips import Trips
from ace.series.grids import Grid

KIND = ModelKind("road model", "ace roads train", format_version=1)


@dataclass(eq=False, repr=False)
class RoadModel:
    """One model of a city, with the roads, trips and states that it was trained and tested on."""

    city: City
    model: BIGCity
    tasks: list[str]
    metrics: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"RoadModel({len(self.city.network):,} roads, tasks={self.tasks})"

    @cached_property
    def _tasks(self) -> dict[str, Task]:
        # Answers come from a copy with LoRA folded into the backbone's weights, which is faster.
        merged, feeder = deepcopy(self.model), Feeder(self.city)
        merged.backbone.gpt2.merge_adapter()
        return {name: TASKS[name](merged, feeder) for name in self.tasks}

    @property
    def _search(self) -> Search | None:
        return cast(Search | None, self._tasks.get(Search.name))

    @torch.no_grad()
    def score(self, part: Part, names: list[str], progress: Progress = silent) -> dict[str, Any]:
        scores = {}
        for done, name in enumerate(names, 1):
            scores[name] = self._tasks[name].score(part)
            progress("Scoring", done, len(names))
        return scores

    def evaluate(
        self, trips: Source | None = None, states: Grid | None = None, progress: Progress = silent, **settings: Any
    ) -> dict[str, Any]:
        """The figures of `metrics.json`, worked out afresh: on the test part, or on other trips or states."""
        given = {True: trips is not None, False: states is not None}
        names = [name for name in self.tasks if given[TASKS[name].on_trips] or not any(given.values())]
        if not names:
            raise InputError(f"The model has no task for these data. Its tasks are {', '.join(self.tasks)}.")
        part = unseen(read_given(self.city, trips, states, settings, scored=True), self.city)
        if trips is not None:
            part = replace(part, trips=connected(part.trips, self.city.network))
        return self.score(part, names, progress)

    @torch.no_grad()
    def predict(
        self,
        task: str,
        trips: Source | None = None,
        *,
        states: Grid | None = None,
        among: Source | None = None,
        **settings: Any,
    ) -> pd.DataFrame:
        """A task's answers. `states` replace the model's own, and `among` is where a search looks.

        `settings` say how to read these files, as `timezone` does.
        """
        asked = self._task(task)
        if asked.on_trips != (trips is not None):
            raise InputError(
                f"{asked.name} needs a trip file." if asked.on_trips else f"{asked.name} reads no trips; give --states."
            )
        if among is not None and not isinstance(asked, Search):
            raise InputError(f"--among says where search looks, and means nothing to {asked.name}. Leave it out.")
        part = read_given(self.city, trips, states, settings)
        if trips is not None:
            part = replace(part, trips=asked.prepared(part.trips))
        if isinstance(asked, Search) and among is not None:
            return asked.predict(part, asked.prepared(read_given(self.city, among, None, settings).trips))
        return asked.predict(part)

    def _task(self, name: str) -> Task:
        name = str(name)
        if name in self.tasks:
            return self._tasks[name]
        reason = self.metrics.get("left_out", {}).get(name)
        fault = f"The model was not trained for {name}, as {reason}." if reason else f"{name[:40]!r} is not a task."
        raise InputError(f"{fault} Its tasks are {', '.join(self.tasks)}.")


@torch.no_grad()
def save(trained: RoadModel, folder: Path, fingerprint: str) -> None:
    city = trained.city
    content = {
        "settings": asdict(city.settings),
        "zone": city.zone,
        "network": _packed(city.network),
        "trips": _packed(city.trips),
        "states": city.measured and _packed(city.measured),
        "backbone": asdict(trained.model.blueprint),
        "model": {name: value.cpu() for name, value in trained.model.state_dict().items()},
        "routes": torch.from_numpy(search.own_routes) if (search := trained._search) else None,
        "tasks": trained.tasks,
        "metrics": trained.metrics,
        "history": trained.history,
    }
    KIND.save(folder, fingerprint, content)


def load(folder: str | os.PathLike[str], device: str = "auto") -> RoadModel:
    """The model that training left in a folder. A pretrained backbone is in it, so nothing is downloaded."""
    check_device(device)
    with KIND.opening(folder) as content:
        settings = road_settings(content["settings"] | {"device": device})
        network, trips = _unpacked(Network, content["network"]), _unpacked(Trips, content["trips"])
        city = City(
            settings, network, content["zone"], trips, content["states"] and _unpacked(States, content["states"])
        )
        model = BIGCity(city, Blueprint(**content["backbone"]), {})
        model.load_state_dict(content["model"])
        saved, routes = [content[key] for key in ("tasks", "metrics", "history")], content["routes"]
    trained = RoadModel(city, model.to(resolve_device(device)).eval(), *saved)
    if trained._search:
        trained._search.own_routes = routes.numpy()
    return trained


def plain_fields(arrays: Any) -> dict[str, Any]:
    """A dataclass of arrays, with lists in place of those that hold text."""
    values = {field.name: getattr(arrays, field.name) for field in fields(arrays)}
    texts = (name for name, value in values.items() if isinstance(value, np.ndarray) and value.dtype == object)
    return values | {name: values[name].tolist() for name in texts}


def _packed(arrays: Any) -> dict[str, Any]:
    """Tensors and plain values, which load without unrestricted pickle."""
    values = plain_fields(arrays).items()
    return {name: torch.tensor(value) if isinstance(value, np.ndarray) else value for name, value in values}


def _unpacked(kind: Any, packed: dict[str, Any]) -> Any:
    arrays = {name: value.numpy() for name, value in packed.items() if isinstance(value, torch.Tensor)}
    texts = {name: np.array(value, object) for name, value in packed.items() if isinstance(value, list)}
    return kind(**packed | arrays | texts)
