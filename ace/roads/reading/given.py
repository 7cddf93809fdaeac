"""The trips and traffic states that a user gives to a trained model."""

import logging
import os
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.sources import Source
from ace.core.tables import name_key
from ace.core.validation import keys_of, refuse_unknown
from ace.roads.city import City, Part
from ace.roads.reading.city import timed_states
from ace.roads.reading.states import read_states
from ace.roads.reading.trips import read_trips
from ace.roads.settings import RoadSettings, road_settings
from ace.roads.states import States
from ace.roads.trips import Trips
from ace.series.grids import Grid
from ace.series.settings import SeriesSettings
from ace.series.timeline import step_text

log = logging.getLogger(__name__)

CHANGEABLE = sorted([*keys_of(SeriesSettings), "label_column", "skip_bad_trips"])


def read_given(
    city: City, trips: Source | None, states: Grid | None, given: dict[str, Any], scored: bool = False
) -> Part:
    """The test part, with whatever was given in place of its own. Trips to be `scored` need times and labels."""
    part, settings = city.parts["test"], _settings(city, given)
    if states is not None:
        readings = _states(city, states, settings, "channel" in given)
        part = replace(part, history=readings, truth=readings)
    elif idle := sorted(given.keys() & {"start", "step"}):
        raise InputError(f"--{idle[0]} describes traffic states, and none were given. Add --states, or drop it.")
    if trips is None:
        return part
    if not isinstance(trips, str | os.PathLike | pd.DataFrame):
        raise InputError("Trips must be a file or a DataFrame, as in pd.DataFrame({'path': [[4, 7, 9]]}).")
    settings = settings if scored else replace(settings, label_column=None)
    return replace(part, trips=read_trips(trips, city.network, settings.timezone, settings, need_times=scored))


def _settings(city: City, given: dict[str, Any]) -> RoadSettings:
    refuse_unknown(given, keys_of(RoadSettings))
    if refused := sorted(given.keys() - set(CHANGEABLE)):
        raise InputError(f"{refused[0]} cannot be changed after training. These can: {', '.join(CHANGEABLE)}.")
    if given.get("timezone") and city.trips and not city.zone:
        raise InputError("The model was trained without a time zone, so it cannot use one. Train it with timezone.")
    own = city.training.history
    step = step_text(own.step) if given.get("start") and city.timed else None
    implied: dict[str, Any] = {"start": None, "step": step, "timezone": city.zone, "skip_bad_trips": False}
    if "speed" in (own.channel or "").lower() and city.settings.missing_value is None:
        implied["missing_value"] = 0
    return road_settings(asdict(city.settings) | implied | given)


def _states(city: City, source: Grid, settings: RoadSettings, chosen: bool) -> States:
    own = city.training.history
    states = read_states(source, city.network, settings.timezone, settings, not city.zone and not city.trips)
    if own.channel and states.channel and not chosen and name_key(own.channel) != name_key(states.channel):
        raise InputError(
            f"The traffic states are {states.channel}, and the model's are {own.channel}. "
            f"If those are the same thing, set channel={states.channel}."
        )
    if city.timed and timed_states(states).step != own.step:
        step, wanted = step_text(states.step), step_text(own.step)
        raise InputError(f"The traffic states have a step of {step}. Resample them to {wanted}.")
    return states


def unseen(part: Part, city: City) -> Part:
    """The part without the trips and readings that the model was trained or validated on."""
    test, seen, trips, truth = city.parts["test"], city.trips.parts < 2, part.trips, part.truth
    if trips is not test.trips:
        trips = trips.take(np.flatnonzero(~_ends(trips).isin(_ends(city.trips)[seen])))
    if truth is not test.truth:
        own = city.parts["validation"].history
        slots = own.slot_of(truth.seconds_of(truth.slots)) if city.timed else truth.slots
        truth = truth.keep(own.at(truth.roads, slots) != truth.values)
    for kind, before, after in (("trips", part.trips, trips), ("readings", part.truth, truth)):
        if len(before) and not len(after):
            raise InputError(f"The model was trained on all of these {kind}, so they cannot test it. Give others.")
        if len(after) < len(before):
            log.info(f"Left out {len(before) - len(after):,} {kind} that the model was trained or validated on.")
    return replace(part, trips=trips, truth=truth)


def _ends(trips: Trips) -> pd.MultiIndex:
    """Where and when each trip begins and ends, which filling its gaps does not change."""
    return pd.MultiIndex.from_arrays(
        [values[at] for values in (trips.roads, trips.seconds) for at in (trips.first, trips.last)]
    )
