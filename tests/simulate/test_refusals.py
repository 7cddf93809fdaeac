from dataclasses import replace

import pandas as pd
import pytest

from ace.core.errors import InputError
from ace.simulate.city import simulate
from ace.simulate.settings import CitySettings

TINY = CitySettings(users=5, city_km=2, bands=2)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("simulated_before", [False, True])
@pytest.mark.parametrize("name", ["stays.csv.gz", "census.csv", "ace_simulation.json"])
def test_a_file_of_the_users_own_is_refused_and_nothing_is_touched(tmp_path, name, simulated_before):
    if simulated_before:
        simulate(tmp_path, TINY)
    (tmp_path / name).write_text("my own data")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        simulate(tmp_path, replace(TINY, seed=1))
    assert contents(tmp_path) == before


def test_a_city_is_replaced_and_other_files_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    simulate(tmp_path, TINY)
    assert len(pd.read_csv(simulate(tmp_path, replace(TINY, users=9)).truth)) == 9
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_an_interrupted_city_keeps_nothing_of_the_last_and_can_be_redone(tmp_path):
    def interrupt(task, done, total):
        if task == "Simulating people":
            raise KeyboardInterrupt

    files = simulate(tmp_path, TINY)
    finished = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path, replace(TINY, seed=1), interrupt)
    assert not files.stays.exists()
    simulate(tmp_path, TINY)
    assert contents(tmp_path) == finished


def test_a_file_is_not_a_folder(tmp_path):
    (tmp_path / "city").write_text("")
    with pytest.raises(InputError, match="Choose another folder"):
        simulate(tmp_path / "city", TINY)


@pytest.mark.parametrize(("name", "value"), [("users", 0), ("seed", -1), ("routines", 13), ("gaps", float("nan"))])
def test_a_setting_out_of_range_is_named(name, value):
    with pytest.raises(InputError, match=f"`{name}` is {value}, but must be at"):
        CitySettings(**{name: value})
