"""The stock version of the published encoder, written as the research code is.

It keeps a DataFrame for each chain, pads every batch, runs `nn.TransformerEncoder` in fp32 with default Adam, and
exports one chain at a time. Its weights have ACE's names, so the tests also use it as the independent answer.
"""

import math

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

INDEX_COLUMNS = ("hour", "minute", "day_of_week", "duration", "vector_row", "place")


class StockDataset:
    def __init__(self, chains, places, settings):
        minute = (chains.start // 60 + chains.day_start_hour * 60) % 1440
        stays = pd.DataFrame(
            {
                "hour": minute // 60,
                "minute": minute % 60 // settings.minute_interval,
                "day_of_week": chains.day_of_week[chains.chain_of_stay],
                "duration": chains.duration // 60 // settings.duration_interval,
                "vector_row": places.index,
                "place": chains.place,
            }
        )
        self.frames = [frame for _, frame in stays.groupby(chains.chain_of_stay)]
        self.chains, self.table = chains, places.table

    def __getitem__(self, chain):
        frame = self.frames[chain]
        item = {name: torch.tensor(frame[name].to_numpy(), dtype=torch.long) for name in INDEX_COLUMNS}
        item["vector"] = torch.tensor(self.table[frame["vector_row"].to_numpy()])
        return item

    def collate(self, chosen, device="cpu"):
        items = [self[chain] for chain in chosen]
        batch = {name: pad_sequence([item[name] for item in items], batch_first=True) for name in items[0]}
        lengths = torch.tensor([len(item["hour"]) for item in items])
        batch["real"] = torch.arange(lengths.max()) < lengths[:, None]
        batch["weekend"] = torch.tensor(self.chains.weekend[chosen], dtype=torch.long)
        batch["identity"] = torch.tensor(self.chains.person[chosen]) * 2 + batch["weekend"]
        return {name: value.to(device) for name, value in batch.items()}


class StockEncoder(nn.Module):
    def __init__(self, settings, place_size):
        super().__init__()
        self.settings = model = settings.model
        width = model.d_input
        self.place = nn.Linear(place_size, width)
        self.unknown_place = nn.Parameter(torch.zeros(width))
        self.mask = nn.Parameter(torch.zeros(width))
        self.time = nn.ModuleDict(
            {
                "hour": nn.Embedding(24, width),
                "minute": nn.Embedding(math.ceil(60 / settings.minute_interval), width),
                "duration": nn.Embedding(1500 // settings.duration_interval + 1, width),
            }
        )
        self.day_of_week = nn.Embedding(7, width)
        self.prompt = nn.Embedding(2, width)
        layer = nn.TransformerEncoderLayer(width, model.nhead, model.dim_feedforward, model.dropout, batch_first=True)
        self.transformer = nn.TransformerEncoder(layer, model.num_encoder_layers, enable_nested_tensor=False)
        self.merge = nn.Linear(2 * width, width)
        self.place_head = nn.Linear(width, place_size)
        angle = torch.arange(512)[:, None] * torch.exp(torch.arange(0, width, 2) * -math.log(10_000) / width)
        positions = torch.zeros(512, width)
        positions[:, 0::2], positions[:, 1::2] = angle.sin(), angle.cos()
        self.register_buffer("positions", positions, persistent=False)

    @classmethod
    def copy_of(cls, model, settings):
        stock = cls(settings, model.place.in_features).to(model.mask.device)
        stock.load_state_dict(model.state_dict(), strict=False)
        return stock

    def forward(self, batch, masked):
        """The day vectors, and the outputs at the stays."""
        model, real = self.settings, batch["real"]
        place = torch.where(batch["vector_row"][..., None] >= 0, self.place(batch["vector"]), self.unknown_place)
        if model.mam_mask_mode == "location_only":
            place = torch.where(masked[..., None], self.mask, place)
        tokens = place + self.time["duration"](batch["duration"])
        if model.embed_info in ("all", "time"):
            tokens = tokens + self.time["hour"](batch["hour"]) + self.time["minute"](batch["minute"])
        if model.embed_info in ("all", "dow"):
            tokens = tokens + self.day_of_week(batch["day_of_week"])
        if model.mam_mask_mode == "all":
            tokens = torch.where(masked[..., None], self.mask, tokens)
        tokens, padding = tokens + self.positions[: tokens.shape[1]], ~real
        if model.use_prompt_token:
            tokens = torch.cat([self.prompt(batch["weekend"])[:, None], tokens], dim=1)
            padding = functional.pad(padding, (1, 0))
        outputs = self.transformer(tokens, src_key_padding_mask=padding)
        stays = outputs[:, 1:] if model.use_prompt_token else outputs
        if model.user_embedding_mode == "prompt":
            return outputs[:, 0], stays
        mean = (stays * real[..., None]).sum(dim=1) / real.sum(dim=1, keepdim=True)
        if model.user_embedding_mode == "mean":
            return mean, stays
        return self.merge(torch.cat([outputs[:, 0], mean], dim=1)), stays


def stock_loss(model, batch, masked):
    """SupCon + MAM."""
    day, stays = model(batch, masked)
    day = functional.normalize(day, dim=1)
    others = ~torch.eye(len(day), dtype=torch.bool, device=day.device)
    scores = day @ day.T / 0.07
    log_share = scores - torch.log((scores.exp() * others).sum(dim=1, keepdim=True))
    positive = (batch["identity"][:, None] == batch["identity"]) & others
    supcon = -((log_share * positive).sum(dim=1) / positive.sum(dim=1)).mean()

    wanted = masked & (batch["vector_row"] >= 0)
    row, place = batch["vector_row"][wanted], batch["place"][wanted]
    predicted = functional.normalize(model.place_head(stays[wanted]), dim=1)
    scores = predicted @ functional.normalize(batch["vector"][wanted], dim=1).T / 0.07
    same_place = ((row[:, None] == row) | (place[:, None] == place)).fill_diagonal_(False)
    answer = torch.arange(len(scores), device=day.device)
    return supcon + functional.cross_entropy(scores.masked_fill(same_place, -torch.inf), answer)


def stock_train(model, optimiser, dataset, drawn, mask_prob):
    """One step for each row of chain numbers in `drawn`."""
    model.train()
    total = 0.0
    for chosen in drawn:
        batch = dataset.collate(chosen, model.mask.device)
        masked = (torch.rand_like(batch["real"], dtype=torch.float32) < mask_prob) & batch["real"]
        loss = stock_loss(model, batch, masked)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        total += loss.item()
    return total / len(drawn)


@torch.no_grad()
def stock_export(model, dataset, chosen):
    model.eval()
    vectors = []
    for chain in chosen:
        batch = dataset.collate([chain], model.mask.device)
        vectors.append(model(batch, ~batch["real"])[0][0].cpu().numpy())
    return np.stack(vectors)
