"""CaLLiPer's location encoder: a network from projected metres to a place vector.

Wang, Cheng, Law, Zeng, Yin and Liu (2024), Multimodal Contrastive Learning of Urban Space Representations from POI
Data, arXiv:2411.06229.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyproj
import torch
from torch import nn

from ace.core.geo import AREA_MARGIN_DEGREES, unproject
from ace.core.progress import Progress, silent
from ace.places.digest import digest
from ace.places.locations import cell_of, in_metres
from ace.places.settings import TABLE_GB
from ace.places.spots import distinct_metres
from ace.places.unknown import require_known
from ace.places.vectors import PlaceVectors
from ace.stays.chains import Chains

RESIDUAL_BLOCKS = 4
DROPOUT = 0.5
POINTS_PER_BATCH = 4096


@dataclass(frozen=True, kw_only=True)
class EncoderShape:
    """Named as in the authors' checkpoints."""

    min_lambda: float = 100.0
    max_lambda: float = 10_000.0
    frequency_num: int = 32
    dim_hidden: int = 256
    dim_output: int = 128


class ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.w1, self.w2 = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden + self.w2(nn.functional.dropout(self.w1(hidden).relu(), DROPOUT, self.training)).relu()


class LocationEncoder(nn.Module):
    """Sines and cosines of x and y at geometric scales, then a residual network. Layers keep the authors' names."""

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        blocks = (ResidualBlock(shape.dim_hidden) for _ in range(RESIDUAL_BLOCKS))
        self.feats = nn.Sequential(nn.Linear(4 * shape.frequency_num, shape.dim_hidden), nn.ReLU(), *blocks)
        self.class_emb = nn.Linear(shape.dim_hidden, shape.dim_output, bias=False)

    def waves(self, points: np.ndarray) -> torch.Tensor:
        """(points, 4F) ordered by axis, scale, then sine and cosine.

        Only the angles need float64: in float32 a northing is half a metre coarse.
        """
        scales = np.geomspace(self.shape.min_lambda, self.shape.max_lambda, self.shape.frequency_num)
        angles = torch.from_numpy(points[:, :, None] / scales)  # (points, 2, F)
        return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1).float()

    def forward(self, waves: torch.Tensor) -> torch.Tensor:
        return self.class_emb(self.feats(waves))

    @torch.no_grad()
    def encode(self, points: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """(points, dim_output) float32 for (points, 2) projected metres."""
        self.eval()
        vectors = np.empty((len(points), self.shape.dim_output), np.float32)
        for first in range(0, len(points), POINTS_PER_BATCH):
            last = min(first + POINTS_PER_BATCH, len(points))
            vectors[first:last] = self(self.waves(points[first:last])).numpy()
            progress("Encoding places", last, len(points))
        return vectors


@dataclass(eq=False)
class CalliperSource:
    encoder: LocationEncoder
    crs: str
    cells: np.ndarray | None  # `near_cells` of the training POIs; the authors' checkpoints do not record them
    table_gb: float = TABLE_GB
    kind: str = "calliper"

    def identity(self) -> dict[str, Any]:
        weights = (weight.numpy() for weight in self.encoder.state_dict().values())
        content = digest(self.encoder.shape, self.cells, *weights)
        return {"kind": self.kind, "size": self.encoder.shape.dim_output, "crs": self.crs, "digest": content}

    def covers(self, points: np.ndarray) -> np.ndarray:
        """The encoder returns a vector for any point on Earth, which means nothing far from its POIs."""
        if self.cells is not None:
            return np.isin(cell_of(points), self.cells)
        longitude, latitude = unproject(points[:, 0], points[:, 1], self.crs)
        area = pyproj.CRS(self.crs).area_of_use
        west, south, east, north = area.bounds if area else (-180, -90, 180, 90)
        margin = AREA_MARGIN_DEGREES
        with np.errstate(invalid="ignore"):
            along = (longitude - west + margin) % 360 <= ((east - west) % 360 or 360) + 2 * margin
        return along & (latitude >= south - margin) & (latitude <= north + margin)

    def vectors(self, chains: Chains, progress: Progress = silent) -> PlaceVectors:
        size = self.encoder.shape.dim_output
        spots = distinct_metres(in_metres(chains.longitude, chains.latitude, self.crs), size, self.table_gb)
        points = spots.points()
        known = self.covers(points)
        table_row = np.where(known, np.cumsum(known) - 1, -1).astype(np.int32)
        return require_known(
            PlaceVectors(self.encoder.encode(points[known], progress), table_row[spots.of_stay]),
            "outside the area that the CaLLiPer checkpoint covers",
            "Check that it was trained for this city, and that longitude and latitude are not swapped.",
        )
