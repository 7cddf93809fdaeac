"""The same vectors as the `.pt` files of the published layout."""

import logging
from typing import Any

import numpy as np
import torch

from ace.core.training import save_tensors
from ace.encoder.embedding import UserEmbeddings
from ace.experiment.embeddings import COUNT_NAMES
from ace.experiment.folder import Folder
from ace.stays.chains import DAY_TYPES, Chains

MOST_PEOPLE = 200_000
MOST_CHAINS = 1_500_000

log = logging.getLogger(__name__)


def fits_in_tensor_files(chains: Chains) -> bool:
    return chains.n_people <= MOST_PEOPLE and len(chains) <= MOST_CHAINS


def save_tensor_files(
    folder: Folder, chains: Chains, embeddings: UserEmbeddings, tag: str, metadata: dict[str, Any]
) -> None:
    sizes = {"n_users": chains.n_people, "n_chains": len(chains)}
    width = embeddings.vectors["overall"].shape[1]
    save_tensors(folder / "embeddings/user_embeddings_metadata.pt", metadata | sizes | {"embedding_dim": width})
    if chains.n_people > MOST_PEOPLE:
        log.info("With over %s people, the vectors are written as Parquet only.", f"{MOST_PEOPLE:,}")
        return
    columns: dict[str, Any] = {}
    for day_type in DAY_TYPES:
        # Rows of one tensor, so that the file holds one block of numbers and not one a person.
        rows = torch.from_numpy(np.ascontiguousarray(embeddings.vectors[day_type])).unbind()
        counts = embeddings.counts[day_type].tolist()
        columns[f"{day_type}_embedding"] = [row if count else None for row, count in zip(rows, counts, strict=True)]
        columns[COUNT_NAMES[day_type]] = counts
    people = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
    save_tensors(folder / f"embeddings/user_embeddings_{tag}.pt", dict(enumerate(people)))
    if embeddings.chain_vectors is None:
        log.info("With over %s chains, their own vectors are not written.", f"{MOST_CHAINS:,}")
        return
    days = {
        "embeddings": embeddings.chain_vectors,
        "user_id_num": chains.person,
        "days_since_1970": chains.day,
        "is_weekend": chains.weekend,
    }
    save_tensors(folder / f"embeddings/chain_embeddings_{tag}.pt", {k: torch.from_numpy(v) for k, v in days.items()})
