"""Reading and checking everything that training rests on, before any of the long work."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ace.core.errors import InputError
from ace.core.progress import Progress, silent
from ace.core.tables import source_files
from ace.encoder.settings import TrainingSettings
from ace.experiment.arrays import values_of
from ace.experiment.folder import file_name_part
from ace.pipeline.inputs import Inputs
from ace.places.digest import digest
from ace.places.poi_mix import PoiSource
from ace.places.pois import Pois, read_pois
from ace.places.sources import PlaceSource, choose_source, load_location_encoder
from ace.places.vectors import PlaceVectors
from ace.stays.prepare import Prepared, load_partitions, prepare_activity_chain_index, write_clean

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Study:
    inputs: Inputs
    prepared: Prepared
    source: PlaceSource
    vectors: PlaceVectors
    pois: Pois | None

    @cached_property
    def fingerprints(self) -> dict[str, Any]:
        """What a model rests on. It is of the content, so a file saved another way, or moved, is the same input."""
        chains, places = self.prepared.chains, self.prepared.places
        columns = values_of(chains) | {"user_ids": "\0".join(chains.user_ids).encode()}
        training = asdict(self.inputs.config.part(TrainingSettings))
        del training["device"], training["model"]["loc_hidden_dim"]  # neither changes what is learned
        return {
            "stays": digest(*columns.values(), places.is_home.to_numpy(), self.prepared.crs),
            "place_source": self.source.identity(),
            "place_vectors": digest(self.vectors.table, self.vectors.index),
            "training": training,
        }

    @property
    def fingerprint(self) -> str:
        return digest(self.fingerprints)

    @property
    def tag(self) -> str:
        """The city and the place source, as the names of files hold them."""
        return f"{file_name_part(self.inputs.config.city)}_{self.source.kind}"


def open_place_source(inputs: Inputs, pois: Pois | None, names: Sequence[str] | None = None) -> PlaceSource:
    config, has_labels = inputs.config, bool(inputs.config.label_column)
    if choose_source(config, has_labels, has_pois=pois is not None) == "pois" and pois is not None:
        return PoiSource(pois, config.poi_radius, config.place_table_gb)
    return load_location_encoder(config, has_labels, names=names, projected_crs=config.projected_crs)


def given_pois(inputs: Inputs) -> Pois | None:
    source = inputs.source("poi_path")
    return None if source is None else read_pois(source, inputs.config)


def read_study(
    inputs: Inputs, source: PlaceSource, pois: Pois | None, progress: Progress = silent, clean_file: Path | None = None
) -> Study:
    """Stays to chains and place vectors. With `clean_file`, the cleaned stays are written there."""
    config, stay_source = inputs.config, inputs.source("stay_data_path")
    if stay_source is None:
        raise InputError("No stay file was given. Name one, or set stay_data_path in the configuration file.")
    if clean_file:
        refuse_overwriting(clean_file, inputs)
    stays = load_partitions(stay_source, config, progress)
    if clean_file:
        write_clean(stays, clean_file)
    prepared = prepare_activity_chain_index(stays, config, progress)
    del stays
    vectors = source.vectors(prepared.chains, progress)
    if vectors.size:
        unknown = float(np.mean(vectors.index < 0))
        prepared = replace(prepared, check=replace(prepared.check, unknown_place_share=unknown))
        if config.model.loc_hidden_dim not in (None, vectors.size):
            notice = "model.loc_hidden_dim is %d, but the place vectors have %d values, which is what is used."
            log.warning(notice, config.model.loc_hidden_dim, vectors.size)
    return Study(inputs, prepared, source, vectors, pois)


def refuse_overwriting(target: Path, inputs: Inputs) -> None:
    """A table of people may replace no input, and never goes among the aggregates in `share/`."""
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name the file to write.")
    if any(up.name == "share" and (up.parent / "experiment.json").exists() for up in target.resolve().parents):
        raise InputError(f"{target} would hold personal data, and share/ is for aggregates. Write it elsewhere.")
    if not target.exists():
        return
    for key, path in asdict(inputs.config).items():
        files = []
        with suppress(InputError):  # an input that is gone cannot be overwritten
            files = source_files(path) if key.endswith("_path") and path else []
        if any(map(target.samefile, files)):
            what = "stay file itself" if key == "stay_data_path" else f"{key} input"
            raise InputError(f"{target} is the {what}, and would be overwritten. Choose another name.")
