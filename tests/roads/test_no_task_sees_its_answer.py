"""Each test changes an answer in the data and finds the model's output unmoved; then changes a clue, and it moves."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ace.roads.city import Part
from ace.roads.stages import fit
from ace.roads.tasks import TASKS
from ace.roads.tasks.reconstruction import MaskedTrips
from ace.roads.tasks.recovery import kept_visits


@pytest.fixture
def part(town_data):
    return town_data.parts["test"]


def scrambled(trips, visits, roads=True):
    """Other roads and later times at the visits marked True."""
    other = np.where(visits & roads, (trips.roads + 17) % 100, trips.roads)
    return replace(trips, roads=other, seconds=trips.seconds + 900 * visits)


def altered(states, readings):
    return replace(states, values=states.values + 20 * readings.astype(np.float32))


def same(first, second):
    """But for rounding, which follows the number of rows in a product."""
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=1e-5)


def test_next_hop(tasks, part):
    trips = part.trips
    position = np.arange(len(trips.roads)) - trips.first[trips.trip_of]
    for hop in (1, 9):

        def answer(visits, hop=hop):
            return tasks["next_hop"].probabilities(scrambled(trips, visits), position == hop, part.history)

        assert same(answer(position > hop), answer(position < 0))
        assert not same(answer(position == hop - 1), answer(position < 0))


def test_travel_time(tasks, part):
    trips, minutes = part.trips, tasks["travel_time"].minutes
    later, answer = np.roll(trips.goes_on, 1), minutes(trips, part.history)
    assert same(minutes(scrambled(trips, later, roads=False), part.history), answer)
    assert same(minutes(replace(trips, observed=~later), part.history), answer)
    assert not same(minutes(scrambled(trips, ~later, roads=False), part.history), answer)


def test_a_trip_reads_no_traffic_from_its_own_slot_or_later(tasks, part):
    trip, states, minutes = (
        part.trips.take(np.array([len(part.trips) // 2])),
        part.history,
        tasks["travel_time"].minutes,
    )
    slot = states.slot_of(trip.seconds[:1])
    assert same(minutes(trip, altered(states, states.slots >= slot)), minutes(trip, states))
    assert not same(minutes(trip, altered(states, states.slots == slot - 1)), minutes(trip, states))


@pytest.mark.parametrize(("name", "method"), [("classification", "probabilities"), ("search", "vectors")])
def test_classification_and_search(tasks, part, name, method):
    trips, answer = part.trips, getattr(tasks[name], method)
    disguised = replace(trips, labels=trips.labels[::-1], ids=trips.ids[::-1], journeys=trips.journeys[::-1])
    assert same(answer(disguised), answer(trips))
    assert not same(answer(scrambled(trips, trips.ends)), answer(trips))


def test_a_training_trip_is_not_among_its_own_classs_habits(tasks, town_data):
    task, parts = tasks["classification"], (town_data.training, replace(town_data.training))
    learned, counted = (next(task.batches(part, np.random.default_rng(0))) for part in parts)
    own = torch.nn.functional.one_hot(learned.classes, len(town_data.classes)).bool()
    assert (learned.habits[own] < counted.habits[own]).all()
    assert same(learned.habits[~own], counted.habits[~own])


def test_a_search_query_shares_no_time_with_its_trip(tasks, part):
    trip = part.trips.take(part.trips.counts.argmax(keepdims=True))
    query = tasks["search"].perturbed(trip, np.random.default_rng(0))
    assert 0 < len(query.roads) < len(trip.roads)
    assert not np.isin(query.seconds, trip.seconds).any()


def test_recovery_sees_neither_the_masked_visits_nor_their_number(tasks, part, monkeypatch):
    task, trips, found = tasks["recovery"], part.trips, []
    kept = kept_visits(trips, 0.85, np.random.default_rng(0))
    monkeypatch.setattr("ace.roads.tasks.recovery.route_scores", lambda trips, kept, routes: found.append(routes) or {})

    def answer(trips, kept):
        task._score(trips, kept, part)
        return found[-1][1]

    fewer = kept | (np.arange(len(kept)) % 2 == 0)
    assert same(answer(scrambled(trips, ~kept).keep(fewer), kept[fewer]), answer(trips, kept))
    assert not same(answer(scrambled(trips, kept), kept), answer(trips, kept))


@pytest.mark.parametrize("name", ["one_step", "multi_step"])
def test_forecasts(tasks, part, name):
    states, anchor, roads = part.history, part.truth.slots.min() + 3, np.arange(20)

    def answer(readings):
        changed = altered(states, readings)
        return tasks[name].answers(Part(part.trips, changed, changed), roads, np.full(20, anchor))

    assert same(answer(states.slots >= anchor), answer(states.slots < 0))
    assert not same(answer((states.slots == anchor - 1) & (states.roads >= 20)), answer(states.slots < 0))


def test_imputation(tasks, part):
    task, states = tasks["imputation"], part.history
    hidden = task.questions(part, np.random.default_rng(0)).truth
    is_hidden = np.isin(states.keys, hidden.keys)

    def answer(readings):
        changed = altered(states, readings)
        truth = changed.keep(np.isin(states.keys, part.truth.keys))
        asked = task.questions(Part(part.trips, changed, truth), np.random.default_rng(0))
        return task.answers(asked, hidden.roads[:300], hidden.slots[:300])

    assert same(answer(is_hidden), answer(states.slots < 0))
    assert not same(answer(~is_hidden), answer(states.slots < 0))


@pytest.mark.filterwarnings("ignore:invalid value encountered in log1p")
def test_masked_units_are_gone_before_the_fusion(tasks, part, random_model):
    lesson, trips = MaskedTrips(random_model, tasks["search"].feeder), part.trips
    masked = (np.arange(len(trips.roads)) % 2 == 0) & np.roll(trips.goes_on, 1)

    def hidden(visits):
        return torch.cat(random_model(lesson.batch(scrambled(trips, visits), masked, part.history).inputs))

    assert same(hidden(masked), hidden(masked & False))
    assert not same(hidden(~masked), hidden(masked & False))


@pytest.mark.slow
@pytest.mark.parametrize("measured", [True, False])
def test_the_test_part_has_no_effect_on_any_weight(town_data, measured):
    city = replace(town_data, measured=town_data.measured if measured else None)
    trips, states = city.trips, town_data.measured

    def weights(part):
        changed = scrambled(trips, ((trips.parts == part) & (trips.counts % 2 == 0))[trips.trip_of])
        readings = altered(states, np.isin(states.keys, list(town_data.parts.values())[part].truth.keys))
        other = replace(city, trips=changed, measured=readings if measured else None) if part >= 0 else city
        model = fit(other, list(TASKS), None, lambda stage: None, lambda *progress: None)[0]
        return torch.nn.utils.parameters_to_vector(model.parameters()).detach()

    unchanged = weights(-1)
    assert same(weights(2), unchanged)
    assert not same(weights(0), unchanged)
