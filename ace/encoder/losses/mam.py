"""Masked activity modelling, as InfoNCE (van den Oord et al., 2018) on place vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class ContrastiveMAMLoss(nn.Module):
    """Each masked output must pick its own place vector, by cosine, from those of the batch's masked stays.

    Another stay at the same place is no wrong answer, so it is left out of the choice.
    """

    def __init__(self, temperature: float = 0.07) -> None:
        super().__init__()
        self.temperature = temperature

    def forward(self, predicted: Tensor, target: Tensor, same_place: Tensor, valid: Tensor) -> Tensor:
        # predicted, target: (targets, size); same_place: (targets, targets); valid: (targets,), False for padding
        scores = functional.normalize(predicted, dim=1) @ functional.normalize(target, dim=1).T / self.temperature
        itself = torch.eye(len(scores), dtype=torch.bool, device=scores.device)
        log_share = scores.masked_fill((same_place | ~valid) & ~itself, -1e9).log_softmax(dim=1)
        return -(log_share.diagonal() * valid).sum() / valid.sum().clamp(min=1)
