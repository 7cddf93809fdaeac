import numpy as np
import pandas as pd

from ace.personas.functions import poi_classes, stay_functions
from ace.places.pois import Pois
from tests.personas.handmade import crowd, out, prepare


def test_a_place_takes_the_poi_under_it_or_else_its_block():
    metres = np.array([0, 40, 45, 50, 55]) / 111_195
    pois = Pois(np.zeros(5), 50 + metres, np.array([0, 1, 1, 1, 1]), ("clinic", "shop"))
    places = pd.DataFrame({"longitude": 0.0, "latitude": 50 + np.array([1, 20, 900]) / 111_195})
    assert poi_classes(pois, places, 150).of_place.tolist() == [0, 1, -1]


def test_the_users_word_for_home_is_found_and_rare_labels_are_pooled():
    day = [("domicile", 0, 8), ("travail", 8, 17), ("domicile", 17, 24)]
    chains = prepare(crowd(20, day) + crowd(2, [*day[:1], ("secret", 8, 17), *day[2:]])).chains
    functions = stay_functions(chains, "labels", None, 16)
    assert functions.names == ("domicile", "travail", "All else") and functions.has_home
    assert np.bincount(functions.of_stay).tolist() == [132, 60, 6]


def test_roles_stand_in_without_a_place_source():
    chains = prepare(crowd(20, out("x", 8, 17)), labels=False).chains
    assert stay_functions(chains, "roles", None, 16).names == ("Home", "Main place", "All else")
