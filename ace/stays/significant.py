"""Each person's significant places, and what each is to them: home, main other place or elsewhere."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ace.core.geo import unproject
from ace.stays.chains import DAY_SECONDS, Role
from ace.stays.clock import is_weekend
from ace.stays.linking import link
from ace.stays.records import Stays
from ace.stays.settings import StaySettings

HOUR = 3600
NIGHT, DAYTIME = (22, 7), (7, 22)
LATE_EVENING, DEAD_OF_NIGHT, EARLY_MORNING = (22, 3), (3, 5), (5, 7)
MIN_NIGHT_SECONDS = 2 * HOUR
MIN_CHECKIN_NIGHT_SECONDS = 5 * HOUR
MIN_CHECKIN_NIGHTS = 3


def find_places(
    stays: Stays,
    x: np.ndarray,
    y: np.ndarray,
    crs: str,
    settings: StaySettings,
    listed: Callable[[pd.DataFrame], np.ndarray] | None = None,
) -> tuple[np.ndarray, pd.DataFrame]:
    """Each stay's row in the table of places, and that table, sorted by person and first visit.

    `listed` tells which of the places the user's own table calls home.
    """
    place = _number_places(stays, link(stays.person, x, y, settings.place_radius_metres))
    first_stay = np.flatnonzero(np.diff(np.maximum.accumulate(place), prepend=-1))
    person = stays.person[first_stay]

    number = np.arange(len(person)) - np.searchsorted(person, person)
    places = pd.DataFrame({"person": person, "significant_place": number})
    places[["cluster_x", "cluster_y"]] = pd.DataFrame({"x": x, "y": y}, copy=False).groupby(place).median().to_numpy()
    places["longitude"], places["latitude"] = unproject(places.cluster_x.to_numpy(), places.cluster_y.to_numpy(), crs)
    places["label"] = stays.label[first_stay]
    if stays.own_place is not None:
        names = np.append(stays.own_place_names, np.array([None]))[stays.own_place[first_stay]]
        places["significant_place"] = pd.Series(names, dtype="str").fillna("unnamed-" + pd.Series(number).astype("str"))
        places["label"] = _longest_label(stays, place)

    seconds = np.bincount(place, stays.end - stays.start)
    start, end = stays.clock.reading(stays.start), stays.clock.reading(stays.end)
    night, slept = _nights(stays, place, start, end)
    could_be_home = listed(places) if listed else slept
    is_home = _best_of_each(person, could_be_home, night, seconds)
    # By working days' daytime, or one weekend away would outweigh a week at work.
    is_main = _best_of_each(person, ~is_home, np.bincount(place, _working_daytime(start, end, settings)), seconds)
    role = np.select([is_home, is_main], [Role.HOME, Role.MAIN], Role.ELSEWHERE).astype(np.int8)
    return place, places.assign(is_home=is_home, role=role, seconds=seconds.astype(np.int64))


def _number_places(stays: Stays, location: np.ndarray) -> np.ndarray:
    key = location * (len(stays.label_names) + 1) + stays.label + 1
    if stays.own_place is not None:
        own = stays.person.astype(np.int64) * len(stays.own_place_names) + stays.own_place
        key = np.where(stays.own_place >= 0, -1 - own, key)
    return pd.factorize(key)[0].astype(np.int32)


def seconds_within(start: np.ndarray, end: np.ndarray, hours: tuple[int, int]) -> np.ndarray:
    """The overlap of each span of clock readings with these hours of every day that it touches.

    >>> seconds_within(np.array([21 * 3600]), np.array([47 * 3600]), (22, 7)) // 3600
    array([10])
    """
    length = (hours[1] - hours[0]) % 24 * HOUR

    def up_to(reading: np.ndarray) -> np.ndarray:
        days, rest = np.divmod(reading - hours[0] * HOUR, DAY_SECONDS)
        return days * length + np.minimum(rest, length)

    return up_to(end) - up_to(start)


def _nights(stays: Stays, place: np.ndarray, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(places,) the night time spent there, and whether the person evidently sleeps there.

    A bar is seen only late and a bakery only early, so it takes the dead of night or both ends of it.
    """
    observed_end = np.where(stays.inferred, start, end)
    evening, dead, morning = (
        np.bincount(place, seconds_within(start, observed_end, hours))
        for hours in (LATE_EVENING, DEAD_OF_NIGHT, EARLY_MORNING)
    )
    night = evening + dead + morning
    slept = (night >= MIN_NIGHT_SECONDS) & ((dead > 0) | ((evening > 0) & (morning > 0)))

    at, seconds = _checkin_nights(stays.inferred, place, start)
    nights = np.bincount(at, seconds >= MIN_CHECKIN_NIGHT_SECONDS, len(night))
    return night + np.bincount(at, seconds, len(night)), slept | (nights >= MIN_CHECKIN_NIGHTS)


def _checkin_nights(inferred: np.ndarray, place: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place and night: the place, and the time between successive check-ins there.

    A check-in's guessed end is no evidence, but two in a row at one place in one night are.
    """
    rows = np.flatnonzero(inferred[:-1] & (place[:-1] == place[1:]))
    rows = rows[seconds_within(start[rows], start[rows + 1], NIGHT) == start[rows + 1] - start[rows]]
    night = (start[rows] - NIGHT[0] * HOUR) // DAY_SECONDS
    seconds = pd.Series(start[rows + 1] - start[rows]).groupby([place[rows], night]).sum()
    return seconds.index.get_level_values(0).to_numpy(), seconds.to_numpy()


def _working_daytime(start: np.ndarray, end: np.ndarray, settings: StaySettings) -> np.ndarray:
    first_day = start.min() // DAY_SECONDS
    working = ~is_weekend(np.arange(first_day, end.max() // DAY_SECONDS + 1), settings)
    working_days_before = np.cumsum(working) - working
    length = (DAYTIME[1] - DAYTIME[0]) * HOUR

    def up_to(reading: np.ndarray) -> np.ndarray:
        day, rest = np.divmod(reading - first_day * DAY_SECONDS, DAY_SECONDS)
        return working_days_before[day] * length + working[day] * (rest - DAYTIME[0] * HOUR).clip(0, length)

    return up_to(end) - up_to(start)


def _best_of_each(group: np.ndarray, eligible: np.ndarray, *scores: np.ndarray) -> np.ndarray:
    """True for the eligible row of each group with the highest scores, in turn; the first wins a tie."""
    best = eligible.copy()
    for score in (*scores, -np.arange(len(group), dtype=np.float64)):
        highest = np.full(group.max() + 1, -np.inf)
        np.maximum.at(highest, group[best], score[best])
        best &= score == highest[group]
    return best


def _longest_label(stays: Stays, place: np.ndarray) -> np.ndarray:
    """The user's own places may mix labels."""
    stride = len(stays.label_names) + 1
    pairs, pair = np.unique(place.astype(np.int64) * stride + stays.label + 1, return_inverse=True)
    longest = _best_of_each(
        pairs // stride, np.ones(len(pairs), dtype=bool), np.bincount(pair, stays.end - stays.start)
    )
    return (pairs[longest] % stride - 1).astype(np.int32)
