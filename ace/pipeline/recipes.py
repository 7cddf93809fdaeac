"""ACE's two recipes as methods of the comparison: the run's own, and the other, which is trained here and kept."""

import logging
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ace.baselines.diaries import Unavailable
from ace.baselines.methods import Representation
from ace.config import Config, load_config
from ace.core.devices import resolve_device
from ace.core.progress import Progress, silent
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.embedding import generate_user_embeddings
from ace.encoder.settings import TrainingSettings
from ace.encoder.train import train_encoder
from ace.experiment.arrays import read_arrays, write_arrays
from ace.experiment.embeddings import load_vectors
from ace.experiment.folder import Folder
from ace.experiment.model import load_model
from ace.experiment.prepared import load_place_vectors
from ace.places.digest import digest
from ace.segments.evidence import Panel
from ace.segments.find import FEWEST_PEOPLE
from ace.stays.chains import DayType

log = logging.getLogger(__name__)

RECIPES = {"ace": "behaviour", "ace_published": "published"}
MODEL_SIZE = ("d_input", "nhead", "num_encoder_layers", "dim_feedforward")
TIMED_CHAINS = 10_000


def represent_by_recipe(
    recipe: str, folder: Folder, panel: Panel, day_type: DayType, config: Config, progress: Progress = silent
) -> Representation:
    """The seconds are those of training and export on all days, whenever they were spent."""
    if recipe == config.recipe:
        seconds = pd.read_csv(folder.history_file).train_seconds.sum() + _export_seconds(folder, panel, config)
        return Representation(*load_vectors(folder, day_type), seconds)
    other = other_recipe(recipe, folder.config, config)
    key = digest(folder.record["fingerprint"], asdict(other.part(TrainingSettings)) | {"device": None})
    cache = folder / f"comparison/cache/{recipe}_{key}.npz"
    if not cache.exists():
        _train(folder, panel, day_type, other, cache, progress)
    saved = read_arrays(cache)
    return Representation.of_finite(np.arange(panel.chains.n_people), saved[day_type], saved["seconds"])


def other_recipe(recipe: str, run: Config, comparison: Config) -> Config:
    """The recipe's own settings, with the run's model size and seeds."""
    shared = {name: getattr(run, name) for name in ("seed", "split_seed", "precision")}
    shared |= {f"model.{name}": getattr(run.model, name) for name in MODEL_SIZE}
    if comparison.other_recipe_epochs:
        shared["num_epochs"] = comparison.other_recipe_epochs
    return load_config(recipe=recipe, device=comparison.device, **shared)


def _train(folder: Folder, panel: Panel, day_type: DayType, config: Config, cache: Path, progress: Progress) -> None:
    chains, checkpoint = panel.chains, cache.with_suffix(".pt")
    keep = chains.lengths >= config.min_stays_per_chain
    if len(np.unique(chains.person[keep & chains.of_type(day_type)])) < FEWEST_PEOPLE:
        raise Unavailable(
            f"Fewer than {FEWEST_PEOPLE} people have a day of {config.min_stays_per_chain} stays or more."
        )
    dataset = _dataset(folder, panel, keep, config)
    kinds = replace(panel.kinds, of_stay=panel.kinds.of_stay[keep[chains.chain_of_stay]])
    verb = "Resuming" if checkpoint.exists() else "Training"
    log.info("%s the %s recipe on %s; later comparisons reuse it.", verb, config.recipe, dataset.device)
    model, history = train_encoder(dataset, kinds, config, checkpoint, progress)
    started = time.perf_counter()
    vectors = generate_user_embeddings(model, dataset, config, progress=progress).vectors
    seconds = sum(epoch["train_seconds"] for epoch in history) + time.perf_counter() - started
    write_arrays(cache, {"seconds": seconds} | dict(vectors.items()))
    checkpoint.unlink()


def _export_seconds(folder: Folder, panel: Panel, config: Config) -> float:
    """A run records how long it trained but not how long it exported, so that is timed again on a sample."""
    keep = np.arange(len(panel.chains)) % (1 + len(panel.chains) // TIMED_CHAINS) == 0
    dataset = _dataset(folder, panel, keep, config)
    model = load_model(folder, config, dataset.device)
    started = time.perf_counter()
    generate_user_embeddings(model, dataset, config)
    return (time.perf_counter() - started) / keep.mean()


def _dataset(folder: Folder, panel: Panel, keep: np.ndarray, config: Config) -> ActivityChainDataset:
    places = load_place_vectors(folder)
    places = replace(places, index=places.index[keep[panel.chains.chain_of_stay]])
    return ActivityChainDataset(panel.chains.select(keep), places, resolve_device(config.device))
