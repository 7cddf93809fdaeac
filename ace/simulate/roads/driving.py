"""Each trip's route, the cheapest as its driver sees it, and its times under the traffic that it meets."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ace.simulate.roads.drivers import Driver, Places, plan_day
from ace.simulate.roads.speeds import STEP_SECONDS, STEPS_A_DAY, Speeds, is_weekend
from ace.simulate.roads.streets import Streets
from ace.simulate.settings import RoadCitySettings

SHORTEST_STOP_SECONDS = 600
FEWEST_ROADS = 3  # a shorter way is walked


class Driving:
    def __init__(self, streets: Streets, speeds: Speeds, places: Places, settings: RoadCitySettings) -> None:
        self.streets, self.speeds, self.places, self.settings = streets, speeds, places, settings
        self._costs = streets.links.copy()
        self._before, after = streets.links.nonzero()
        (x, y), (next_x, next_y) = streets.heading[self._before].T, streets.heading[after].T
        turning, left = x * next_x + y * next_y < 0.7, x * next_y > y * next_x
        major = np.zeros(len(streets.junctions))
        np.maximum.at(major, streets.v, streets.kind)
        giving_way = streets.kind[self._before] < major[streets.u[after]]
        self._waits = 2.0 + turning * np.where(left, 8, 4) + 6 * giving_way
        self._wait_between = dict(
            zip(zip(self._before.tolist(), after.tolist(), strict=True), self._waits, strict=True)
        )

    def trips(self, driver: Driver, rng: np.random.Generator) -> Iterator[tuple[list[int], list[int]]]:
        """The roads of each of the driver's trips, and the second at which they enter each."""
        here, ready = driver.home, 0.0
        for day in range(self.settings.days):
            for hour, there in plan_day(driver, day, self.places, rng):
                start = max((day * 24 + hour) * 3600, ready)
                path = self._route(driver, here, there, start, rng) if there != here else []
                here = there
                if len(path) >= FEWEST_ROADS:
                    times = self._times(driver, path, start, rng)
                    ready = times[-1] + SHORTEST_STOP_SECONDS
                    if times[-1] < self.settings.days * 86_400:
                        yield path, times

    def _route(self, driver: Driver, here: int, there: int, start: float, rng: np.random.Generator) -> list[int]:
        streets = self.streets
        day, step = divmod(int(start // STEP_SECONDS), STEPS_A_DAY)
        seconds = 3.6 * streets.length / self.speeds.usual[int(is_weekend(day)), step]
        felt = seconds * driver.taste * rng.lognormal(0, 0.2 * self.settings.whim, len(seconds))
        self._costs.data = felt[self._before] + self._waits
        first, last = np.flatnonzero(streets.u == here), np.flatnonzero(streets.v == there)
        cost, previous, _ = dijkstra(self._costs, indices=first, min_only=True, return_predecessors=True)
        path = [int(last[(cost[last] + felt[last]).argmin()])]
        while previous[path[-1]] >= 0:
            path.append(int(previous[path[-1]]))
        return path[::-1]

    def _times(self, driver: Driver, path: list[int], start: float, rng: np.random.Generator) -> list[int]:
        actual, times = self.speeds.actual, [int(start)]
        paces = driver.pace * rng.lognormal(0, 0.04) * rng.lognormal(0, 0.1, len(path) - 1)
        lucks = rng.gamma(1.5, 1 / 1.5, len(paces))
        for road, following, pace, luck in zip(path[:-1], path[1:], paces, lucks, strict=True):
            speed = actual[min(times[-1] // STEP_SECONDS, len(actual) - 1), road]
            seconds = 3.6 * self.streets.length[road] / speed * pace + self._wait_between[road, following] * luck
            times.append(times[-1] + max(1, round(seconds)))
        return times
