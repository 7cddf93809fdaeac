"""The same vectors as the `.pt` files of the published layout."""

import logging
from collections import defaultdict
from typing import Any

import torch

from ace.core.scratch import Scratch
from ace.core.training import save_tensors
from ace.encoder.embedding import UserEmbeddings
from ace.experiment.embeddings import COUNT_NAMES
from ace.experiment.folder import Folder
from ace.stays.chains import DAY_TYPES, Chains

MOST_PEOPLE = 200_000
MOST_CHAINS = 1_500_000

log = logging.getLogger(__name__)


class TensorFiles:
    """A `.pt` file is saved in one piece, so its vectors wait in scratch files until all are there."""

    def __init__(self, chains: Chains) -> None:
        self.chains = chains
        self.has_people = chains.n_people <= MOST_PEOPLE
        self.has_chains = self.has_people and len(chains) <= MOST_CHAINS
        self._vectors: dict[str, Scratch] = defaultdict(Scratch)
        self._counts: dict[str, list[int]] = defaultdict(list)

    def add(self, embeddings: UserEmbeddings) -> None:
        """Take the next people."""
        for day_type in DAY_TYPES if self.has_people else ():
            self._vectors[day_type].add(embeddings.vectors[day_type])
            self._counts[day_type] += embeddings.counts[day_type].tolist()
        if embeddings.chain_vectors is not None:
            self._vectors["chains"].add(embeddings.chain_vectors)

    def save(self, folder: Folder, tag: str, metadata: dict[str, Any]) -> None:
        sizes = {"n_users": self.chains.n_people, "n_chains": len(self.chains)}
        save_tensors(folder / "embeddings/user_embeddings_metadata.pt", metadata | sizes)
        if not self.has_people:
            log.info("With over %s people, the vectors are written as Parquet only.", f"{MOST_PEOPLE:,}")
            return
        if self.has_chains:
            save_tensors(folder / f"embeddings/chain_embeddings_{tag}.pt", self._days())
        else:
            log.info("With over %s chains, their own vectors are not written.", f"{MOST_CHAINS:,}")
        save_tensors(folder / f"embeddings/user_embeddings_{tag}.pt", self._people())

    def _take(self, name: str, rows: int) -> torch.Tensor:
        return torch.frombuffer(self._vectors.pop(name).mapped(), dtype=torch.float32).view(rows, -1)

    def _days(self) -> dict[str, torch.Tensor]:
        chains = self.chains
        days = {"user_id_num": chains.person, "days_since_1970": chains.day, "is_weekend": chains.weekend}
        return {"embeddings": self._take("chains", len(chains))} | {k: torch.from_numpy(v) for k, v in days.items()}

    def _people(self) -> dict[int, dict[str, Any]]:
        columns: dict[str, Any] = {}
        for day_type in DAY_TYPES:
            # Rows of one tensor, so that the file holds one block of numbers and not one a person.
            rows, counts = self._take(day_type, self.chains.n_people).unbind(), self._counts[day_type]
            columns[f"{day_type}_embedding"] = [row if count else None for row, count in zip(rows, counts, strict=True)]
            columns[COUNT_NAMES[day_type]] = counts
        people = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
        return dict(enumerate(people))
