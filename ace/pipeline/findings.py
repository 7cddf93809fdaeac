"""From an experiment's folder to its personas and findings. Nothing here writes."""

from importlib.metadata import version

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.files import read_json
from ace.encoder.settings import TrainingSettings
from ace.experiment.clustering import has_clustering, load_clustering
from ace.experiment.context import load_context
from ace.experiment.folder import Folder
from ace.experiment.prepared import load_check, load_panel, load_pois
from ace.personas.analysis import Analysis
from ace.personas.edits import NamesFile
from ace.personas.evidence import Comparison
from ace.personas.findings import Findings
from ace.personas.functions import poi_classes, stay_functions
from ace.personas.geography import locate_people
from ace.personas.night_work import with_night_workers_homes
from ace.personas.provenance import Provenance
from ace.personas.settings import PersonaSettings
from ace.personas.tables import PERSONA_COLUMNS, persona_rows
from ace.pipeline.context import function_source
from ace.segments.clustering import Clustering
from ace.stays.chains import DAY_TYPES, DayType


def analyse(folder: Folder) -> Analysis:
    """The personas of the saved clusterings, with the user's names and merges."""
    clusterings = {kind: load_clustering(folder, kind) for kind in DAY_TYPES if has_clustering(folder, kind)}
    if not clusterings:
        raise InputError(f"{folder.root} has no segments yet. Find them with `ace cluster {folder.root}`.")
    edits = {day_type: names_file(folder, clustering).edits() for day_type, clustering in clusterings.items()}
    config, panel, context, pois = folder.config, load_panel(folder), load_context(folder), load_pois(folder)
    chains, places, settings = panel.chains, panel.places, config.part(PersonaSettings)
    if not config.home_table_path:
        chains, places = with_night_workers_homes(chains, places)
    source = function_source(context, settings, chains, pois is not None)
    classes = context.classes if source == "raster" else None
    if source == "pois" and pois is not None:
        classes = poi_classes(pois, places, config.poi_radius)
    functions = stay_functions(chains, source, classes, settings.min_cell_size)
    geography = locate_people(context, places, chains.n_people, settings)
    return Analysis(chains, places, functions, clusterings, edits, geography, context.weights, settings)


def load_findings(folder: Folder) -> Findings:
    return Findings(analyse(folder), _provenance(folder), _comparison(folder))


def persona_table(folder: Folder, day_type: DayType) -> pd.DataFrame:
    """The report's personas, with exact sizes, and with the segments that are too small for the report."""
    labels = load_clustering(folder, day_type).found.labels
    analysis = analyse(folder)
    day_type = analysis.original(day_type)
    labels = analysis.edits[day_type].merged(labels)
    sizes = np.bincount(labels[labels >= 0])
    table = pd.DataFrame({"segment": np.flatnonzero(sizes), "people": sizes[sizes > 0]})
    table["share"] = table.people / max(len(labels), 1)
    table["verdict"] = analysis.clusterings[day_type].quality["verdict"]
    if day_type in analysis.sets:
        described = persona_rows(analysis.sets[day_type]).drop(columns=["people", "share", "verdict"])
        table = table.merge(described, how="left", on="segment")
    first = [column for column in PERSONA_COLUMNS if column in table or column in ("name", "description")]
    table = table.reindex(columns=[*first, *table.columns.drop(first, errors="ignore")])
    table = table.astype({"name": "str", "description": "str"})
    return table.fillna({"name": "Segment " + table.segment.astype("str"), "description": "Too small to describe."})


def names_file(folder: Folder, clustering: Clustering) -> NamesFile:
    return NamesFile(folder / f"names/{clustering.day_type}.csv", clustering.identity, len(clustering.found.sizes))


def _provenance(folder: Folder) -> Provenance:
    config = folder.config
    return Provenance(
        city=config.city,
        check=load_check(folder),
        training=config.part(TrainingSettings),
        place_source=folder.record["fingerprints"]["place_source"]["kind"],
        place_radius_metres=config.place_radius_metres,
        homes_inferred=not config.home_table_path,
        epochs=len(pd.read_csv(folder.history_file)),
        version=version("ace-mobility"),
    )


def _comparison(folder: Folder) -> Comparison | None:
    summary, about = (folder / f"comparison/summary.{suffix}" for suffix in ("csv", "json"))
    return Comparison(pd.read_csv(summary), read_json(about)) if summary.exists() and about.exists() else None
