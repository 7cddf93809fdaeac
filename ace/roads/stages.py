"""The two stages of training: masked reconstruction, then joint prompt tuning."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from ace.core.devices import resolve_device
from ace.core.progress import Progress, renamed
from ace.core.replay import Losses
from ace.core.training import History, run_training_with_early_stopping
from ace.roads.city import City
from ace.roads.distillation import Teacher
from ace.roads.model.backbone import first_backbone
from ace.roads.model.bigcity import BIGCity, Stage
from ace.roads.model.units import Feeder
from ace.roads.schedule import repeated, schedule_of
from ace.roads.tasks import TASKS
from ace.roads.tasks.base import Lesson
from ace.roads.tasks.next_hop import NextHop
from ace.roads.tasks.reconstruction import MaskedFuture, MaskedReadings, MaskedTrips


class Exercise(NamedTuple):
    lesson: str
    batch: Any


class Course:
    """Lessons that take turns, batch by batch."""

    def __init__(self, lessons: list[Lesson], city: City) -> None:
        self.lessons, self.city = {lesson.name: lesson for lesson in lessons}, city
        self.steps = {lesson.name: lesson.steps for lesson in lessons}

    def training_batches(self, rng: np.random.Generator) -> Iterator[Exercise]:
        streams = {name: self._stream(name, rng) for name in self.steps}
        for _, name in sorted(((step + 0.5) / n, name) for name, n in self.steps.items() for step in range(n)):
            yield from islice(streams[name], 1)

    def _stream(self, name: str, rng: np.random.Generator) -> Iterator[Exercise]:
        batches = repeated(lambda: self.lessons[name].batches(self.city.training, rng), self.steps[name])
        return (Exercise(name, batch) for batch in batches)

    def validation_batches(self) -> Iterator[Exercise]:
        for name, lesson in self.lessons.items():
            batches = lesson.batches(self.city.parts["validation"], np.random.default_rng(0))
            yield from (Exercise(name, batch) for batch in islice(batches, self.steps[name] // 5 + 1))

    def losses(self, exercise: Exercise) -> Losses:
        loss = self.lessons[exercise.lesson].loss(exercise.batch)
        return {"loss": loss, exercise.lesson: loss}


def train_stage(
    stage: Stage, model: BIGCity, lessons: list[Lesson], checkpoint: Path | None, progress: Progress
) -> History:
    city = lessons[0].city
    course, settings = Course(lessons, city), city.settings
    epochs = settings.reconstruction_epochs if stage == "reconstruction" else settings.tuning_epochs
    model.begin(stage)
    schedule = schedule_of(settings, epochs, sum(course.steps.values()), model.from_scratch)
    return run_training_with_early_stopping(model, course, schedule, checkpoint, progress)


def fit(
    city: City, names: list[str], teacher: Teacher | None, checkpoint: Callable[[str], Path | None], progress: Progress
) -> tuple[BIGCity, list[dict[str, Any]]]:
    """A model trained on the named tasks, and a row for each epoch of each stage."""
    device, histories = resolve_device(city.settings.device), {}
    backbone = first_backbone(city.settings)
    torch.manual_seed(city.settings.seed)
    model, feeder = BIGCity(city, *backbone).to(device), Feeder(city)
    tasks: list[Lesson] = [TASKS[name](model, feeder) for name in names]
    for task in tasks:
        if teacher and isinstance(task, NextHop):
            histories["teacher"] = teacher.to(device).fit(checkpoint("teacher"), renamed(progress, "Teacher"))
            task.teacher = teacher
    kinds = {task.on_trips for task in tasks}
    masked = [kind(model, feeder) for kind in (MaskedTrips, MaskedFuture, MaskedReadings) if kind.on_trips in kinds]
    stages: dict[Stage, tuple[str, list[Any]]] = {
        "reconstruction": ("Masked reconstruction", masked),
        "tuning": ("Prompt tuning", tasks),
    }
    for stage, (title, lessons) in stages.items():
        histories[stage] = train_stage(stage, model, lessons, checkpoint(stage), renamed(progress, title))
    return model, [{"stage": stage} | row for stage, history in histories.items() for row in history]
