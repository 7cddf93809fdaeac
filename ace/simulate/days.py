"""What people really do: plan each day from a routine, then fit in travel and time at home."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ace.simulate.land import FUNCTIONS, Land
from ace.simulate.people import COMMUTE_METRES, LOCAL_METRES, People
from ace.simulate.routines import DAY_OFF, Outing, Routine, Routines
from ace.simulate.settings import CitySettings
from ace.simulate.visits import Visits

DAY_OFF_CHANCE = 0.04
FAVOURITE_CHANCE = 0.65
GYM_CHANCE = 0.3
ERRAND_FUNCTIONS = ("grocery",) * 3 + ("retail", "eating") * 2 + ("parks", "residential", "medical", "transport")
ERRAND_HOURS = 0.45
MEAL_HOURS = 0.7
SHORTEST_HOURS = 3 / 60
SHORTEST_HOURS_AT_HOME = 0.25
METRES_AN_HOUR = 20_000
SETTING_OFF_HOURS = 3 / 60


def live(people: People, land: Land, routines: Routines, settings: CitySettings, rng: np.random.Generator) -> Visits:
    """Every stay of these people, in order and without overlap, from the first midnight to the last."""
    person, day = np.divmod(np.arange(len(people) * settings.days), settings.days)
    weekend = day % 7 >= 5
    catalogue = (*routines.weekday, *routines.weekend, DAY_OFF)
    followed = np.where(weekend, len(routines.weekday) + people.weekend_routine[person], people.routine[person])
    followed[~weekend & (rng.random(len(day)) < DAY_OFF_CHANCE * settings.deviation)] = len(catalogue) - 1
    # Weekends are looser than working days.
    slip = rng.normal(0, settings.deviation * np.where(weekend, 0.6, 0.2))
    midnight = 24 * day + people.later[person] + slip

    plans: list[Visits] = []
    for index, routine in enumerate(catalogue):
        rows = followed == index
        plans += _Planner(people, land, settings, rng, person[rows], midnight[rows]).plan(routine)
    return _with_home(_feasible(Visits.in_order(plans)), people.home, 24 * settings.days)


@dataclass(frozen=True)
class _Planner:
    """Plans the person-days that follow one routine. Plans may clash."""

    people: People
    land: Land
    settings: CitySettings
    rng: np.random.Generator
    person: np.ndarray
    midnight: np.ndarray  # when the day starts, by this person's clock on this day

    def plan(self, routine: Routine) -> Iterator[Visits]:
        going_in = self._on(~self._happens(routine.home_working * self.settings.deviation))
        for start, end in routine.shifts:
            yield from going_in._shift(start, end, routine.meal_out)
        for outing in routine.outings:
            yield self._outing(outing)
        gym = Outing(("culture",), (routine.free[0] + 0.5, routine.free[0] + 1.6), GYM_CHANCE)
        yield self._on(self.people.gym_member[self.person])._outing(gym)
        yield self._errands(routine)

    def _shift(self, start: float, end: float, meal_chance: float) -> Iterator[Visits]:
        work = self.people.work[self.person]
        starts, ends = self._around(start, 0.12), self._around(end, 0.3) + self.people.longer[self.person]
        eats_out, meal = self._happens(meal_chance), self._around((start + end - MEAL_HOURS) / 2, 0.4)
        cafe = self.land.destinations(work, FUNCTIONS.index("eating"), 300, self.rng)
        yield Visits(self.person, starts, np.where(eats_out, meal, ends), work)
        yield Visits(self.person, meal, meal + MEAL_HOURS, cafe)[eats_out]
        yield Visits(self.person, meal + MEAL_HOURS, ends, work)[eats_out]

    def _outing(self, outing: Outing) -> Visits:
        start, end = outing.hours
        places = self._places(outing.functions, *((0, COMMUTE_METRES) if outing.roams else ()))
        visits = Visits(self.person, self._around(start, 0.2), self._around(end, 0.25), places)
        return visits[self._happens(outing.chance)]

    def _errands(self, routine: Routine) -> Visits:
        counts = self.rng.poisson(routine.errands * self.settings.errands * self.people.busyness[self.person])
        errands = self._on(np.repeat(np.arange(len(counts)), counts))
        # The more errands there are, the shorter, nearer and more varied they must be to fit in.
        haste = np.sqrt(max(1, self.settings.errands))
        start = errands.midnight + self.rng.uniform(*routine.free, counts.sum())
        hours = 2 * SHORTEST_HOURS + ERRAND_HOURS / haste**1.5 * self.rng.lognormal(0, 0.5, counts.sum())
        places = errands._places(ERRAND_FUNCTIONS, FAVOURITE_CHANCE / haste, LOCAL_METRES / haste)
        return _one_after_another(Visits.in_order([Visits(errands.person, start, start + hours, places)]))

    def _places(
        self, functions: tuple[str, ...], favourite_chance: float = FAVOURITE_CHANCE, metres: float = LOCAL_METRES
    ) -> np.ndarray:
        function = self.rng.choice([FUNCTIONS.index(name) for name in functions], len(self.person))
        novel = self.land.destinations(self.people.home[self.person], function, metres, self.rng)
        return np.where(self._happens(favourite_chance)[:, None], self.people.favourites[self.person, function], novel)

    def _on(self, days: np.ndarray) -> "_Planner":
        return replace(self, person=self.person[days], midnight=self.midnight[days])

    def _happens(self, chance: float) -> np.ndarray:
        return self.rng.random(len(self.person)) < chance

    def _around(self, hour: float, spread: float) -> np.ndarray:
        return self.midnight + self.rng.normal(hour, spread * self.settings.deviation, len(self.person))


def _travel_hours(origins: np.ndarray, destinations: np.ndarray) -> np.ndarray:
    return SETTING_OFF_HOURS + np.hypot(*(destinations - origins).T) / METRES_AN_HOUR


def _one_after_another(errands: Visits) -> Visits:
    """Put off each errand until those before it are done; unlike a shift, an errand keeps its length."""
    hours = errands.end - errands.start
    busy = np.cumsum(np.roll(hours, 1) + _travel_hours(np.roll(errands.point, 1, axis=0), errands.point))
    idle = errands.on_one_line(errands.start) - busy
    delay = np.maximum.accumulate(idle) - idle
    return replace(errands, start=errands.start + delay, end=errands.end + delay)


def _feasible(plans: Visits) -> Visits:
    """Settle clashes: a visit starts once the one before has ended and the way is travelled, or not at all."""
    plans = plans.lasting(SHORTEST_HOURS)
    ends = plans.on_one_line(plans.end)
    plans = plans[ends == np.maximum.accumulate(ends)]
    while True:  # Dropping a visit changes the journey to the next.
        arrival = np.roll(plans.end, 1) + _travel_hours(np.roll(plans.point, 1, axis=0), plans.point)
        visits = replace(plans, start=np.where(plans.follows_own(), np.maximum(plans.start, arrival), plans.start))
        missed = visits.end - visits.start < SHORTEST_HOURS
        if not missed.any():
            return visits
        plans = plans[~missed | np.roll(missed, 1) & plans.follows_own()]


def _with_home(away: Visits, homes: np.ndarray, study_hours: int) -> Visits:
    """Send people home between visits whenever there is time for it."""
    # Visits from before and after the study make the first and last stays at home like any others.
    everyone = np.arange(len(homes))
    outside = [np.full(len(homes), hour) for hour in (-48.0, study_hours + 48.0)]
    away = Visits.in_order([away, *(Visits(everyone, hour, hour, homes) for hour in outside)])
    home = homes[away.person]
    journey = _travel_hours(home, away.point)
    at_home = Visits(away.person, np.roll(away.end + journey, 1), away.start - journey, home)[away.follows_own()]
    stays = Visits.in_order([away, at_home.lasting(SHORTEST_HOURS_AT_HOME)])
    stays = stays.joined(stays.follows_own() & (stays.point == np.roll(stays.point, 1, axis=0)).all(axis=1))
    within = replace(stays, start=np.maximum(stays.start, 0), end=np.minimum(stays.end, study_hours))
    return within.lasting(SHORTEST_HOURS)
