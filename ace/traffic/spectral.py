"""The two-dimensional Bernstein filter of STSGNN (Chen, Lin, Huo and Yan, AAAI 2025).

    Y = sum over p and q of theta[q, p] B(p, P; Ls) X B(q, Q; Lt)^T
    B(k, K; L) = C(K, k) (I - L/2)^(K - k) (L/2)^k

Every term is diagonal in the eigenvectors of the two Laplacians, so the whole sum is one product there.
"""

import math

import torch
from torch import Tensor, nn


def laplacian(weights: Tensor) -> Tensor:
    """I - D^-1/2 A D^-1/2, whose spectrum lies in [0, 2].

    A node with no neighbour has a row of zeros: it is a component of its own, which a low-pass filter leaves alone.
    """
    degree = weights.sum(dim=1)
    linked = degree > 0
    scale = torch.where(linked, degree.rsqrt(), 0)
    return torch.diag(linked.to(weights.dtype)) - scale[:, None] * weights * scale


def path_graph(steps: int) -> Tensor:
    """The temporal graph: each step is linked to the one before and the one after."""
    position = torch.arange(steps)
    return ((position[:, None] - position).abs() == 1).double()


def bernstein(frequencies: Tensor, order: int) -> Tensor:
    """(frequencies, order + 1) the full basis on [0, 2]. Each row sums to one.

    >>> bernstein(torch.tensor([0.0, 1.0]), 2).tolist()
    [[1.0, 0.0, 0.0], [0.25, 0.5, 0.25]]
    """
    half = frequencies.clamp(0, 2) / 2
    return torch.stack([math.comb(order, k) * half**k * (1 - half) ** (order - k) for k in range(order + 1)], dim=1)


def along_first(matrix: Tensor, values: Tensor) -> Tensor:
    """`matrix` applied to the first axis of `values`, as one product."""
    return (matrix @ values.flatten(1)).unflatten(1, values.shape[1:])


def along_second(matrix: Tensor, values: Tensor) -> Tensor:
    """`matrix` applied to the second axis of `values`. Unlike `@`, this never transposes them in memory."""
    return torch.bmm(matrix.expand(len(values), -1, -1), values.flatten(2)).unflatten(2, values.shape[2:])


class Spectrum(nn.Module):
    """A graph's eigenvectors, and the Bernstein basis at its eigenvalues."""

    vectors: Tensor
    frequencies: Tensor
    basis: Tensor

    def __init__(self, weights: Tensor, order: int) -> None:
        super().__init__()
        frequencies, vectors = torch.linalg.eigh(laplacian(weights.double()))
        basis = bernstein(frequencies, order)
        for name, value in {"vectors": vectors, "frequencies": frequencies, "basis": basis}.items():
            # Subnormal numbers slow a CPU's products many times over.
            self.register_buffer(name, nn.functional.hardshrink(value, 1e-12).float().contiguous(), persistent=False)


class SpectralFilter(nn.Module):
    """Filters (steps, nodes, batch, channels). With time first, neither transform has to move the data."""

    def __init__(self, weights: Tensor, steps: int, spatial_order: int, temporal_order: int) -> None:
        super().__init__()
        self.space = Spectrum(weights, spatial_order)
        self.time = Spectrum(path_graph(steps), temporal_order)

    def forward(self, signal: Tensor, theta: Tensor) -> Tensor:
        """`theta` is (temporal_order + 1, spatial_order + 1, batch or 1, channels or 1)."""
        response = along_first(self.time.basis, along_second(self.space.basis, theta))
        spectrum = along_first(self.time.vectors.T, along_second(self.space.vectors.T, signal))
        return along_second(self.space.vectors, along_first(self.time.vectors, response * spectrum))
