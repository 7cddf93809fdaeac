from dataclasses import replace

import numpy as np
import pytest

from ace.core.errors import InputError
from ace.roads.batching import Pieces
from ace.roads.city import City, split_trips
from ace.roads.settings import RoadSettings
from ace.roads.states import States


def test_readings_around_a_slot_are_those_of_a_plain_search():
    rng = np.random.default_rng(0)
    grid = np.where(rng.random((6, 30)) < 0.3, rng.random((6, 30)), np.nan).astype(np.float32)
    grid[2] = np.nan
    roads, slots = np.indices(grid.shape).reshape(2, -1)
    states = States.of(roads, slots, grid.ravel(), 60, 0)
    np.testing.assert_array_equal(states.at(roads, slots), grid.ravel())
    values, apart = states.around(roads, slots - 1, np.array([-1, 0, 1]))
    for road, slot, found, distances in zip(roads, slots - 1, values, apart, strict=True):
        known = np.flatnonzero(np.isfinite(grid[road]))
        expected = [None, None, *known[known <= slot]][-2:] + [*known[known > slot], None][:1]
        np.testing.assert_array_equal(found, [np.nan if at is None else grid[road, at] for at in expected])
        np.testing.assert_array_equal(distances, [np.nan if at is None else abs(at - slot) for at in expected])


def test_speeds_are_distance_over_time_in_the_slot_where_a_visit_ends(network_of, trips_of):
    network = network_of([(0, 1), (1, 2)], [100, 200, 50])
    trips = trips_of([0, 1, 2], [0, 1], [1, 2], seconds=[1770, 1780, 1820, 0, 30, 5, 5])
    city = City(RoadSettings(), network, None, trips, None)
    speeds = city.speeds_of(trips)
    assert (speeds.roads.tolist(), speeds.slots.tolist()) == ([0, 1], [0, 1])
    assert speeds.values.tolist() == pytest.approx([3.6 * 200 / 40, 3.6 * 200 / 40])
    # The last road has no time of its own: 50 m at the mean speed of 600 m in 80 s.
    assert city.road_seconds().tolist() == pytest.approx([20, 20, 50 * 80 / 600])


def test_times_cut_to_the_minute_give_no_speeds(town_data):
    coarse = replace(
        town_data, measured=None, trips=replace(town_data.trips, seconds=town_data.trips.seconds // 60 * 60)
    )
    assert "too coarse" in coarse.no_speeds
    assert not len(coarse.training.truth)


def test_a_gap_in_the_readings_leaves_no_part_empty(town_data):
    states = town_data.measured
    late = replace(states, keys=states.keys + 1000 * (states.slots > 0.9 * states.slots.max()))
    sizes = [len(part.truth) / len(states) for part in replace(town_data, measured=late).parts.values()]
    assert sizes == pytest.approx([0.7, 0.1, 0.2], abs=0.01)


def test_journeys_are_held_out_whole_whatever_the_order_of_rows(trips_of):
    trips = replace(trips_of(*[[0, 1]] * 200), journeys=np.arange(200) // 2, parts=np.full(200, -1))
    split = split_trips(trips, RoadSettings())
    assert np.bincount(split.parts).tolist() == [140, 20, 40]
    assert (split.parts[::2] == split.parts[1::2]).all()
    shuffled = split_trips(trips.take(np.random.default_rng(0).permutation(200)), RoadSettings())
    assert shuffled.parts.tolist() == split.parts.tolist()


def test_a_files_own_split_stays_and_gains_the_part_that_it_lacks(trips_of):
    trips = replace(trips_of(*[[0, 1]] * 60), parts=np.repeat([0, 2], [50, 10]))
    parts = split_trips(trips, RoadSettings()).parts
    assert np.bincount(parts).tolist() == [45, 5, 10]
    assert (parts[50:] == 2).all()


def test_a_handful_of_trips_is_refused(trips_of):
    with pytest.raises(InputError, match="5 trips to train on"):
        split_trips(trips_of(*[[0, 1]] * 5), RoadSettings())


def test_measured_states_are_split_in_time(town_data):
    training, validation, test = town_data.parts.values()
    assert training.history.slots.max() < validation.truth.slots.min()
    assert validation.history.slots.max() < test.truth.slots.min()
    assert sum(len(part.truth) for part in (training, validation, test)) == len(town_data.measured)


def test_long_trips_are_cut_so_that_every_hop_is_in_one_piece(trips_of):
    pieces = Pieces.of(trips_of([0], range(4), range(9)), 4)
    cut = [piece.tolist() for piece in np.split(pieces.visits, np.cumsum(pieces.counts)[:-1])]
    assert cut == [[0], [1, 2, 3, 4], [5, 6, 7, 8], [8, 9, 10, 11], [11, 12, 13]]
    assert pieces.trip_of.tolist() == [0, 1, 2, 2, 2]
