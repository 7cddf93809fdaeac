"""The ground of the city: square blocks with a land use each, districts, and where people go from where.

Points are metres east and south of the north-west corner, so they divide straight into columns and rows.
"""

from dataclasses import dataclass

import numpy as np
from pyproj import Transformer
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from ace.simulate.settings import CitySettings

CRS = "EPSG:32630"
WEST, NORTH = 560_000.0, 5_830_000.0
BLOCK_METRES = 200
KERB_METRES = 35  # Addresses keep this far inside their block, so that most GPS fixes do too.
DISTRICTS = 12

# For each function: its share of the blocks, and how strongly it is drawn to the centre.
LAND_USE = {
    "residential": (0.50, 0.0),
    "business": (0.08, 1.0),
    "industry": (0.07, -0.7),
    "education": (0.04, 0.0),
    "grocery": (0.04, 0.0),
    "medical": (0.04, 0.2),
    "eating": (0.05, 0.6),
    "retail": (0.05, 0.6),
    "culture": (0.03, 0.8),
    "parks": (0.07, -0.3),
    "transport": (0.03, 0.2),
}
FUNCTIONS = tuple(LAND_USE)
RESIDENTIAL = FUNCTIONS.index("residential")


@dataclass(frozen=True)
class SmoothFields:
    """Random fields of unit variance that can be read at any point: sums of plane waves."""

    frequencies: np.ndarray  # (2, waves)
    phases: np.ndarray  # (waves,)
    amplitudes: np.ndarray  # (waves, fields)

    @classmethod
    def draw(cls, count: int, metres: float, rng: np.random.Generator, waves: int = 32) -> "SmoothFields":
        """`count` fields that change over a distance of about `metres`."""
        return cls(
            rng.normal(0, 1 / metres, (2, waves)),
            rng.uniform(0, 2 * np.pi, waves),
            rng.normal(0, np.sqrt(2 / waves), (waves, count)),
        )

    def at(self, points: np.ndarray) -> np.ndarray:
        angles = (points @ self.frequencies + self.phases).astype(np.float32)
        return np.cos(angles) @ self.amplitudes.astype(np.float32)


@dataclass(frozen=True)
class Land:
    """Arrays have one entry a block, row by row."""

    side: int  # blocks
    centres: np.ndarray  # (blocks, 2)
    use: np.ndarray  # the main function
    mix: np.ndarray  # (blocks, functions): the main function and a lesser one, summing to 1
    district: np.ndarray
    residents: np.ndarray  # share of the population
    nearest: np.ndarray  # (functions, blocks): the closest block with that main function

    @property
    def metres(self) -> int:
        return self.side * BLOCK_METRES

    def block_at(self, points: np.ndarray) -> np.ndarray:
        column, row = np.clip(points // BLOCK_METRES, 0, self.side - 1).astype(np.intp).T
        return row * self.side + column

    def addresses(self, blocks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        reach = BLOCK_METRES / 2 - KERB_METRES
        return self.centres[blocks] + rng.uniform(-reach, reach, (len(blocks), 2))

    def destinations(
        self, origins: np.ndarray, functions: np.ndarray | int, metres: float, rng: np.random.Generator
    ) -> np.ndarray:
        """An address of the given function for each origin, about `metres` away and less often further."""
        distance = rng.gamma(2, metres / 2, len(origins))
        bearing = rng.uniform(0, 2 * np.pi, len(origins))
        aims = origins + distance[:, None] * np.column_stack([np.cos(bearing), np.sin(bearing)])
        reflected = self.metres - np.abs(aims % (2 * self.metres) - self.metres)
        return self.addresses(self.nearest[functions, self.block_at(reflected)], rng)


def draw_land(settings: CitySettings, rng: np.random.Generator) -> Land:
    metres = settings.city_km * 1000
    side = metres // BLOCK_METRES
    rows, columns = np.divmod(np.arange(side * side), side)
    centres = (np.column_stack([columns, rows]) + 0.5) * BLOCK_METRES
    use = _draw_uses(centres, settings.zoning, rng)

    pure = np.eye(len(FUNCTIONS), dtype=np.float32)
    lesser = rng.uniform(0, 0.35, (len(use), 1)).astype(np.float32)
    mix = (1 - lesser) * pure[use] + lesser * pure[rng.permutation(use)]

    residents = (use == RESIDENTIAL) * np.exp(0.4 * SmoothFields.draw(1, metres / 6, rng).at(centres)[:, 0])
    residents = residents.astype(np.float64)
    seats = rng.choice(np.flatnonzero(use == RESIDENTIAL), DISTRICTS, replace=False)
    district = KDTree(centres[seats]).query(centres)[1]
    nearest = np.stack([_nearest_block(use.reshape(side, side) == function) for function in range(len(FUNCTIONS))])
    return Land(side, centres, use, mix, district, residents / residents.sum(), nearest)


def longitude_latitude(points: np.ndarray) -> dict[str, np.ndarray]:
    to_degrees = Transformer.from_crs(CRS, "EPSG:4326", always_xy=True)
    longitude, latitude = to_degrees.transform(WEST + points[:, 0], NORTH - points[:, 1])
    return {"longitude": longitude.round(6), "latitude": latitude.round(6)}


def _draw_uses(centres: np.ndarray, zoning: float, rng: np.random.Generator) -> np.ndarray:
    """Each function in turn takes its share of the free blocks that suit it best; the rest are homes."""
    shares, pulls = np.array(list(LAND_USE.values())).T
    from_centre = np.linalg.norm(centres - centres.mean(axis=0), axis=1, keepdims=True)
    centrality = (from_centre.mean() - from_centre) / from_centre.std()
    planned = SmoothFields.draw(len(FUNCTIONS), 700, rng).at(centres) + pulls * centrality
    suitability = zoning * planned + (1 - zoning) * rng.normal(size=planned.shape)
    use = np.full(len(centres), RESIDENTIAL)
    for function in rng.permutation(np.delete(np.arange(len(FUNCTIONS)), RESIDENTIAL)):
        free = np.flatnonzero(use == RESIDENTIAL)
        use[free[np.argsort(-suitability[free, function])[: round(shares[function] * len(use))]]] = function
    return use


def _nearest_block(wanted: np.ndarray) -> np.ndarray:
    rows, columns = distance_transform_edt(~wanted, return_distances=False, return_indices=True)
    return (rows * len(wanted) + columns).ravel()
