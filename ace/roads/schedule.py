"""How long, how fast and in what precision each stage trains."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from ace.core.devices import resolve_device
from ace.core.training import Schedule
from ace.roads.city import City
from ace.roads.settings import RoadSettings

FEWEST_STEPS, MOST_TRIP_STEPS, MOST_STATE_STEPS = 20, 300, 60
SMALL_RATE, PRETRAINED_RATE = 3e-3, 5e-4


def steps_for_trips(city: City) -> int:
    """A task's batches in an epoch: one pass, within limits."""
    one_pass = len(city.training.trips.roads) // city.settings.batch_units
    return city.settings.steps_per_task or min(max(one_pass, FEWEST_STEPS), MOST_TRIP_STEPS)


def steps_for_states(city: City) -> int:
    """Fewer, as readings are much alike and three tasks train one head."""
    steps = len(city.training.truth) // (4 * city.settings.batch_units)
    return city.settings.steps_per_task or min(max(steps, FEWEST_STEPS), MOST_STATE_STEPS)


def schedule_of(settings: RoadSettings, epochs: int, steps: int, small: bool) -> Schedule:
    # In bf16 a CPU compiles a kernel for each new shape, which costs a small model more than it saves.
    plain = small and settings.precision == "auto" and resolve_device(settings.device).type == "cpu"
    return Schedule(
        epochs=epochs,
        steps_per_epoch=steps,
        learning_rate=settings.learning_rate or (SMALL_RATE if small else PRETRAINED_RATE),
        seed=settings.seed,
        cosine=True,
        precision="fp32" if plain else settings.precision,
    )


def repeated(one_pass: Callable[[], Iterator[Any]], count: int) -> Iterator[Any]:
    """So many batches, from as many passes as that takes; none if a pass has none."""
    while count:
        before = count
        for batch in islice(one_pass(), count):
            count -= 1
            yield batch
        if count == before:
            return
