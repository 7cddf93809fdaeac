import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from ace.baselines.diaries import Diaries
from ace.baselines.settings import BaselineSettings
from ace.places.pois import Pois
from ace.stays.chains import Chains, Role

DEGREES_APART = 0.01  # 1.1 km, so that each place has its own POIs


def make_diaries(people, around=None, labels=None, seed=0, **settings):
    """`people` holds each person's days, and a day its (start hour, end hour, place) stays.

    Place 0 is home and place 1 the main place. Each place has the POI classes in `around`, or its label in `labels`.
    """
    days = [day for person in people for day in person]
    start, end, place = np.array([stay for day in days for stay in day]).T
    start, end, place = np.rint(start * 3600).astype(np.int32), np.rint(end * 3600).astype(np.int32), place.astype("i")
    count = len(around or labels or range(place.max() + 1))
    label, label_names = pd.factorize(pd.Series(labels or [None] * count), sort=True)
    places = pd.DataFrame({"longitude": 0.0, "latitude": 50 + DEGREES_APART * np.arange(count), "label": label})
    places = places.assign(is_home=places.index == 0, seconds=np.bincount(place, end - start, count))
    chains = Chains(
        user_ids=np.arange(len(people)).astype(str).astype(object),
        label_names=tuple(label_names),
        day_start_hour=0,
        person=np.repeat(np.arange(len(people), dtype=np.int32), list(map(len, people))),
        day=np.zeros(len(days), np.int32),
        weekend=np.zeros(len(days), bool),
        offsets=np.cumsum([0, *map(len, days)]),
        start=start,
        end=end,
        duration=end - start,
        place=place,
        role=place.clip(max=Role.ELSEWHERE).astype(np.int8),
        label=label[place],
        longitude=np.zeros(len(place)),
        latitude=places.latitude.to_numpy()[place],
    )
    pois = None
    if around:
        category, names = pd.factorize(pd.Series([word for words in around for word in words]), sort=True)
        latitude = np.repeat(places.latitude.to_numpy(), list(map(len, around)))
        pois = Pois(np.zeros(len(category)), latitude, category, tuple(names))
    return Diaries("weekday", chains, places, pois, 150.0, BaselineSettings(**settings), seed, torch.device("cpu"))


@pytest.fixture
def diaries():
    return make_diaries


@pytest.fixture
def workers_and_shoppers():
    """Diaries of 20 people who work all day, then 20 who shop for two hours."""

    def make(**settings):
        rng = np.random.default_rng(0)
        visits = [(8, 17, 1)] * 20 + [(10, 12, 2)] * 20
        people = [
            [[(0, start + late, 0), (start + late, end + late, place), (end + late, 24, 0)] for late in rng.random(3)]
            for start, end, place in visits
        ]
        return make_diaries(people, labels=["home", "work", "shop"], **settings)

    return make


@pytest.fixture(scope="session")
def copy_run(small_run, tmp_path_factory):
    """Makes a copy of the small run whose comparison is quick."""

    def copy():
        path = shutil.copytree(small_run.path, tmp_path_factory.mktemp("copy") / "run")
        config = path / "logs/experiment_config.json"
        quick = {"other_recipe_epochs": 3, "sentence_steps": 30, "resamples": 1}
        config.write_text(json.dumps(json.loads(config.read_text()) | quick))
        return path

    return copy
