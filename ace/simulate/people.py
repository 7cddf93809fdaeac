"""Who lives in the city: each person's routines, places and habits."""

from dataclasses import dataclass

import numpy as np

from ace.simulate.land import FUNCTIONS, Land
from ace.simulate.routines import Routine, Routines

COMMUTE_METRES = 4000
LOCAL_METRES = 1000
USUAL_WEEKEND_CHANCE = 0.3
GYM_MEMBER_SHARE = 0.25


@dataclass(frozen=True)
class People:
    """Arrays have one entry a person."""

    routine: np.ndarray
    weekend_routine: np.ndarray
    home: np.ndarray  # (people, 2)
    work: np.ndarray  # (people, 2); unused where the routine has no workplace
    favourites: np.ndarray  # (people, functions, 2): the usual place of each function
    later: np.ndarray  # hours by which the whole day is moved
    longer: np.ndarray  # hours added to a shift
    busyness: np.ndarray  # factor on the number of errands
    gym_member: np.ndarray

    def __len__(self) -> int:
        return len(self.routine)


def draw_people(count: int, land: Land, routines: Routines, deviation: float, rng: np.random.Generator) -> People:
    """Homes are drawn without regard to routine, so that any link a method finds between the two is false."""

    def choose(options: tuple[Routine, ...]) -> np.ndarray:
        return rng.choice(len(options), count, p=[option.share for option in options])

    routine = choose(routines.weekday)
    usual_weekend = np.array([option.usual_weekend for option in routines.weekday])[routine]
    workplace = np.array([FUNCTIONS.index(option.workplace or "residential") for option in routines.weekday])[routine]
    home = land.addresses(rng.choice(len(land.residents), count, p=land.residents), rng)
    favourites = [land.destinations(home, function, LOCAL_METRES, rng) for function in range(len(FUNCTIONS))]
    return People(
        routine=routine,
        weekend_routine=np.where(rng.random(count) < USUAL_WEEKEND_CHANCE, usual_weekend, choose(routines.weekend)),
        home=home,
        work=land.destinations(home, workplace, COMMUTE_METRES, rng),
        favourites=np.stack(favourites, axis=1),
        later=rng.normal(0, 0.38 * deviation, count),
        longer=rng.normal(0, 0.3 * deviation, count),
        busyness=rng.gamma(6, 1 / 6, count),
        gym_member=rng.random(count) < GYM_MEMBER_SHARE,
    )
