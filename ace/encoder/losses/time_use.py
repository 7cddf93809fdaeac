"""The time-use loss: days should be as alike as their owners' routines are."""

from torch import Tensor, nn
from torch.nn import functional


class TimeUseLoss(nn.Module):
    """The mean of 1 - the cosine between a day's vector and its owner's time-use profile, laid in the same space.

    The profile sums up all of the owner's days of that type, so one day with gaps learns to stand for the routine.
    Matching the cosines of pairs of days has the same optimum, but learns the rarer habits far more slowly.
    """

    def forward(self, vectors: Tensor, profiles: Tensor) -> Tensor:
        # vectors, profiles: (chains, width)
        return 1 - functional.cosine_similarity(vectors, profiles, dim=1).mean()
