"""From a city's files to a `City`."""

import logging
import os
from pathlib import Path

import numpy as np

from ace.core.errors import InputError
from ace.core.sources import Source
from ace.roads.city import City, split_trips
from ace.roads.network import Network
from ace.roads.reading.folder import CityFiles, find_files
from ace.roads.reading.network import read_network, zone_of
from ace.roads.reading.states import read_sensors, read_states
from ace.roads.reading.trips import read_trips
from ace.roads.routing import connect
from ace.roads.settings import RoadSettings
from ace.roads.states import States
from ace.roads.trips import Trips
from ace.series.grids import Grid

log = logging.getLogger(__name__)

MOST_ROADS = 200_000
LEAST_LINKED, MOST_UNCONNECTED = 0.1, 0.2  # shares of the hops


def read_city(
    city: Source | None, trips: Source | None, states: Grid | None, graph: Grid | None, settings: RoadSettings
) -> City:
    """`city` is a folder, a road file or a table of roads. Without one, `states` and `graph` are those of sensors."""
    sensors = "For sensors with no trips, give --states SERIES --graph LINKS and no folder."
    if city is None:
        if states is None or graph is None or trips is not None:
            raise InputError(f"Give a city's folder. {sensors}")
        network, readings, zone = read_sensors(states, graph, None, settings, settings)
        return City(settings, network, zone, Trips.none(), readings)
    if graph is not None:
        raise InputError(f"A city's folder has its own links, so --graph cannot go with it. {sensors}")
    is_path = isinstance(city, str | os.PathLike)
    files = find_files(Path(city), trips, states) if is_path else CityFiles(city, None, None, trips, states)
    if files.trips is None and files.states is None:
        raise InputError("No trips or traffic states were found. Name them with --trips or --states.")
    if settings.start and files.states is None:
        raise InputError("--start says when the traffic states begin, and there are none. Add --states, or drop it.")
    network = read_network(files.roads, files.links, files.features, settings, directed=True)
    if len(network) > MOST_ROADS:
        raise InputError(f"There are {len(network):,} roads, and a model has at most {MOST_ROADS:,}. Take a district.")
    zone = zone_of(network, settings)
    driven = Trips.none() if files.trips is None else _read_trips(files.trips, network, zone, settings)
    measured = (
        None if files.states is None else read_states(files.states, network, zone, settings, not zone and not driven)
    )
    if measured and driven:
        _check_period(measured, driven)
    return City(settings, network, zone, split_trips(driven, settings), measured)


def _read_trips(source: Source, network: Network, zone: str | None, settings: RoadSettings) -> Trips:
    trips = read_trips(source, network, zone, settings)
    if (linked := (trips.links(network) >= 0).sum()) < LEAST_LINKED * trips.goes_on.sum():
        raise InputError(
            f"Only {linked:,} of the trips' {trips.goes_on.sum():,} hops follow a link of the network. "
            "Check that the trips were matched to these roads, and by these ids (road_id_column)."
        )
    if zone is None:
        log.warning("The roads have no coordinates to tell the time zone, so all times are UTC. Set timezone if not.")
    return connected(trips, network, MOST_UNCONNECTED)


def timed_states(states: States) -> States:
    if np.isnan(states.start):
        raise InputError("The traffic states have no times. Give them, as in --start 2018-10-01 --step 30min.")
    return states


def _check_period(states: States, trips: Trips) -> None:
    slots = timed_states(states).slot_of(trips.seconds[trips.first])
    if not ((slots >= states.slots.min()) & (slots <= states.slots.max())).any():
        log.warning("No trip departs within the period of the traffic states, so trips will not use them.")


def connected(trips: Trips, network: Network, most_jumps: float = 1) -> Trips:
    """The trips with their gaps filled by the shortest route, which is said if it happens."""
    whole = connect(trips, network)
    if added := len(whole.roads) - len(trips.roads):
        log.info(f"Filled in {added:,} visits by the shortest route, between roads that are not linked.")
    report_jumps(whole, network, most_jumps * trips.goes_on.sum())
    return whole


def report_jumps(trips: Trips, network: Network, most: float = np.inf) -> None:
    jumps = np.flatnonzero(trips.goes_on & (trips.links(network) < 0))
    if not len(jumps):
        return
    trip, (origin, destination) = trips.ids[trips.trip_of[jumps[0]]], network.ids[trips.roads[jumps[0] + np.arange(2)]]
    example = f"from road {origin!r} to {destination!r} in trip {trip!r}"
    message = f"The network has no route for {len(jumps):,} hops, as {example}."
    if len(jumps) > most:
        raise InputError(f"{message} Check that the links and the trips have the same roads and ids (road_id_column).")
    log.warning("%s They stay as jumps.", message)
