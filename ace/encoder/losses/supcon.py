"""The supervised contrastive loss (Khosla et al., 2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class SupConLoss(nn.Module):
    """The mean, over anchors i and their positives p, of -log(exp(s_ip) / sum over a != i of exp(s_ia)).

    s is the cosine over the temperature. Anchors without a positive are left out.
    """

    def __init__(self, temperature: float = 0.07) -> None:
        super().__init__()
        self.temperature = temperature

    def forward(self, vectors: Tensor, labels: Tensor) -> Tensor:
        unit = functional.normalize(vectors, dim=1)  # (chains, width)
        scores = unit @ unit.T / self.temperature  # (chains, chains)
        itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
        log_share = scores.masked_fill(itself, -1e9).log_softmax(dim=1)
        positive = (labels[:, None] == labels) & ~itself
        n_positives = positive.sum(dim=1)  # (chains,)
        per_anchor = -(log_share * positive).sum(dim=1) / n_positives.clamp(min=1)
        return per_anchor.sum() / (n_positives > 0).sum().clamp(min=1)
