"""Placing new people, or the same people in a later period, in an experiment's segments."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ace.core.devices import resolve_device
from ace.core.errors import InputError
from ace.core.files import write_csv
from ace.core.progress import Progress, silent
from ace.encoder.embedding import UserEmbeddings
from ace.experiment.clustering import has_clustering, load_clustering
from ace.experiment.folder import Folder
from ace.experiment.prepared import load_pois
from ace.pipeline.export import embed_people
from ace.pipeline.inputs import Inputs, split_frames
from ace.pipeline.study import given_pois, open_place_source, read_study, refuse_overwriting
from ace.places.sources import PlaceSource
from ace.segments.assign import Assigner
from ace.stays.chains import DAY_TYPES, DayType

log = logging.getLogger(__name__)

SOURCE_KEYS = {"aether_tif_path": "aether", "pretrained_loc_encoder_ckpt_path": "calliper", "poi_path": "pois"}
# How the new file is read may differ from the first. What a day or a place is may not.
FREE_KEYS = (
    *("stay_data_path", "stay_columns", "label_column", "timezone", "date_order", "duration_unit", "input_crs"),
    *("holidays", "home_table_path", "max_stays_per_chain", "max_stay_days", "max_span_days"),
    *(*SOURCE_KEYS, "poi_category_column", "poi_crs", "device", "precision", "show_progress_bars"),
    *("partition_stays", "dask_scheduler"),
)


def assign_people(
    folder: Folder, values: Mapping[str, Any], out: Path | None = None, progress: Progress = silent
) -> pd.DataFrame:
    """One row a person, with a segment and a confidence for each day type; missing where they have no such day."""
    day_types = [day_type for day_type in DAY_TYPES if has_clustering(folder, day_type)] or DAY_TYPES
    clusterings = [load_clustering(folder, day_type) for day_type in day_types]
    if not any(clustering.quality["segments"] for clustering in clusterings):
        raise InputError(f"{folder.root} has no segments to place people in. {clusterings[0].quality['explanation']}")
    assigners = {clustering.day_type: clustering.found.assigner for clustering in clusterings}
    # Stays go to a cluster only when asked: the run's own may be gone, or someone else's by now.
    # The run's table of homes is of its own people and period.
    saved = replace(folder.config, dask_scheduler=None, home_table_path=None)
    settings, frames = split_frames(values)
    inputs = Inputs(saved.changed(settings, FREE_KEYS, "assigning people with a trained model"), frames)
    changes = inputs.config.differences(saved)
    if out:
        if out.suffix.lower() != ".csv":
            raise InputError(f"The result is CSV, so end {out.name} in .csv.")
        for used in (inputs, Inputs(folder.config)):
            refuse_overwriting(out, used)
    if folder.config.home_table_path and not inputs.config.home_table_path:
        log.warning("The run used a table of homes. These people's are inferred, unless you set home_table_path.")
    study = read_study(inputs, _same_source(folder, inputs, [*changes, *frames]), None, progress)

    parts = embed_people(folder, study, resolve_device(inputs.config.device), progress=progress)
    table = pd.concat([_placed(embeddings, assigners) for embeddings in parts], ignore_index=True)
    table.insert(0, "user_id", pd.array(study.prepared.chains.user_ids, dtype="str"))
    for quality in (clustering.quality for clustering in clusterings):
        if quality["people"] and quality["verdict"] != "clear":
            log.warning("%s: %s", quality["day_type"].capitalize(), quality["explanation"])
    if out:
        write_csv(out, table)
    return table


def _placed(embeddings: UserEmbeddings, assigners: Mapping[DayType, Assigner]) -> pd.DataFrame:
    table = pd.DataFrame(index=range(len(embeddings.counts["overall"])))
    for day_type, assigner in assigners.items():
        seen = np.flatnonzero(embeddings.counts[day_type])
        segment, confidence = assigner.assign(embeddings.vectors[day_type][seen])
        table[f"segment_{day_type}"] = pd.Series(segment, seen, dtype="Int64")
        table[f"confidence_{day_type}"] = pd.Series(confidence.round(3), seen)
    return table


def _same_source(folder: Folder, inputs: Inputs, changed: list[str]) -> PlaceSource:
    """The place source that the model was trained with. Vectors of any other would mean nothing to it."""
    record = folder.record
    trained = record["fingerprints"]["place_source"]
    way_out = "Give the one that it was trained with, or train a new model."
    # A label column that the run also had may go by another name.
    kinds = SOURCE_KEYS | ({} if folder.config.label_column else {"label_column": "labels"})
    for key in changed:
        if kinds.get(key, trained["kind"]) != trained["kind"]:
            raise InputError(f"{key} was given, but the model's place source is {trained['kind']!r}. {way_out}")
    pois = given_pois(inputs) if "poi_path" in changed else load_pois(folder)
    inputs = Inputs(replace(inputs.config, loc_embedding_type=trained["kind"]), inputs.frames)
    source = open_place_source(inputs, pois, record["place_names"])
    if source.identity() != trained:
        raise InputError(f"This place source ({trained['kind']}) is not the one that the model knows. {way_out}")
    return source
