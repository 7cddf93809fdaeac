"""Training CaLLiPer: a POI's location vector should match the text vector of its category, and not the others'."""

import logging
import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, normalize

from ace.core.devices import resolve_device, set_seed
from ace.core.errors import InputError
from ace.core.progress import Progress, silent
from ace.core.replay import Losses
from ace.core.training import History, Schedule, run_training_with_early_stopping
from ace.places.calliper import CalliperSource, EncoderShape, LocationEncoder
from ace.places.calliper_checkpoint import save_checkpoint
from ace.places.calliper_raster import raster_grid, write_raster
from ace.places.locations import near_cells
from ace.places.pois import Pois
from ace.places.settings import CalliperTraining
from ace.places.tiles import SUFFIXES as RASTER_SUFFIXES

log = logging.getLogger(__name__)

MIN_POIS = 100
HELD_OUT_SHARE = 0.1
BATCH_SIZE = 256
LEARNING_RATE = 1e-3
PATIENCE = 5
TEMPERATURE = 0.07


class PoiBatch(NamedTuple):
    waves: torch.Tensor  # (pois, 4F)
    category: torch.Tensor  # (pois,)


class Calliper(nn.Module):
    """The location encoder, and a linear map of the categories' frozen text vectors into its space."""

    text: torch.Tensor

    def __init__(self, shape: EncoderShape, text: torch.Tensor) -> None:
        super().__init__()
        self.encoder = LocationEncoder(shape)
        self.projection = nn.Linear(text.shape[1], shape.dim_output)
        self.register_buffer("text", text)

    def forward(self, waves: torch.Tensor) -> torch.Tensor:
        """(pois, categories) cosines over the temperature."""
        return normalize(self.encoder(waves)) @ normalize(self.projection(self.text)).T / TEMPERATURE


def symmetric_info_nce(scores: torch.Tensor, category: torch.Tensor) -> torch.Tensor:
    """Each location picks its own POI's text from the batch's, and each text its own location."""
    pairs = scores[:, category].float()  # (pois, pois)
    own = torch.arange(len(category), device=category.device)
    return (cross_entropy(pairs, own) + cross_entropy(pairs.T, own)) / 2


class MatchingTask:
    def __init__(self, model: Calliper, points: np.ndarray, category: np.ndarray, seed: int) -> None:
        self.model, self.points, self.category = model, points, category.astype(np.int64)
        shuffled = np.random.default_rng(seed).permutation(len(points))
        self.held_out, self.training = np.split(shuffled, [round(HELD_OUT_SHARE * len(points))])
        self.counts = np.bincount(self.category[self.training], minlength=len(model.text))
        self.log_prior = torch.tensor(self.counts, device=model.text.device).log()

    def training_batches(self, rng: np.random.Generator) -> Iterator[PoiBatch]:
        return self._batches(rng.permutation(self.training))

    def validation_batches(self) -> Iterator[PoiBatch]:
        return self._batches(self.held_out)

    def _batches(self, pois: np.ndarray) -> Iterator[PoiBatch]:
        for members in np.array_split(pois, math.ceil(len(pois) / BATCH_SIZE)):
            yield PoiBatch(self.model.encoder.waves(self.points[members]), torch.from_numpy(self.category[members]))

    def losses(self, batch: PoiBatch) -> Losses:
        scores = self.model(batch.waves)
        # InfoNCE learns how much likelier a category is here than anywhere, so a guess adds how common it is.
        right = (scores + self.log_prior).argmax(dim=1) == batch.category
        return {
            "loss": symmetric_info_nce(scores, batch.category),
            "chance": scores.new_full((), math.log(len(scores)), dtype=torch.float32),
            "accuracy": right.float().mean(),
        }

    def report(self, history: History) -> None:
        best = min(history, key=lambda epoch: epoch["val_loss"])
        commonest = (self.category[self.held_out] == self.counts.argmax()).mean()
        log.info(
            "%s",
            f"On {len(self.held_out):,} held-out POIs after epoch {best['epoch']}: loss {best['val_loss']:.3f} "
            f"(chance {best['val_chance']:.3f}); category right for {best['val_accuracy']:.1%} "
            f"(always the commonest: {commonest:.1%}).",
        )
        if best["val_loss"] >= best["val_chance"]:
            log.warning("The encoder does no better than chance on held-out POIs. Use the POIs directly, with --pois.")


@torch.no_grad()
def category_vectors(names: Sequence[str], text_model: str) -> torch.Tensor:
    """(categories, size) unit vectors: the mean of the text model's outputs over a sentence naming each category."""
    try:
        from transformers import AutoModel, AutoTokenizer
        from transformers.utils.logging import disable_progress_bar
    except ImportError as error:
        raise InputError("Training CaLLiPer needs the text extra: pip install 'ace-mobility[text]'") from error
    disable_progress_bar()
    try:
        tokenizer = AutoTokenizer.from_pretrained(text_model, trust_remote_code=False)
        model = AutoModel.from_pretrained(text_model, trust_remote_code=False).eval()
    except (OSError, ValueError) as error:
        raise InputError(
            f"The text model {text_model!r} cannot be loaded ({str(error).splitlines()[0]}). Check its name and the "
            "connection to the model hub, or give --text-model a folder that holds one."
        ) from error
    sums = []
    for first in range(0, len(names), BATCH_SIZE):
        sentences = [f"A place of this kind: {name.replace('_', ' ')}." for name in names[first : first + BATCH_SIZE]]
        tokens = tokenizer(sentences, padding=True, truncation=True, max_length=64, return_tensors="pt")
        sums.append((model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(dim=1))
    return normalize(torch.cat(sums).float())


def train_encoder(
    pois: Pois, text: torch.Tensor, settings: CalliperTraining, progress: Progress = silent
) -> CalliperSource:
    """Fit a location encoder to the POIs, given a text vector for each category."""
    set_seed(settings.seed)
    shape = EncoderShape(min_lambda=float(settings.min_lambda), max_lambda=float(settings.max_lambda))
    model = Calliper(shape, text).to(resolve_device(settings.device))
    task = MatchingTask(model, pois.points, pois.category, settings.seed)
    schedule = Schedule(
        epochs=settings.epochs,
        steps_per_epoch=math.ceil(len(task.training) / BATCH_SIZE),
        learning_rate=LEARNING_RATE,
        seed=settings.seed,
        patience=PATIENCE,
    )
    task.report(run_training_with_early_stopping(model, task, schedule, progress=progress))
    return CalliperSource(model.encoder.cpu(), pois.crs, near_cells(pois.points))


def train_places(
    pois: Pois, out: str | Path, settings: CalliperTraining | None = None, progress: Progress = silent
) -> Path:
    """Train on `pois` and write `out`: a checkpoint if it ends in .ckpt, a GeoTIFF if in .tif."""
    out, settings = Path(out), settings or CalliperTraining()
    if out.suffix.lower() not in (".ckpt", *RASTER_SUFFIXES) or out.is_dir():
        raise InputError(f"--out is {out}. Name a file that ends in .ckpt for a checkpoint or .tif for a GeoTIFF.")
    if len(pois) < MIN_POIS or len(pois.names) < 2:
        raise InputError(
            f"Training needs at least {MIN_POIS} POIs in 2 categories, and the table has {len(pois):,} in "
            f"{len(pois.names)}. Use them directly instead, with `ace run --pois`."
        )
    if not 0 < settings.min_lambda <= settings.max_lambda < math.inf:
        raise InputError(
            f"--min-lambda is {settings.min_lambda:g} and --max-lambda {settings.max_lambda:g}. Give two scales in "
            "metres, the finer one first."
        )
    grid = raster_grid(pois.points, settings.pixel_size) if out.suffix.lower() in RASTER_SUFFIXES else None
    try:  # now, not after the training
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write in {out.parent}: {error.strerror}. Choose another --out.") from error
    source = train_encoder(pois, category_vectors(pois.names, settings.text_model), settings, progress)
    if grid:
        write_raster(source, grid, out, progress)
    else:
        save_checkpoint(source, out)
    return out
