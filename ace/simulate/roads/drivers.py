"""Who drives where and when: homes in a few neighbourhoods, shared workplaces and shops, and habits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ace.simulate.roads.speeds import is_weekend
from ace.simulate.roads.streets import Streets, patches
from ace.simulate.settings import RoadCitySettings

ONE_OFF_SHARE = 0.2  # of outings, which go anywhere in town


@dataclass(frozen=True)
class Driver:
    home: int
    work: int
    favourites: np.ndarray  # junctions: one each for the morning, midday, the way home and the evening
    hours: np.ndarray  # when they usually leave for work, at midday, from work, and in the evening
    school_run: bool  # whether they call at the morning's favourite on the way to work
    pace: float  # their time on a road over that of the traffic
    taste: np.ndarray  # [roads], how long a second on each road feels


class Places:
    """The junctions that the town's drivers share."""

    def __init__(self, streets: Streets, rng: np.random.Generator) -> None:
        self.points = streets.junctions
        radius = np.hypot(*self.points.T)
        self.short_trip_metres = 0.75 * radius.max()
        count = round(np.sqrt(len(radius)))
        self.neighbourhoods = _pick(radius**3, max(2, count // 3), rng)
        self.workplaces = _pick(np.exp(-radius / radius.mean()), max(3, count // 2), rng)
        self.shops = _pick(radius, count, rng)

    def metres(self, origin: int, to: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.abs(self.points[to] - self.points[origin]).sum(axis=1)

    def a_drive_from(self, origin: int, among: np.ndarray, rng: np.random.Generator) -> int:
        """People seldom take the car to a place nearby."""
        return int(among[_pick(np.minimum(self.metres(origin, among) / self.short_trip_metres, 1.3) ** 8, 1, rng)[0]])


def draw_driver(streets: Streets, places: Places, settings: RoadCitySettings, rng: np.random.Generator) -> Driver:
    home = int(_pick(np.exp(-places.metres(rng.choice(places.neighbourhoods)) / 200), 1, rng)[0])
    work = places.a_drive_from(home, places.workplaces, rng)
    favourites = np.array([places.a_drive_from(origin, places.shops, rng) for origin in (home, work, work, home)])
    shift = rng.choice([0, -1.7, 2.5], p=[0.8, 0.1, 0.1])
    hours = rng.normal([7.8, 12.3, 17.2, 19.6], 0.5) + shift * np.array([1, 1, 1, 0.5])
    lines = rng.normal(0, 0.2, streets.street.max() + 1)[streets.street]
    liking = lines + 0.2 * patches(streets.middle, 500, rng) + rng.normal(0, 0.1) * streets.kind
    school_run, pace = rng.random() < 0.6, rng.lognormal(0, 0.1)
    return Driver(home, work, favourites, hours, school_run, pace, np.exp(settings.detours * liking))


def plan_day(driver: Driver, day: int, places: Places, rng: np.random.Generator) -> Iterator[tuple[float, int]]:
    """The hour of each departure and where it leads. The day starts and ends at home."""

    def outing(origin: int, favourite: int) -> int:
        if rng.random() < ONE_OFF_SHARE:
            return places.a_drive_from(origin, np.arange(len(places.points)), rng)
        return int(driver.favourites[favourite if rng.random() < 0.75 else rng.integers(4)])

    morning, midday, leaving, evening = driver.hours + rng.normal(0, [0.15, 0.3, 0.3, 0.4])
    if is_weekend(day) or rng.random() < 0.05:
        for hour, favourite in ((morning + 2, 0), (midday + 2.5, 2)):
            if rng.random() < 0.85:
                hour += rng.normal(0, 0.6)
                yield hour, (first := outing(driver.home, favourite))
                if rng.random() < 0.5:
                    yield hour + rng.uniform(0.5, 1), outing(first, 1)
                yield hour + rng.uniform(1.3, 2.5), driver.home
    else:
        if driver.school_run:
            yield morning - 0.3, int(driver.favourites[0])
        yield morning, driver.work
        if rng.random() < 0.8:
            yield midday, outing(driver.work, 1)
            yield midday + rng.uniform(0.7, 1.5), driver.work
        if rng.random() < 0.85:
            yield leaving, outing(driver.work, 2)
            leaving += rng.uniform(0.4, 1)
        yield leaving, driver.home
    if rng.random() < 0.65:
        yield evening, outing(driver.home, 3)
        yield evening + rng.uniform(0.7, 2.5), driver.home


def _pick(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
