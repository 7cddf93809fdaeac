"""Simulate a city whose routines are known, and write every kind of input that ACE reads."""

import gzip
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ace.core.progress import Progress, silent
from ace.simulate.days import live
from ace.simulate.folder import RECORD, CityFiles, CityFolder
from ace.simulate.land import Land, draw_land, longitude_latitude
from ace.simulate.observation import draw_gaps, observe
from ace.simulate.people import draw_people
from ace.simulate.rasters import write_embeddings, write_functions
from ace.simulate.registers import draw_pois, draw_zones, write_zones
from ace.simulate.routines import draw_routines
from ace.simulate.settings import CitySettings

FIRST_MONDAY = np.datetime64("2025-05-05T00:00:00")
PERSON_DAYS_PER_CHUNK = 70_000


def simulate(folder: str | Path, settings: CitySettings, progress: Progress = silent) -> CityFiles:
    """Write a city into `folder`, replacing an earlier simulated city but nobody else's files."""
    files = CityFiles.inside(Path(folder))
    city = CityFolder(Path(folder) / RECORD, astuple(files), settings)
    # Each part has its own stream, so that changing the raster, say, leaves the stays as they were.
    land_rng, raster_rng, functions_rng, pois_rng, zones_rng, people_rng = np.random.default_rng(settings.seed).spawn(6)
    land = draw_land(settings, land_rng)

    with city.writing(files.raster) as path:
        write_embeddings(path, land, settings, raster_rng, progress)
    with city.writing(files.functions) as path:
        write_functions(path, land, settings, functions_rng, progress)
    with city.writing(files.pois) as path:
        draw_pois(land, pois_rng).to_csv(path, index=False)
    zones = draw_zones(land, settings, zones_rng)
    with city.writing(files.zones) as path:
        write_zones(path, zones)
    with city.writing(files.census) as path:
        zones.drop(columns="geometry").to_csv(path, index=False)

    with (
        city.writing(files.stays) as stays_path,
        city.writing(files.truth) as truth_path,
        gzip.GzipFile(stays_path, "wb", compresslevel=1, mtime=0) as stays_file,
        truth_path.open("wb") as truth_file,
    ):
        done = 0
        for stays, truth in _panel(land, settings, people_rng):
            options = csv.WriteOptions(include_header=done == 0, quoting_style="none", quoting_header="none")
            csv.write_csv(stays, stays_file, options)
            csv.write_csv(truth, truth_file, options)
            done += len(truth)
            progress("Simulating people", done, settings.users)
    return files


def _panel(land: Land, settings: CitySettings, rng: np.random.Generator) -> Iterator[tuple[pa.Table, pa.Table]]:
    """The observed stays and the truth, a chunk of people at a time so that memory is bounded."""
    routines = draw_routines(settings.routines, rng)
    gaps = draw_gaps(settings.gaps, rng)
    chunk = max(1, int(PERSON_DAYS_PER_CHUNK / settings.days / max(1, settings.errands / 4)))
    for first in range(0, settings.users, chunk):
        life_rng, phone_rng = rng.spawn(2)
        people = draw_people(min(chunk, settings.users - first), land, routines, settings.deviation, life_rng)
        seen = observe(live(people, land, routines, settings, life_rng), len(people), settings.days, gaps, phone_rng)
        ids = pa.array([f"u{first + person + 1:07d}" for person in range(len(people))])
        stays = {
            "user_id": ids.take(seen.person),
            "start_time": _clock_time(seen.start),
            "end_time": _clock_time(seen.end),
            **longitude_latitude(np.clip(seen.point, 1, land.metres - 1)),
        }
        truth = {
            "user_id": ids,
            "routine": pa.array([routine.name for routine in routines.weekday]).take(people.routine),
            "weekend_routine": pa.array([routine.name for routine in routines.weekend]).take(people.weekend_routine),
            "home_district": land.district[land.block_at(people.home)],
        }
        yield pa.table(stays), pa.table(truth)


def _clock_time(hours: np.ndarray) -> np.ndarray:
    return FIRST_MONDAY + np.rint(hours * 3600).astype("timedelta64[s]")
