"""The trained model and its history."""

import pickle

import pandas as pd
import torch

from ace.core.errors import InputError
from ace.core.files import write_csv
from ace.core.training import History, save_tensors
from ace.encoder.model import ActivityChainEncoder
from ace.encoder.settings import TrainingSettings
from ace.experiment.folder import Folder


def save_model(folder: Folder, model: ActivityChainEncoder, history: History, tag: str) -> None:
    """`tag` is the city and the place source, as the file's name holds them."""
    write_csv(folder.history_file, pd.DataFrame(history))
    weights = {name: value.cpu() for name, value in model.state_dict().items()}
    save_tensors(folder / f"models/best_ace_model_{tag}.pt", weights)


def load_model(folder: Folder, settings: TrainingSettings, device: torch.device) -> ActivityChainEncoder:
    if not (path := folder.model_file):
        raise InputError(f"{folder.root} has lost its model. Repeat the run's command to train it again.")
    try:
        weights = torch.load(path, "cpu", weights_only=True)
        model = ActivityChainEncoder(settings, len(weights["place_centre"]))
        model.load_state_dict(weights)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError):
        raise InputError(f"{path} is damaged, or is not this experiment's model. Train again with --force.") from None
    return model.to(device).eval()
