from dataclasses import fields, replace

import numpy as np
import pytest

from ace.simulate.routines import WEEKDAYS, draw_routines
from ace.simulate.settings import CitySettings


def cities():
    return [draw_routines(8, np.random.default_rng(seed)) for seed in range(40)]


def test_twins_differ_only_in_the_kind_of_place():
    for city in cities():
        one, other = city.weekday[:2]
        assert one.workplace != other.workplace
        assert replace(other, name=one.name, share=one.share, workplace=one.workplace) == one


def test_the_seed_varies_hours_shares_and_twins():
    firsts = [city.weekday[0] for city in cities()]
    assert 1 < np.ptp([routine.shifts[0][0] for routine in firsts]) < 2.5
    assert np.ptp([routine.share for routine in firsts]) > 0.05
    assert len({routine.workplace for routine in firsts}) == 3


def test_every_allowed_number_of_routines_can_be_planted():
    most = next(field.metadata["le"] for field in fields(CitySettings) if field.name == "routines")
    assert most == len(WEEKDAYS)
    for count in range(1, most + 1):
        weekday = draw_routines(count, np.random.default_rng(0)).weekday
        assert len({routine.name for routine in weekday}) == count
        assert sum(routine.share for routine in weekday) == pytest.approx(1)
