"""Write a simulated road city in LibCity's layouts (Wang et al., 2021)."""

import json
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ace.core.geo import unproject
from ace.core.progress import Progress, silent
from ace.simulate.folder import CityFolder
from ace.simulate.roads.drivers import Places, draw_driver
from ace.simulate.roads.driving import Driving
from ace.simulate.roads.speeds import STEP_SECONDS, draw_speeds
from ace.simulate.roads.streets import CLASSES, Streets, draw_streets
from ace.simulate.settings import RoadCitySettings

RECORD = "ace_road_simulation.json"
# Hermosillo, Mexico, keeps UTC-7 all year, so every local day has 24 hours.
CRS, CENTRE = "EPSG:32612", (504_000, 3_217_000)
FIRST_MIDNIGHT = int(datetime(2025, 5, 5, tzinfo=ZoneInfo("America/Hermosillo")).timestamp())
SLOT_SECONDS = 1800


class RoadCityFiles(NamedTuple):
    roads: Path
    links: Path
    trips: Path
    speeds: Path


def simulate_roads(folder: str | Path, settings: RoadCitySettings, progress: Progress = silent) -> RoadCityFiles:
    """Write a road city into `folder`, replacing an earlier simulated one but nobody else's files."""
    files = RoadCityFiles(*(Path(folder, name) for name in ("roadmap.geo", "roadmap.rel", "trips.csv", "speeds.dyna")))
    city = CityFolder(Path(folder, RECORD), files, settings)
    # Each part has its own stream, so that adding drivers, say, leaves the town and its traffic as they were.
    town_rng, speeds_rng, sensors_rng, drivers_rng = np.random.default_rng(settings.seed).spawn(4)
    streets = draw_streets(settings.roads, town_rng)
    speeds = draw_speeds(streets, settings, speeds_rng)
    with city.writing(files.roads) as path:
        _road_table(streets).to_csv(path, index_label="geo_id", lineterminator="\n")
    with city.writing(files.links) as path:
        origins, destinations = streets.links.nonzero()
        links = pd.DataFrame({"type": "geo", "origin_id": origins, "destination_id": destinations})
        links.to_csv(path, index_label="rel_id", lineterminator="\n")
    with city.writing(files.speeds) as path:
        _write_speeds(path, speeds.actual, sensors_rng, progress)
    with city.writing(files.trips) as path:
        _write_trips(path, Driving(streets, speeds, Places(streets, town_rng), settings), drivers_rng, progress)
    return files


def _road_table(streets: Streets) -> pd.DataFrame:
    x, y = (streets.junctions + CENTRE).T
    points = np.column_stack(unproject(x, y, CRS)).round(7)
    lines = [json.dumps(line) for line in np.stack([points[streets.u], points[streets.v]], axis=1).tolist()]
    table = CLASSES.iloc[streets.kind].reset_index(drop=True)
    table = table.assign(type="LineString", coordinates=lines, length=streets.length.round(2), u=streets.u, v=streets.v)
    return table[["type", "coordinates", "highway", "lanes", "length", "maxspeed", "u", "v"]]


def _write_speeds(path: Path, actual: np.ndarray, rng: np.random.Generator, progress: Progress) -> None:
    slots, roads = len(actual) * STEP_SECONDS // SLOT_SECONDS, actual.shape[1]
    starts = (FIRST_MIDNIGHT + SLOT_SECONDS * np.arange(slots)).astype("datetime64[s]")
    times = pa.array(np.datetime_as_string(starts, timezone="UTC"))
    with path.open("wb") as file:
        for road in range(roads):
            measured = actual[:, road].reshape(slots, -1).mean(axis=1) * rng.lognormal(0, 0.04, slots)
            rows = {"dyna_id": road * slots + np.arange(slots), "type": pa.repeat("state", slots), "time": times}
            rows |= {"entity_id": np.full(slots, road), "traffic_speed": measured.round(1)}
            options = csv.WriteOptions(include_header=road == 0, quoting_style="none", quoting_header="none")
            csv.write_csv(pa.table(rows), file, options)
            progress("Measuring speeds", road + 1, roads)


def _write_trips(path: Path, driving: Driving, rng: np.random.Generator, progress: Progress) -> None:
    settings, written = driving.settings, 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("id;path;tlist;usr_id;traj_id\n")
        for user in range(settings.drivers):
            driver = draw_driver(driving.streets, driving.places, settings, rng)
            for roads, times in driving.trips(driver, rng):
                file.write(f"{written};{roads};{[FIRST_MIDNIGHT + time for time in times]};{user};{written}\n")
                written += 1
            progress("Driving", user + 1, settings.drivers)
