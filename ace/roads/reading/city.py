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
    if city is None:
        if states is None or graph is None or trips is not None:
            raise InputError("Give a city's folder, or for sensors with no trips, both --states and --graph.")
        network, readings, zone = read_sensors(states, graph, None, settings, settings)
        return City(settings, network, zone, Trips.none(), readings)
    if graph is not None:
        raise InputError("--graph links sensors, and a city's folder has its own links. Give one or the other.")
    is_path = isinstance(city, str | os.PathLike)
    files = find_files(Path(city), trips) if is_path else CityFiles(city, None, None, trips, None)
    states = files.states if states is None else states
    if files.trips is None and states is None:
        raise InputError("No trips or traffic states were found. Name them with --trips or --states.")
    network = read_network(files.roads, files.links, files.features, settings)
    zone = zone_of(network, settings)
    if len(network) > MOST_ROADS:
        raise InputError(f"There are {len(network):,} roads, and a model has at most {MOST_ROADS:,}. Take a district.")
    driven = Trips.none() if files.trips is None else read_trips(files.trips, network, zone, settings)
    if (linked := (driven.links(network) >= 0).sum()) < LEAST_LINKED * driven.goes_on.sum():
        raise InputError(
            f"Only {linked:,} of the trips' {driven.goes_on.sum():,} hops follow a link of the network. "
            "Check that the trips were matched to these roads, and by these ids (road_id_column)."
        )
    measured = None if states is None else timed_states(states, network, zone, settings, len(driven) > 0)
    return City(settings, network, zone, split_trips(connected(driven, network), settings), measured)


def timed_states(source: Grid, network: Network, zone: str | None, settings: RoadSettings, need_times: bool) -> States:
    states = read_states(source, network, zone, settings)
    if need_times and np.isnan(states.start):
        raise InputError("The traffic states have no times. Give them, as in --start 2018-10-01 --step 30min.")
    return states


def connected(trips: Trips, network: Network) -> Trips:
    """The trips with their gaps filled by the shortest route, which is said if it happens."""
    whole, hops = connect(trips, network), int(trips.goes_on.sum())
    if added := len(whole.roads) - len(trips.roads):
        log.info("Filled in %s visits by the shortest route, between roads that are not linked.", f"{added:,}")
    stranded = np.flatnonzero(whole.goes_on & (whole.links(network) < 0))
    if len(stranded):
        first = stranded[0]
        trip, (origin, destination) = whole.ids[whole.trip_of[first]], network.ids[whole.roads[first : first + 2]]
        message = (
            f"The network has no route for {len(stranded):,} of the trips' {hops:,} hops, "
            f"as from road {origin!r} to {destination!r} in trip {trip!r}."
        )
        if len(stranded) > MOST_UNCONNECTED * hops:
            raise InputError(f"{message} Check that the links and the trips belong to the same roads.")
        log.warning("%s They stay as jumps.", message)
    return whole
