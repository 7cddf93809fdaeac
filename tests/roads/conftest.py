import numpy as np
import pytest
import torch

from ace import roads
from ace.roads.model.backbone import first_backbone
from ace.roads.model.bigcity import BIGCity
from ace.roads.model.units import Feeder
from ace.roads.network import Network
from ace.roads.reading.city import read_city
from ace.roads.settings import road_settings
from ace.roads.tasks import TASKS
from ace.roads.trips import Trips
from ace.simulate.roads import RoadCitySettings, simulate_roads


@pytest.fixture(scope="session")
def brief():
    """Settings that run every step of training, and learn next to nothing."""
    sizes = {"width": 32, "road_width": 8, "max_length": 8, "horizon": 3, "batch_units": 128}
    return sizes | {"reconstruction_epochs": 2, "tuning_epochs": 2, "steps_per_task": 2}


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    simulate_roads(folder, RoadCitySettings(roads=200, drivers=8, days=4, seed=1))
    return folder


@pytest.fixture(scope="session")
def town_data(town, brief):
    return read_city(town, None, None, None, road_settings(brief | {"min_class_trips": 3}))


@pytest.fixture(scope="session")
def random_model(town_data):
    """Every weight is random, those that start at zero too, so that any path from input to answer shows."""
    torch.manual_seed(0)
    model = BIGCity(town_data, *first_backbone(town_data.settings)).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    return model


@pytest.fixture(scope="session")
def tasks(town_data, random_model):
    feeder = Feeder(town_data)
    return {name: kind(random_model, feeder) for name, kind in TASKS.items()}


@pytest.fixture(scope="session")
def town_model(town, brief, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    roads.train(town, out=folder, min_class_trips=3, distil=True, **brief)
    return folder


@pytest.fixture(scope="session")
def network_of():
    def network_of(links, lengths):
        links, ids = np.unique(links, axis=0), np.arange(len(lengths)).astype(str).astype(object)
        return Network(ids, links, np.ones(len(links)), np.empty((len(ids), 0), int), np.array(lengths, float))

    return network_of


@pytest.fixture(scope="session")
def trips_of():
    def trips_of(*paths, seconds=None):
        number, visits = np.arange(len(paths)), np.concatenate(paths)
        seconds = np.arange(len(visits)) if seconds is None else seconds
        by_trip = (number.astype(str).astype(object), number, np.full(len(paths), None), 0 * number)
        counts = np.array(list(map(len, paths)))
        return Trips(*by_trip, counts, visits, np.array(seconds, float), np.ones(len(visits), bool))

    return trips_of
