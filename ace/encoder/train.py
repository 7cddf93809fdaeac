"""Training an encoder from scratch."""

from pathlib import Path

from ace.core.devices import set_seed
from ace.core.progress import Progress, silent
from ace.core.training import History, run_training_with_early_stopping
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.model import ActivityChainEncoder
from ace.encoder.objective import ChainTask
from ace.encoder.settings import TrainingSettings
from ace.places.vectors import PlaceKinds


def new_task(dataset: ActivityChainDataset, kinds: PlaceKinds, settings: TrainingSettings) -> ChainTask:
    """A freshly seeded model on the dataset's device, with its batches and loss."""
    set_seed(settings.seed)
    model = ActivityChainEncoder(settings, dataset.places.size).to(dataset.device)
    return ChainTask(model, dataset, kinds, settings)


def train_encoder(
    dataset: ActivityChainDataset,
    kinds: PlaceKinds,
    settings: TrainingSettings,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> tuple[ActivityChainEncoder, History]:
    """The best model of the run, and one row of losses an epoch."""
    task = new_task(dataset, kinds, settings)
    return task.model, run_training_with_early_stopping(task.model, task, task.schedule, checkpoint, progress)
