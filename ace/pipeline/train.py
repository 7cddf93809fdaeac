"""The training stage: from a study to a model and everyone's vectors, resuming wherever it was cut off."""

import logging

import pandas as pd

from ace.core.devices import resolve_device
from ace.core.progress import Progress, silent
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.embedding import generate_user_embeddings
from ace.encoder.train import train_encoder
from ace.experiment.embeddings import save_vectors
from ace.experiment.folder import Folder, file_name_part
from ace.experiment.model import load_model, save_model
from ace.experiment.prepared import has_prepared, save_prepared
from ace.experiment.tensors import fits_in_tensor_files, save_tensor_files
from ace.pipeline.study import Study
from ace.places.kinds import find_kinds

log = logging.getLogger(__name__)


def train_and_export(folder: Folder, study: Study, progress: Progress = silent) -> None:
    config, chains = study.inputs.config, study.prepared.chains
    tag = f"{file_name_part(config.city)}_{study.source.kind}"
    dataset = ActivityChainDataset(chains, study.vectors, resolve_device(config.device))
    if folder.model_file and has_prepared(folder):
        log.info("The model is already trained.")
        model = load_model(folder.model_file, config, dataset.device)
    else:
        kinds = find_kinds(chains, study.vectors, config.seed)
        save_prepared(folder, study.prepared, study.vectors, kinds)
        log.info("%s on %s.", "Resuming training" if folder.checkpoint_file.exists() else "Training", dataset.device)
        model, history = train_encoder(dataset, kinds, config, folder.checkpoint_file, progress)
        save_model(folder, model, history, tag)
        steps, seconds = (sum(epoch[column] for epoch in history) for column in ("steps", "train_seconds"))
        log.info("Trained for %d epochs, %s steps, in %.0f s.", len(history), f"{steps:,}", seconds)
    folder.checkpoint_file.unlink(missing_ok=True)
    if config.plot_losses:
        from ace.experiment.history_plot import plot_training_history

        plot_training_history(pd.read_csv(folder.history_file), folder / "figures/training_history.png")

    embeddings = generate_user_embeddings(model, dataset, config, fits_in_tensor_files(chains), progress)
    metadata = {"city": config.city, "loc_embedding_type": study.source.kind, "recipe": config.recipe}
    metadata["user_embedding_mode"] = config.model.user_embedding_mode
    save_tensor_files(folder, chains, embeddings, tag, metadata)
    save_vectors(folder, chains.user_ids, embeddings.vectors, embeddings.counts)
