"""The catalogue of routines, and one city's version of them. Times are hours after midnight."""

from dataclasses import dataclass, replace

import numpy as np

Hours = tuple[float, float]


@dataclass(frozen=True)
class Outing:
    """A visit that belongs to a routine, to a place with one of the given functions."""

    functions: tuple[str, ...]
    hours: Hours
    chance: float = 1.0
    roams: bool = False  # anywhere in town, rather than mostly at a favourite near home


@dataclass(frozen=True)
class Routine:
    name: str
    share: float  # in the catalogue, a weight
    free: Hours  # when errands are run
    errands: float  # mean number a day
    workplace: str | None = None  # the function of the main place
    shifts: tuple[Hours, ...] = ()
    meal_out: float = 0.0  # chance of leaving a shift halfway, to eat
    home_working: float = 0.0
    outings: tuple[Outing, ...] = ()
    usual_weekend: int = 0  # index into WEEKENDS


@dataclass(frozen=True)
class Routines:
    weekday: tuple[Routine, ...]
    weekend: tuple[Routine, ...]


# The first two routines are twins: the same in all but the kind of place, which the seed picks from these.
TWIN_NAMES = {"business": "office day", "medical": "hospital day", "industry": "factory day"}
NINE_TO_FIVE = Routine("", 0, (17.9, 21), 0.6, None, ((9.1, 17.7),), meal_out=0.35, home_working=0.05, usual_weekend=2)
CALLS = tuple(
    Outing(("residential", "retail", "business", "grocery"), (start, start + 1.3), 0.85, roams=True)
    for start in (9.2, 11, 12.8, 14.6)
)

WEEKDAYS = (
    replace(NINE_TO_FIVE, share=15),
    replace(NINE_TO_FIVE, share=3),
    Routine("home-based with errands", 13, (9.5, 18), 1.0, outings=(Outing(("grocery", "parks"), (10.5, 11.5), 0.6),)),
    Routine("school day", 8, (15.3, 19), 0.6, "education", ((8.4, 15),), meal_out=0.1, usual_weekend=2),
    Routine("early shift", 7, (14.5, 19.5), 0.65, "industry", ((6, 14),), meal_out=0.2, usual_weekend=1),
    Routine("late shift", 5, (9, 13), 0.65, "retail", ((14, 22),), meal_out=0.3, usual_weekend=3),
    Routine("part-time mornings", 4, (13, 18.5), 0.85, "grocery", ((8.7, 12.4),), usual_weekend=1),
    Routine("night shift", 0.5, (14.5, 20), 0.7, "transport", ((22, 30),), meal_out=0.05),
    Routine("on the road", 4, (17, 20.5), 0.5, "transport", ((7.5, 8.6),), outings=CALLS, usual_weekend=1),
    Routine("evening work", 3, (10, 16), 1.2, "eating", ((18, 24),), usual_weekend=3),
    Routine("split shift", 2, (11, 15), 0.9, "culture", ((6.5, 10.5), (16, 20))),
    Routine("long day", 3, (20.2, 22), 0.4, "business", ((7.3, 20),), meal_out=0.6, usual_weekend=3),
)

WEEKENDS = (
    Routine("quiet weekend", 30, (9.5, 17), 0.6, outings=(Outing(("grocery",), (10, 10.6), 0.6),)),
    Routine(
        "shopping weekend",
        28,
        (9.5, 19),
        0.5,
        outings=(Outing(("retail",), (12.5, 15.5), 0.92), Outing(("eating",), (15.8, 16.8), 0.6)),
    ),
    Routine("days out", 24, (17, 20.5), 0.7, outings=(Outing(("parks", "culture"), (9.5, 16.5), 0.92, roams=True),)),
    Routine(
        "nights out",
        18,
        (12.5, 17.5),
        0.5,
        outings=(Outing(("eating",), (18.5, 20.5), 0.8), Outing(("culture", "eating"), (20.8, 24.8), 0.9, roams=True)),
    ),
)

DAY_OFF = Routine("day off", 0, (10, 19), 1.1)


def draw_routines(count: int, rng: np.random.Generator) -> Routines:
    """The first `count` weekday routines, with this city's own hours, shares and twins."""
    clock = rng.uniform(-0.7, 0.7)  # some cities rise earlier than others
    nine_to_five = _retimed(NINE_TO_FIVE, clock, rng)
    twins = [
        replace(nine_to_five, name=TWIN_NAMES[workplace], workplace=workplace, share=twin.share)
        for twin, workplace in zip(WEEKDAYS[:2], rng.permutation(list(TWIN_NAMES)).tolist(), strict=False)
    ]
    weekday = twins + [_retimed(routine, clock, rng) for routine in WEEKDAYS[2:]]
    weekend = [_retimed(routine, clock, rng) for routine in WEEKENDS]
    if count == 1:
        weekday, weekend = [replace(weekday[0], usual_weekend=0)], [weekend[NINE_TO_FIVE.usual_weekend]]
    return Routines(_with_shares(weekday[:count], rng), _with_shares(weekend, rng))


def _retimed(routine: Routine, clock: float, rng: np.random.Generator) -> Routine:
    later, longer = clock + rng.uniform(-0.35, 0.35), rng.uniform(0.96, 1.04)

    def moved(hours: Hours) -> Hours:
        start, end = hours
        return start + later, start + later + (end - start) * longer

    outings = tuple(replace(outing, hours=moved(outing.hours)) for outing in routine.outings)
    return replace(routine, free=moved(routine.free), shifts=tuple(map(moved, routine.shifts)), outings=outings)


def _with_shares(routines: list[Routine], rng: np.random.Generator) -> tuple[Routine, ...]:
    """Unequal shares that sum to 1. A part is dealt evenly, so that no routine is too rare to find."""
    weights = np.array([routine.share for routine in routines]) * rng.lognormal(0, 0.25, len(routines))
    shares = 0.36 / len(routines) + 0.64 * weights / weights.sum()
    return tuple(replace(routine, share=float(share)) for routine, share in zip(routines, shares, strict=True))
