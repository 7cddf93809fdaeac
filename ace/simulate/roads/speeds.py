"""The true speed of every road through the study. Time counts from the first Monday's local midnight."""

from dataclasses import dataclass

import numpy as np

from ace.core.arrays import unit_rows
from ace.simulate.roads.streets import Streets, patches
from ace.simulate.settings import RoadCitySettings

STEP_SECONDS = 600
STEPS_A_DAY = 86_400 // STEP_SECONDS
PERSISTENCE = 0.93  # of the noise from step to step: it halves in about an hour and a half


@dataclass(frozen=True)
class Speeds:
    usual: np.ndarray  # [weekday or weekend, steps of a day, roads], km/h: what drivers expect
    actual: np.ndarray  # [steps, roads], km/h


def is_weekend(day: int) -> bool:
    return day % 7 >= 5


def draw_speeds(streets: Streets, settings: RoadCitySettings, rng: np.random.Generator) -> Speeds:
    roads = len(streets.u)
    free = streets.of_class("maxspeed") * rng.uniform(0.8, 1.0, roads)
    delay = _usual_delay(streets, rng)
    actual = np.empty((settings.days * STEPS_A_DAY, roads), np.float32)
    noise = np.zeros(roads)
    for day, today in enumerate(np.split(actual, settings.days)):
        level = rng.lognormal(0, 0.2) * np.exp(0.12 * patches(streets.middle, 1000, rng))
        for step, usual in enumerate(delay[int(is_weekend(day))]):
            # Roads that meet share a part of their noise.
            junction = rng.normal(size=len(streets.junctions))
            shock = (junction[streets.u] + junction[streets.v] + rng.normal(size=roads)) / np.sqrt(3)
            noise = PERSISTENCE * noise + np.sqrt(1 - PERSISTENCE**2) * shock
            today[step] = free * np.exp(0.07 * noise - level * usual)
    _add_incidents(actual, streets, rng.poisson(settings.incidents * settings.days * roads / 100), rng)
    return Speeds(free * np.exp(-delay), actual.clip(min=3, out=actual))


def _usual_delay(streets: Streets, rng: np.random.Generator) -> np.ndarray:
    """The log of free-flow over usual speed. Mornings jam the way into town, and evenings the way out."""
    hours = (np.arange(STEPS_A_DAY)[:, None] + 0.5) * STEP_SECONDS / 3600 + 0.25 * patches(streets.middle, 1500, rng)

    def peak(hour: float, width: float) -> np.ndarray:
        return np.exp(-0.5 * ((hours - hour) / width) ** 2)

    inward = -(streets.heading * unit_rows(streets.middle)).sum(axis=1)
    rush = peak(8, 0.9) * (0.65 + 0.45 * inward) + peak(17.6, 1.15) * (0.65 - 0.45 * inward)
    bottleneck = np.exp(0.25 * patches(streets.middle, 600, rng) + rng.normal(0, 0.2, len(inward)))
    worst = -np.log1p(-streets.of_class("rush_loss")) * bottleneck
    return worst * np.stack([rush + 0.22 * peak(13, 3.5), 0.15 * rush + 0.28 * peak(13.5, 3)])


def _add_incidents(speeds: np.ndarray, streets: Streets, count: int, rng: np.random.Generator) -> None:
    """Each slows one road for an hour or two. Its queue reaches a road further upstream at each step, and fades."""
    upstream = streets.links.T.tocsr()
    lanes = streets.of_class("lanes")
    for road in rng.choice(len(lanes), count, p=lanes / lanes.sum()):
        start = rng.integers(len(speeds) // STEPS_A_DAY) * STEPS_A_DAY + int(rng.uniform(6, 21) * 3600 / STEP_SECONDS)
        end, loss = start + round(rng.uniform(3600, 7200) / STEP_SECONDS), rng.uniform(0.55, 0.85)
        queue = reached = np.array([road])
        for hops in range(4):
            speeds[start + hops : end + hops // 2, queue] *= 1 - loss * 0.65**hops
            queue = np.setdiff1d(upstream[queue].indices, reached)
            reached = np.append(reached, queue)
