"""The clustering stage."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ace.config import Config, keys_of
from ace.core.errors import InputError
from ace.core.progress import Progress, renamed, silent
from ace.experiment.clustering import has_clustering, load_clustering, save_clustering
from ace.experiment.embeddings import load_vectors
from ace.experiment.folder import Folder
from ace.experiment.prepared import load_panel
from ace.segments.clustering import Clustering, cluster_people
from ace.segments.settings import SegmentSettings
from ace.stays.chains import DAY_TYPES, DayType


def checked_day_type(day_type: str) -> DayType:
    for known in DAY_TYPES:
        if day_type == known:
            return known
    raise InputError(f"The day type is {day_type!r}. It must be one of {', '.join(DAY_TYPES)}.")


def clustering_config(folder: Folder, settings: Mapping[str, Any]) -> Config:
    """The run's settings, with these changes to the clustering."""
    return folder.config.changed(settings, [*keys_of(SegmentSettings), "seed"], "clustering")


def find_clusterings(
    folder: Folder, day_types: Iterable[DayType], config: Config, progress: Progress = silent
) -> Iterator[Clustering]:
    panel, settings = load_panel(folder), config.part(SegmentSettings)
    for day_type in day_types:
        person, vectors = load_vectors(folder, day_type)
        named = renamed(progress, f"{day_type.capitalize()} segments")
        yield cluster_people(vectors, person, panel, day_type, settings, config.seed, named)


def keep_clustering(folder: Folder, clustering: Clustering) -> None:
    """Save it, and remove a report that describes other segments."""
    day_type = clustering.day_type
    if has_clustering(folder, day_type):
        saved = load_clustering(folder, day_type)
        if saved.identity == clustering.identity and saved.quality == clustering.quality:
            return
    folder.clear("report")
    save_clustering(folder, clustering)
