"""The time-use loss: days should be as alike as their owners' routines are."""

from torch import Tensor, nn
from torch.nn import functional


class TimeUseLoss(nn.Module):
    """The mean, over pairs of days, of (cosine of their vectors - cosine of their owners' time-use profiles)^2.

    The profile sums up all of the owner's days of that type, so one day with gaps learns to stand for the routine.
    """

    def forward(self, vectors: Tensor, profiles: Tensor) -> Tensor:
        unit = functional.normalize(vectors, dim=1)  # (chains, width)
        profile = functional.normalize(profiles, dim=1)  # (chains, features)
        return functional.mse_loss(unit @ unit.T, profile @ profile.T)
