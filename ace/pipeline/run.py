"""The whole job, stage by stage. Each stage is skipped if it is finished and nothing that it rests on has changed."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ace.config import Config
from ace.core.errors import InputError
from ace.core.files import write_json
from ace.core.progress import Progress, silent
from ace.core.validation import keys_of
from ace.encoder.settings import TrainingSettings
from ace.experiment.clustering import has_clustering, load_clustering
from ace.experiment.folder import Folder, library_versions
from ace.experiment.naming import make_ace_experiment_paths, remember_run
from ace.experiment.prepared import save_check, save_pois
from ace.personas.context import Context
from ace.pipeline.cluster import find_clusterings, keep_clustering
from ace.pipeline.context import read_context, report_settings, save_context, with_report_changes
from ace.pipeline.inputs import Inputs
from ace.pipeline.report import write_report
from ace.pipeline.study import Study, given_pois, open_place_source, read_study
from ace.places.digest import digest
from ace.segments.settings import SegmentSettings
from ace.stays.chains import DAY_TYPES, DayType
from ace.stays.check import DataCheck
from ace.stays.settings import StaySettings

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
        _begin(folder, study, context, force, train_only)
        log.info("Recipe: %s. Place source: %s. Folder: %s", config.recipe, study.source.kind, folder.root)
        if not folder.model_file:
            folder.embeddings_file.unlink(missing_ok=True)
            folder.clear("report", "compare", "cluster")
        device = train_model(folder, study, progress)
        if not folder.embeddings_file.exists():
            export_vectors(folder, study, device, progress)
        del study, context
        remember_run(folder)
        if not train_only:
            if missing := [day_type for day_type in DAY_TYPES if not _is_clustered(folder, day_type, config)]:
                for clustering in find_clusterings(folder, missing, config, progress):
                    keep_clustering(folder, clustering)
            write_report(folder, progress)
        folder.note(finished=True)
    return folder


def _is_clustered(folder: Folder, day_type: DayType, config: Config) -> bool:
    """Segments saved by `ace cluster` stand, unless this run asks for another number."""
    return has_clustering(folder, day_type) and (
        config.segments in (None, load_clustering(folder, day_type).quality["requested"]["segments"])
    )


def _begin(folder: Folder, study: Study, context: Context, force: bool, train_only: bool) -> None:
    """Remove whatever these inputs and settings outdate, and then record them."""
    asked, record = study.inputs.config, folder.record
    same = record.get("fingerprint") == study.fingerprint
    if not same and folder.model_file and record.get("fingerprint") and not force:
        raise InputError(
            f"{folder.root} holds a model trained with {_difference(folder, study)}. "
            "Choose another folder, or add --force to replace it."
        )
    # An interrupted run resumes even with --force, since that is part of the command being repeated.
    anew = not same or bool(force and record.get("finished"))
    config, context = with_report_changes(folder, asked, context, not anew)
    if anew:
        folder.note(fingerprint=None)
        folder.clear("report", "compare", "cluster", "train")
    elif train_only:
        config = replace(config, **record["segment_settings"])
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
    save_context(folder, context)
    folder.note(
        fingerprint=study.fingerprint,
        fingerprints=study.fingerprints,
        place_names=study.vectors.names,
        segment_settings=segment_settings,
        report_settings=report_settings(asked),
        comparison_key=comparison_key,
        libraries=record["libraries"] if folder.model_file else library_versions(),
        finished=not anew and record["finished"],
    )


def _difference(folder: Folder, study: Study) -> str:
    """What the folder's model rests on that this study does not."""

    def flat(config: Config) -> dict[str, Any]:
        model = {f"model.{key}": value for key, value in asdict(config.model).items()}
        return {key: getattr(config, key) for key in keys if key not in ("model", "device")} | model

    old, new = folder.record["fingerprints"], study.fingerprints
    other_stays = old["stays"] != new["stays"]
    if old["training"]["recipe"] != new["training"]["recipe"]:
        return f"the {old['training']['recipe']} recipe"
    keys = keys_of(TrainingSettings, *[StaySettings] * other_stays)
    before, now = flat(folder.config), flat(study.inputs.config.with_absolute_paths())
    changes = ", ".join(f"{key}={before[key]} (now {value})" for key, value in now.items() if before[key] != value)
    return changes or ("other stays" if other_stays else "other place vectors")
