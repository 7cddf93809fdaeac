"""The training stage: from a study to a model, resuming wherever it was cut off."""

import logging
from typing import cast

import torch

from ace.core.devices import resolve_device
from ace.core.progress import Progress, silent
from ace.core.ranks import from_first_rank, process_group, world_size
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.train import train_encoder
from ace.experiment.folder import Folder
from ace.experiment.model import save_model
from ace.experiment.prepared import has_prepared, save_prepared
from ace.pipeline.study import Study
from ace.places.kinds import find_kinds
from ace.places.vectors import PlaceKinds

log = logging.getLogger(__name__)


def help_to_train(study: Study) -> None:
    """What the other processes under `torchrun` do. The first sends them the kinds of place if there is work."""
    with process_group(resolve_device(study.inputs.config.device)) as device:
        if kinds := from_first_rank(cast(PlaceKinds | None, None)):
            dataset = ActivityChainDataset(study.prepared.chains, study.vectors, device)
            train_encoder(dataset, kinds, study.inputs.config)


def train_model(folder: Folder, study: Study, progress: Progress = silent) -> torch.device:
    """Train and save the model, unless the folder has it. Returns the device to carry on with."""
    config, chains = study.inputs.config, study.prepared.chains
    with process_group(resolve_device(config.device)) as device:
        kinds = None
        if not (folder.model_file and has_prepared(folder)):
            kinds = find_kinds(chains, study.vectors, config.seed)
            save_prepared(folder, study.prepared, study.vectors, kinds)
        if not (kinds := from_first_rank(None if folder.model_file else kinds)):
            log.info("The model is already trained.")
            return device
        where = f"{device}, in {world_size()} processes" if world_size() > 1 else device
        log.info("%s on %s.", "Resuming training" if folder.checkpoint_file.exists() else "Training", where)
        dataset = ActivityChainDataset(chains, study.vectors, device)
        model, history = train_encoder(dataset, kinds, config, folder.checkpoint_file, progress)
    save_model(folder, model, history, study.tag)
    steps, seconds = (sum(epoch[column] for epoch in history) for column in ("steps", "train_seconds"))
    log.info("Trained for %d epochs, %s steps, in %.0f s.", len(history), f"{steps:,}", seconds)
    return device
