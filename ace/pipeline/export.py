"""The export stage: from a trained model to everyone's vectors."""

import pandas as pd
import torch

from ace.core.progress import Progress, silent
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.embedding import generate_user_embeddings
from ace.experiment.embeddings import save_vectors
from ace.experiment.folder import Folder
from ace.experiment.model import load_model
from ace.experiment.tensors import fits_in_tensor_files, save_tensor_files
from ace.pipeline.study import Study


def export_vectors(folder: Folder, study: Study, device: torch.device, progress: Progress = silent) -> None:
    config, chains = study.inputs.config, study.prepared.chains
    model, dataset = load_model(folder, config, device), ActivityChainDataset(chains, study.vectors, device)
    folder.checkpoint_file.unlink(missing_ok=True)
    if config.plot_losses:
        from ace.experiment.history_plot import plot_training_history

        plot_training_history(pd.read_csv(folder.history_file), folder / "figures/training_history.png")

    embeddings = generate_user_embeddings(model, dataset, config, fits_in_tensor_files(chains), progress)
    metadata = {"city": config.city, "loc_embedding_type": study.source.kind, "recipe": config.recipe}
    metadata["user_embedding_mode"] = config.model.user_embedding_mode
    save_tensor_files(folder, chains, embeddings, study.tag, metadata)
    save_vectors(folder, chains.user_ids, embeddings.vectors, embeddings.counts)
