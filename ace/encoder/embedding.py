"""Exporting: a vector for each day, and weekday, weekend and overall vectors for each person."""

from dataclasses import dataclass

import numpy as np
import torch

from ace.core.devices import Precision, mixed_precision, resolve_device
from ace.core.progress import Progress, silent
from ace.core.replay import to_device
from ace.encoder.batching import ace_collate_fn
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.model import ActivityChainEncoder
from ace.encoder.settings import TrainingSettings
from ace.places.vectors import PlaceVectors
from ace.stays.chains import Chains, DayType

# On a CPU, few enough to stay in the cache.
TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 131_072}
# In bf16 a CPU keeps megabytes for each shape that it has met, so blocks come in few sizes.
CHAIN_MULTIPLE = 32
LEAST_DAY_WEIGHT = 0.01


@dataclass(frozen=True, eq=False)
class UserEmbeddings:
    """Rows follow `Chains.user_ids`. A person with no day of a type has NaN there, never zeros."""

    vectors: dict[DayType, np.ndarray]  # (people, width) float32
    counts: dict[DayType, np.ndarray]  # (people,) the chains behind each vector
    chain_vectors: np.ndarray | None  # (chains, width), if asked for


def day_weights(chains: Chains, by_coverage: bool) -> np.ndarray:
    """(chains,) how much each day counts."""
    return chains.coverage.clip(min=LEAST_DAY_WEIGHT) if by_coverage else np.ones(len(chains))


@torch.inference_mode()
def embed_chains(
    model: ActivityChainEncoder, dataset: ActivityChainDataset, chosen: np.ndarray, precision: Precision = "auto"
) -> torch.Tensor:
    """(len(chosen), width) day vectors, on the dataset's device."""
    batch = ace_collate_fn(dataset, chosen, model.settings.use_prompt_token)
    with mixed_precision(dataset.device, precision):
        return model.eval()(dataset, to_device(batch, dataset.device)).day.float()


def generate_user_embeddings(
    model: ActivityChainEncoder,
    dataset: ActivityChainDataset,
    settings: TrainingSettings,
    keep_chains: bool = False,
    progress: Progress = silent,
) -> UserEmbeddings:
    """Each person's vectors are the means of their days' vectors, weighted if the recipe says so."""
    chains, width = dataset.chains, model.settings.d_input
    weight = day_weights(chains, settings.weight_days)
    sums = torch.zeros(2 * chains.n_people, width, device=dataset.device)
    chain_vectors = np.empty((len(chains), width), dtype=np.float32) if keep_chains else None

    # In order of length, so that one long chain does not widen the rows of many short ones.
    order = np.argsort(chains.lengths, kind="stable")
    block = np.cumsum(chains.lengths[order] + 1) // TOKENS_AT_ONCE[dataset.device.type]
    edges = np.unique((np.flatnonzero(np.diff(block)) + 1) // CHAIN_MULTIPLE * CHAIN_MULTIPLE)
    done = 0
    for chosen in np.split(order, edges[edges > 0]):
        day = embed_chains(model, dataset, chosen, settings.precision)
        identity = torch.from_numpy(dataset.identity[chosen]).to(dataset.device)
        sums.index_put_((identity,), day * day.new_tensor(weight[chosen, None]), accumulate=True)
        if chain_vectors is not None:
            chain_vectors[chosen] = day.cpu().numpy()
        done += len(chosen)
        progress("Embedding days", done, len(chains))

    by_type = sums.cpu().numpy().reshape(chains.n_people, 2, width)
    total = np.bincount(dataset.identity, weight, 2 * chains.n_people).reshape(-1, 2, 1).astype(np.float32)
    count = np.bincount(dataset.identity, minlength=2 * chains.n_people).reshape(-1, 2)
    with np.errstate(invalid="ignore"):
        overall = by_type.sum(axis=1) / total.sum(axis=1)
        by_type /= total
    return UserEmbeddings(
        vectors={"overall": overall, "weekday": by_type[:, 0], "weekend": by_type[:, 1]},
        counts={"overall": count.sum(axis=1), "weekday": count[:, 0], "weekend": count[:, 1]},
        chain_vectors=chain_vectors,
    )


def embed_partition(
    model: ActivityChainEncoder,
    chains: Chains,
    places: PlaceVectors,
    settings: TrainingSettings,
    keep_chains: bool,
    progress: Progress,
) -> UserEmbeddings:
    """`generate_user_embeddings`, on the device that the settings name in whichever process this runs."""
    dataset = ActivityChainDataset(chains, places, resolve_device(settings.device))
    return generate_user_embeddings(model.to(dataset.device), dataset, settings, keep_chains, progress)
