"""The whole job, stage by stage. Each stage is skipped if it is finished and nothing that it rests on has changed."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from ace.core.errors import InputError
from ace.core.files import write_json
from ace.core.progress import Progress, silent
from ace.experiment.clustering import has_clustering
from ace.experiment.folder import Folder, library_versions
from ace.experiment.naming import make_ace_experiment_paths, remember_run
from ace.experiment.prepared import has_prepared, save_check, save_pois
from ace.pipeline.cluster import find_clusterings, keep_clustering
from ace.pipeline.inputs import Inputs
from ace.pipeline.report import Context, read_context, save_context, write_report
from ace.pipeline.study import Study, given_pois, open_place_source, read_study
from ace.places.digest import digest
from ace.segments.settings import SegmentSettings
from ace.stays.chains import DAY_TYPES
from ace.stays.check import DataCheck

log = logging.getLogger(__name__)


def check_inputs(inputs: Inputs, progress: Progress = silent, clean_file: Path | None = None) -> tuple[Study, Context]:
    """Read every input, the quick ones first, so that a fault in any of them shows before the long work."""
    pois = given_pois(inputs)
    source = open_place_source(inputs, pois)
    study = read_study(inputs, source, pois, progress, clean_file)
    return study, read_context(inputs, study.prepared.chains, study.prepared.places, pois, progress)


def run_stages(
    inputs: Inputs,
    out: str | Path | None,
    force: bool = False,
    train_only: bool = False,
    progress: Progress = silent,
    show_check: Callable[[DataCheck], None] | None = None,
) -> Folder:
    from ace.pipeline.export import export_vectors
    from ace.pipeline.train import train_model

    config = inputs.config
    if out:
        Folder(out).refuse_foreign()
    study, context = check_inputs(inputs, progress)
    if show_check:
        show_check(study.prepared.check)
    folder = Folder(out) if out else make_ace_experiment_paths(config, study.source.kind, study.fingerprint)
    folder.refuse_foreign()
    with folder.writing():
        _begin(folder, study, force)
        log.info("Recipe: %s. Place source: %s. Folder: %s", config.recipe, study.source.kind, folder.root)
        if not (folder.model_file and has_prepared(folder)):
            folder.embeddings_file.unlink(missing_ok=True)
            folder.clear("report", "compare", "cluster")
        device = train_model(folder, study, progress)
        if not folder.embeddings_file.exists():
            export_vectors(folder, study, device, progress)
        save_context(folder, context)
        del study, context
        remember_run(folder)
        if not train_only:
            if missing := [day_type for day_type in DAY_TYPES if not has_clustering(folder, day_type)]:
                for clustering in find_clusterings(folder, missing, config, progress):
                    keep_clustering(folder, clustering)
            write_report(folder, progress)
        folder.note(finished=True)
    return folder


def _begin(folder: Folder, study: Study, force: bool) -> None:
    """Remove whatever these inputs and settings outdate, and then record them."""
    config, record = study.inputs.config, folder.record
    same = record.get("fingerprint") == study.fingerprint
    if not same and folder.model_file and record.get("fingerprint") and not force:
        raise InputError(
            f"{folder.root} holds a model trained with {_difference(record['fingerprints'], study.fingerprints)}. "
            "Choose another folder, or add --force to replace it."
        )
    # An interrupted run resumes even with --force, since that is part of the command being repeated.
    if not same or (force and record.get("finished")):
        folder.note(fingerprint=None)
        folder.clear("report", "compare", "cluster", "train")
    segment_settings = asdict(config.part(SegmentSettings))
    if record.get("segment_settings") != segment_settings:
        folder.clear("report", "cluster")
    pois = study.pois.digest() if study.pois else None
    comparison_key = digest(pois, config.poi_radius, segment_settings)
    if record.get("comparison_key") != comparison_key:
        folder.clear("report", "compare")
    write_json(folder.config_file, asdict(config.with_absolute_paths()))
    save_check(folder, study.prepared.check)
    save_pois(folder, study.pois)
    folder.note(
        fingerprint=study.fingerprint,
        fingerprints=study.fingerprints,
        place_names=study.vectors.names,
        segment_settings=segment_settings,
        comparison_key=comparison_key,
        libraries=record["libraries"] if folder.model_file else library_versions(),
        finished=False,
    )


def _difference(old: dict, new: dict) -> str:
    def flat(training: dict) -> dict:
        return {f"model.{k}": v for k, v in training["model"].items()} | training | {"model": None}

    before, now = flat(old["training"]), flat(new["training"])
    changes = [f"{key}={before.get(key)} (now {value})" for key, value in now.items() if before.get(key) != value]
    if before["recipe"] != now["recipe"]:
        return f"the {before['recipe']} recipe"
    if changes:
        return ", ".join(changes)
    return "other stays, or stays read with other settings" if old["stays"] != new["stays"] else "other place vectors"
