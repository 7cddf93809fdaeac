"""Small studies written by hand, with the segments given, so that nothing needs training."""

from datetime import datetime, timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from ace.encoder.settings import TrainingSettings
from ace.personas.analysis import Analysis
from ace.personas.context import Context
from ace.personas.edits import Edits
from ace.personas.findings import Findings
from ace.personas.functions import stay_functions
from ace.personas.geography import locate_people
from ace.personas.provenance import Provenance
from ace.personas.settings import PersonaSettings
from ace.segments.clustering import Clustering
from ace.segments.find import Segmentation
from ace.stays.prepare import load_and_prepare_stays
from ace.stays.settings import StaySettings

MONDAY = datetime(2025, 5, 5)
WEEKDAY, WEEKEND = (0, 1, 2), (5,)
HOME_ALL_DAY = [("home", 0, 24)]


def out(label, leaves, returns):
    return [("home", 0, leaves), (label, leaves, returns), ("home", returns, 24)]


def prepare(people, labels=True, homes=None, **settings):
    """Each of `people` is {day number: [(label, from hour, to hour), ...]}. Each label is its own place."""
    spots, rows = {"home": 0}, []
    for number, days in enumerate(people):
        longitude = 0.5 if homes is None else homes[number]
        for day, stays in days.items():
            for label, start, end in stays:
                times = (MONDAY + timedelta(days=day, hours=hour) for hour in (start, end))
                rows.append(
                    (f"person-{number:04}", *times, longitude, 50 + 0.01 * spots.setdefault(label, len(spots)), label)
                )
    frame = pd.DataFrame(rows, columns=["user_id", "start_time", "end_time", "longitude", "latitude", "purpose"])
    return load_and_prepare_stays(frame, StaySettings(label_column="purpose" if labels else None, **settings))


def crowd(size, weekday, weekend=None):
    return [dict.fromkeys(WEEKDAY, weekday) | dict.fromkeys(WEEKEND if weekend else (), weekend)] * size


def clustering(chains, day_type, labels, verdict="clear"):
    """`labels` has one value for every person; those without such days are dropped."""
    person = np.unique(chains.person[chains.of_type(day_type)])
    labels = np.asarray(labels)[person]
    segments = int(labels.max(initial=-1)) + 1
    picture = labels[:, None] + np.random.default_rng(0).normal(0, 0.01, (len(labels), 2))
    quality = {
        "verdict": verdict,
        "explanation": f"The verdict is {verdict}.",
        "people": len(person),
        "segments": segments,
        "segment_stability": [0.9] * segments,
        "confounds": {},
        "settings": None,
    }
    found = Segmentation(labels, np.arange(len(labels)), None, picture=picture)
    return Clustering(day_type, person, chains.user_ids[person], found, quality, pd.DataFrame())


def findings(prepared, labels, verdict="clear", context=None, edits=None, comparison=None, city="city", **settings):
    """`labels` maps day types to each person's segment."""
    chains, places, context, settings = (
        prepared.chains,
        prepared.places,
        context or Context(),
        PersonaSettings(**settings),
    )
    analysis = Analysis(
        chains,
        places,
        stay_functions(chains, "labels" if chains.label_names else "roles", None, settings.min_cell_size),
        {day_type: clustering(chains, day_type, theirs, verdict) for day_type, theirs in labels.items()},
        {day_type: (edits or {}).get(day_type, Edits()) for day_type in labels},
        locate_people(context, places, chains.n_people, settings),
        context.weights,
        settings,
    )
    run = Provenance(city, prepared.check, TrainingSettings(), "labels", 100, True, 3, "1.0")
    return Findings(analysis, run, comparison)


def strips(ids):
    """Zones side by side: the nth spans longitudes n to n + 1."""
    shapes = [shapely.box(number, 49.9, number + 1, 50.5) for number in range(len(ids))]
    return gpd.GeoDataFrame({"code": ids}, geometry=shapes, crs="EPSG:4326")
