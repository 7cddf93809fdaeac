"""The stock pipeline's time on a finished run's data, extrapolated from slices.

Stock is not charged for start-up, finding significant places, reading the whole raster, validation or a report.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from ace.core.devices import resolve_device
from ace.core.geo import project
from ace.encoder.dataset import ActivityChainDataset, build_split_from_users, build_weekpart_identity_map
from ace.encoder.sampler import HybridPKSampler
from ace.encoder.settings import training_settings
from ace.experiment.embeddings import load_vectors
from ace.experiment.prepared import load_panel, load_place_vectors
from ace.stays.chains import DAY_TYPES
from benchmarks.clustering import stock_seconds
from benchmarks.stock import StockDataset, StockEncoder, stock_export, stock_train

SLICE_ROWS = 50_000
SLICE_PEOPLE = 2000
SLICE_STEPS = 20
SLICE_CHAINS = 1000
# Up to 10,000 people umap-learn runs 500 epochs and above that 200, so a smaller slice would overstate stock.
SLICE_VECTORS = 10_100
WARM_UP_VECTORS = 4200  # enough for umap-learn to compile its approximate search
SIZES = ("d_input", "nhead", "num_encoder_layers", "dim_feedforward")
MIN_STAYS = 2


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def stock_prepare(path, rows, crs):
    """A DataFrame for each person's day."""
    stays = pd.read_csv(path, nrows=rows, parse_dates=["start_time", "end_time"])
    stays["x"], stays["y"] = project(stays.longitude, stays.latitude, crs)
    stays["duration"] = (stays.end_time - stays.start_time).dt.total_seconds()
    days = stays.sort_values(["user_id", "start_time"]).groupby(["user_id", stays.start_time.dt.date])
    return [day for _, day in days if len(day) >= MIN_STAYS]


def published_sampler(chains, places, settings):
    training, _ = build_split_from_users(chains, settings.val_ratio, settings.seed)
    identities = build_weekpart_identity_map(ActivityChainDataset(chains, places), training)
    return HybridPKSampler(identities, settings.batch_size, settings.single_user_ratio)


def encoder_seconds(folder, config):
    """A step, the steps of 50 epochs, and the export, for the published recipe at the run's size of model."""
    model = {name: getattr(config.model, name) for name in SIZES}
    settings = training_settings(recipe="published", model=model, batch_size=config.batch_size, seed=config.seed)
    chains, places = load_panel(folder).chains, load_place_vectors(folder)
    full = chains.lengths >= MIN_STAYS
    chains, places = chains.select(full), replace(places, index=places.index[full[chains.chain_of_stay]])
    some, stays = chains.of_people(slice(0, SLICE_PEOPLE))
    their_places = replace(places, index=places.index[stays])

    dataset, rng = StockDataset(some, their_places, settings), np.random.default_rng(config.seed)
    encoder = StockEncoder(settings, places.size).to(resolve_device(config.device))
    training = (encoder, torch.optim.Adam(encoder.parameters(), settings.learning_rate), dataset)
    drawn = published_sampler(some, their_places, settings).draw(SLICE_STEPS + 2, rng)
    stock_train(*training, drawn[:2], settings.mam_mask_prob)
    exported = rng.permutation(len(some))[:SLICE_CHAINS]
    stock_export(encoder, dataset, exported[:10])
    return {
        "step": timed(stock_train, *training, drawn[2:], settings.mam_mask_prob) / SLICE_STEPS,
        "steps": settings.num_epochs * len(published_sampler(chains, places, settings)),
        "export": timed(stock_export, encoder, dataset, exported) * len(chains) / len(exported),
    }


def clustering_seconds(folder, seed):
    """All three vectors, scaled linearly from one slice, though the cost grows faster than that."""
    people = sum(len(load_vectors(folder, day_type)[0]) for day_type in DAY_TYPES)
    vectors = np.random.default_rng(seed).permutation(load_vectors(folder, "overall")[1])[:SLICE_VECTORS]
    stock_seconds(vectors[:WARM_UP_VECTORS])
    return stock_seconds(vectors) * people / len(vectors)


def extrapolate(experiment, stay_file):
    """Seconds for each stock stage, with its steps and the run's own."""
    check, config = experiment.check(), experiment.config
    rows = min(SLICE_ROWS, check.rows_read)
    return encoder_seconds(experiment.folder, config) | {
        "preparation": timed(stock_prepare, stay_file, rows, check.crs) * check.rows_read / rows,
        "clustering": clustering_seconds(experiment.folder, config.seed),
        "our_steps": int(experiment.history().steps.sum()),
    }
