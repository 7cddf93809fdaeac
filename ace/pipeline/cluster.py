"""The clustering stage."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ace.config import Config
from ace.core.errors import InputError
from ace.core.progress import Progress, renamed, silent
from ace.core.validation import keys_of
from ace.experiment.clustering import has_clustering, load_clustering, save_clustering
from ace.experiment.embeddings import load_vectors
from ace.experiment.folder import Folder
from ace.experiment.prepared import load_panel
from ace.segments.clustering import Clustering, cluster_people
from ace.segments.settings import SegmentSettings
from ace.stays.chains import DAY_TYPES, DayType

log = logging.getLogger(__name__)


def checked_day_type(day_type: str) -> DayType:
    for known in DAY_TYPES:
        if day_type == known:
            return known
    raise InputError(f"The day type is {day_type!r}. It must be one of {', '.join(DAY_TYPES)}.")


def clustering_config(folder: Folder, settings: Mapping[str, Any]) -> Config:
    """The run's settings, with these changes to the clustering."""
    return folder.config.changed(settings, [*keys_of(SegmentSettings), "seed"], "clustering")


def find_clusterings(
    folder: Folder, day_types: Sequence[DayType], config: Config, progress: Progress = silent
) -> Iterator[Clustering]:
    panel, settings = load_panel(folder), config.part(SegmentSettings)
    # With days of one type only, the overall vectors are that type's, and so are the segments.
    one_type, found = np.ptp(panel.chains.weekend.astype(int)) == 0, None
    for day_type in day_types:
        person, vectors = load_vectors(folder, day_type)
        named = renamed(progress, f"{day_type.capitalize()} segments")
        known = found if one_type and len(person) else None
        try:
            clustering = cluster_people(vectors, person, panel, day_type, settings, config.seed, named, known)
        except InputError as error:
            if len(day_types) == 1 and settings.segments != folder.config.segments:
                raise
            # A number that suits weekdays need not suit weekends, and should not cost the run its report.
            log.warning("%s: %s The number was chosen instead.", day_type.capitalize(), error)
            chosen = replace(settings, segments=None)
            clustering = cluster_people(vectors, person, panel, day_type, chosen, config.seed, named)
        found = clustering.found if len(person) else found
        yield clustering


def keep_clustering(folder: Folder, clustering: Clustering) -> None:
    """Save it, and remove a report that describes other segments."""
    day_type = clustering.day_type
    if has_clustering(folder, day_type):
        saved = load_clustering(folder, day_type)
        if saved.identity == clustering.identity and saved.quality == clustering.quality:
            return
    folder.clear("report")
    save_clustering(folder, clustering)
