"""The activity chain encoder: stay tokens, a prompt token, a Transformer and pooling."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ace.encoder.batching import NO_STAY, Batch
from ace.encoder.dataset import ActivityChainDataset
from ace.encoder.settings import TrainingSettings
from ace.encoder.tokens import PositionalEncoding, SmoothTemporalEmbedding, TemporalEmbedding
from ace.encoder.transformer import PackedTransformer
from ace.stays.chains import Role


class Encoding(NamedTuple):
    day: Tensor  # (chains, width)
    predicted_place: Tensor  # (targets, place size), for the batch's masked targets


class ActivityChainEncoder(nn.Module):
    """Maps each daily chain to one vector."""

    place_centre: Tensor
    place_filter: Tensor

    def __init__(self, settings: TrainingSettings, place_size: int) -> None:
        super().__init__()
        self.settings = model = settings.model
        self.filters_places = settings.place_filter
        width, place_size = model.d_input, max(place_size, 1)
        self.register_buffer("place_centre", torch.zeros(place_size))
        self.register_buffer("place_filter", torch.eye(place_size))
        self.place = nn.Linear(place_size, width)
        self.unknown_place = nn.Parameter(torch.randn(width) * 0.02)
        self.mask = nn.Parameter(torch.randn(width) * 0.02)
        time_of_day = model.embed_info != "dow"
        self.time: nn.Module = (
            SmoothTemporalEmbedding(width, time_of_day)
            if model.time_encoding == "smooth"
            else TemporalEmbedding(width, time_of_day, settings.minute_interval, settings.duration_interval)
        )
        self.day_of_week = nn.Embedding(7, width) if model.embed_info != "time" else None
        self.role = nn.Embedding(len(Role), width) if model.use_roles else None
        self.prompt = nn.Embedding(2, width) if model.use_prompt_token else None
        self.position = PositionalEncoding(width)
        self.transformer = PackedTransformer(
            width, model.nhead, model.num_encoder_layers, model.dim_feedforward, model.dropout
        )
        self.merge = nn.Linear(2 * width, width) if model.user_embedding_mode == "prompt_mean_concat" else None
        self.place_head = nn.Linear(width, place_size)

    def forward(self, dataset: ActivityChainDataset, batch: Batch) -> Encoding:
        tokens = self.tokens(dataset, batch)
        n_chains = len(batch.first)
        if self.settings.user_embedding_mode == "prompt":
            outputs = self.transformer.encode(tokens, batch.chain, torch.cat([batch.first, batch.target]))
            return Encoding(outputs[:n_chains], self.place_head(outputs[n_chains:]))

        outputs = self.transformer.encode(tokens, batch.chain).float()  # bf16 cannot count past 256
        # Prompts and padding fall into one spare row.
        owner = torch.where(batch.position == NO_STAY, n_chains, batch.chain.flatten())
        sums = outputs.new_zeros(n_chains + 1, outputs.shape[1]).index_put((owner,), outputs, accumulate=True)
        counts = outputs.new_zeros(n_chains + 1).index_add(0, owner, outputs.new_ones(len(owner)))
        day = sums[:-1] / counts[:-1, None]
        if self.merge:
            day = self.merge(torch.cat([outputs[batch.first], day], dim=1))
        return Encoding(day, self.place_head(outputs[batch.target]))

    def place_vectors(self, dataset: ActivityChainDataset, stay: Tensor) -> Tensor:
        """The frozen vectors of these stays, through the fixed filter if the recipe has one."""
        vectors = dataset.vectors[dataset.vector_row[stay]]
        if not self.filters_places:
            return vectors
        with torch.autocast(vectors.device.type, enabled=False):
            return (vectors - self.place_centre) @ self.place_filter

    def tokens(self, dataset: ActivityChainDataset, batch: Batch) -> Tensor:
        """(slots, width) the Transformer's input."""
        stay, masked = batch.stay, batch.masked[:, None]
        known = dataset.vector_row[batch.place_stay, None] >= 0
        token = torch.where(known, self.place(self.place_vectors(dataset, batch.place_stay)), self.unknown_place)
        if self.role:
            token = token + self.role(dataset.role[stay].long())
        if self.settings.mam_mask_mode == "location_only":
            token = torch.where(masked, self.mask, token)

        offset = batch.shift + dataset.chains.day_start_hour * 3600
        token = token + self.time(dataset.start[stay] + offset, dataset.end[stay] + offset, dataset.duration[stay])
        if self.day_of_week:
            token = token + self.day_of_week(dataset.day_of_week[stay].long())
        if self.settings.mam_mask_mode == "all":
            token = torch.where(masked, self.mask, token)

        token = token + self.position(batch.position.clamp(min=0))
        if self.prompt:
            token = token.index_copy(0, batch.first, self.prompt(dataset.weekend[stay[batch.first]].long()))
        return token
