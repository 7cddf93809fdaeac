"""The export stage: from a trained model to everyone's vectors, a partition at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch

from ace.core.executor import run_tasks
from ace.core.progress import Progress, silent
from ace.encoder.embedding import UserEmbeddings, embed_partition
from ace.encoder.settings import TrainingSettings
from ace.experiment.embeddings import writing_vectors
from ace.experiment.folder import Folder
from ace.experiment.model import load_model
from ace.experiment.tensors import TensorFiles
from ace.pipeline.study import Study
from ace.places.vectors import PlaceVectors
from ace.stays.partitions import renumbered, runs_of_people

TASK = "Embedding days"


def export_vectors(folder: Folder, study: Study, device: torch.device, progress: Progress = silent) -> None:
    config, chains = study.inputs.config, study.prepared.chains
    tensor_files = TensorFiles(chains)
    parts = embed_people(folder, study, device, tensor_files.has_chains, progress)
    folder.checkpoint_file.unlink(missing_ok=True)
    if config.plot_losses:
        from ace.experiment.history_plot import plot_training_history

        plot_training_history(pd.read_csv(folder.history_file), folder / "figures/training_history.png")

    metadata = {"city": config.city, "loc_embedding_type": study.source.kind, "recipe": config.recipe}
    model = {"user_embedding_mode": config.model.user_embedding_mode, "embedding_dim": config.model.d_input}
    # The Parquet file vouches for the stage, so it takes its name last.
    with writing_vectors(folder, chains.user_ids) as write:
        for embeddings in parts:
            write(embeddings.vectors, embeddings.counts)
            tensor_files.add(embeddings)
        tensor_files.save(folder, study.tag, metadata | model)


def embed_people(
    folder: Folder, study: Study, device: torch.device, keep_chains: bool = False, progress: Progress = silent
) -> Iterator[UserEmbeddings]:
    """The vectors of one partition of the study's people after another, from the folder's model."""
    config, chains = study.inputs.config, study.prepared.chains
    model, settings = load_model(folder, config, torch.device("cpu")), config.part(TrainingSettings)
    if not config.dask_scheduler:  # workers find their own devices
        settings = replace(settings, device=str(device))
    done = 0

    def within(task: str, embedded: int, total: int) -> None:
        progress(TASK, done + embedded, len(chains))

    def task(people: slice) -> Callable[[], UserEmbeddings]:
        part, stays = chains.of_people(people)
        places, told = _visited(study.vectors, stays), silent if config.dask_scheduler else within
        return partial(embed_partition, model, part, places, settings, keep_chains, told)

    def results() -> Iterator[UserEmbeddings]:
        nonlocal done
        runs = runs_of_people(np.bincount(chains.person, chains.lengths), config.partition_stays)
        for embeddings in run_tasks(map(task, runs), config.dask_scheduler):
            done += int(embeddings.counts["overall"].sum())
            progress(TASK, done, len(chains))
            yield embeddings

    return results()


def _visited(places: PlaceVectors, stays: slice) -> PlaceVectors:
    """The vectors of these stays alone, so that a worker is not sent the whole table."""
    used, index = renumbered(places.index[stays])
    return replace(places, table=places.table[used], index=index)
