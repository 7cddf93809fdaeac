"""Night workers. Home is taken to be where most nights are spent, which for them is the workplace."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ace.stays.chains import Chains, Role
from ace.stays.significant import DEAD_OF_NIGHT, HOUR, seconds_within

MORE_TIME = 1.4
NIGHTS_OFF = 0.1


def with_night_workers_homes(chains: Chains, places: pd.DataFrame) -> tuple[Chains, pd.DataFrame]:
    """Swap home and main place for people who spend far more time at the main place, and some nights there too."""
    person, shift = chains.person[chains.chain_of_stay], chains.day_start_hour * HOUR

    def totals(role: Role) -> tuple[np.ndarray, np.ndarray]:
        there = chains.role == role
        start, end = chains.start[there] + shift, chains.end[there] + shift
        nights = np.bincount(person[there], seconds_within(start, end, DEAD_OF_NIGHT), chains.n_people)
        return np.bincount(person[there], end - start, chains.n_people), nights

    (home_time, home_nights), (main_time, main_nights) = totals(Role.HOME), totals(Role.MAIN)
    swapped = (home_nights > 0) & (main_time > MORE_TIME * home_time) & (main_nights > NIGHTS_OFF * home_nights)
    role = places.role.to_numpy()
    role = np.where(swapped[places.person] & (role != Role.ELSEWHERE), Role.HOME + Role.MAIN - role, role).astype(
        np.int8
    )
    return replace(chains, role=role[chains.place]), places.assign(role=role, is_home=role == Role.HOME)
