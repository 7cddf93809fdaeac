"""Simple answers from the training trips, to put the model's in context."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ace.roads.city import City
from ace.roads.network import Network
from ace.roads.scores import ranks_within
from ace.roads.trips import Trips

MARKOV_ORDER = 6
HASH_STEP = np.uint64(0x9E3779B97F4A7C15)


def markov_ranks(training: Trips, counted: np.ndarray, trips: Trips, asked: np.ndarray, network: Network) -> np.ndarray:
    """The rank of each turn out of the visits `asked`, by how often it followed the same roads in `counted` hops.

    The longest history that training has seen decides, and shorter ones break its ties.
    """
    question, _, link = network.turns(trips.roads[asked])
    taken, offered = training.roads[counted + 1].astype(np.uint64), network.links[link, 1].astype(np.uint64)
    counts = []
    for known, history in zip(_histories(training, counted), _histories(trips, asked), strict=True):
        seen, times = np.unique((known + taken)[known > 0], return_counts=True)
        counts.append(np.append(times, 0)[pd.Index(seen).get_indexer(history[question] + offered)])
    return ranks_within(question, *reversed(counts))


def _histories(trips: Trips, visits: np.ndarray) -> list[np.ndarray]:
    """For each order, a hash of the roads up to each visit; 0 where the trip is shorter."""
    hashes, state = [], np.zeros(len(visits), np.uint64)
    for back in range(MARKOV_ORDER):
        state = (state + trips.roads[(visits - back).clip(min=0)].astype(np.uint64) + np.uint64(1)) * HASH_STEP
        hashes.append(np.where(visits - back >= trips.first[trips.trip_of[visits]], state, np.uint64(0)))
    return hashes


def road_time_sums(city: City, training: Trips, trips: Trips) -> dict[str, np.ndarray]:
    """The sum of mean road times; and that times the median ratio of truth to sum among training trips of its hour."""
    means = city.road_seconds()
    sums, learned = (np.bincount(some.trip_of, means[some.roads] * some.goes_on) for some in (trips, training))
    hours, learned_hours = (city.times(some.seconds[some.first]).hour for some in (trips, training))
    ratios = pd.Series(training.totals / learned).groupby(learned_hours).median()
    return {"mean_road_times": sums, "road_times_by_hour": sums * ratios.reindex(hours, fill_value=1).to_numpy()}


def road_sets(trips: Trips, roads: int) -> csr_array:
    """(trips, roads) ones for the roads that each trip uses."""
    return csr_array((np.ones(len(trips.roads), np.float32), (trips.trip_of, trips.roads)), (len(trips), roads)).sign()


def one_hot(groups: np.ndarray) -> csr_array:
    return csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))


def overlap(queries: csr_array, others: csr_array) -> np.ndarray:
    """(queries, others) the Jaccard index of their roads."""
    shared = (queries @ others.T).toarray()
    return shared / (queries.sum(axis=1)[:, None] + others.sum(axis=1) - shared)


def class_likeness(training: Trips, classes: np.ndarray, trips: Trips, roads: int) -> np.ndarray:
    """(trips, classes) shares, from the cosine between a trip's roads and all of a class's, weighted by TF-IDF."""
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.preprocessing import normalize

    profiles = one_hot(classes).T.tocsr() @ road_sets(training, roads)
    weigh = TfidfTransformer(sublinear_tf=True).fit(profiles).transform
    return normalize((weigh(road_sets(trips, roads)) @ weigh(profiles).T).toarray(), "l1")
