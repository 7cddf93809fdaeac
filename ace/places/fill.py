"""Finding the constant vector that AETHER writes, without a nodata tag, where it has no data.

A learned embedding differs from one pixel to the next, so a single vector that recurs among otherwise distinct
neighbours is filler. In a raster with one vector per land use or per coarse cell, other vectors recur too, and none is
filler. The evidence is a fixed sample of the raster, so the answer does not depend on which stays are looked up.
"""

import math
from collections.abc import Sequence

import numpy as np

from ace.places.blocks import read_blocks
from ace.places.tiles import Tile, opened

SMALL_RASTER_BYTES = 512 * 2**20
PATCHES_SMALL, PATCHES_LARGE = 32 * 32, 5 * 5  # each patch of a large raster costs a whole block
PATCH_SIDE = 4
MIN_REPEATS = 4
MIN_LEAD = 4  # how many times as common as the next vector
MIN_OTHERS = 32
MIN_DISTINCT_SHARE = 0.9


def find_fill(tiles: Sequence[Tile]) -> np.ndarray | None:
    """The (bands,) vector that marks pixels without data, or None if the raster has none."""
    tiles = [tile for tile in tiles if tile.dtype != "int8"]  # AlphaEarth has a nodata value
    if not tiles:
        return None
    patches = PATCHES_SMALL if sum(tile.decoded_bytes for tile in tiles) <= SMALL_RASTER_BYTES else PATCHES_LARGE
    side = max(2, math.ceil(math.sqrt(patches / len(tiles))))
    sample = np.concatenate([_sample(tile, side) for tile in tiles])
    _, first, counts = np.unique(sample.view(f"V{sample.shape[1] * 4}"), return_index=True, return_counts=True)
    others = np.sort(counts)[:-1]
    if others.sum() < MIN_OTHERS or len(others) < MIN_DISTINCT_SHARE * others.sum():
        return None
    return sample[first[counts.argmax()]] if counts.max() >= max(MIN_REPEATS, MIN_LEAD * others[-1]) else None


def _sample(tile: Tile, side: int) -> np.ndarray:
    """The vectors of side x side small patches, from corner to corner."""
    row, col = np.meshgrid(_lattice(tile.height, side), _lattice(tile.width, side))
    with opened(tile.path) as dataset:
        return np.concatenate([found for _, found in read_blocks(dataset, row.ravel(), col.ravel(), embedding=True)])


def _lattice(length: int, side: int) -> np.ndarray:
    starts = np.linspace(0, max(length - PATCH_SIDE, 0), side).astype(np.int64)
    return np.unique(np.minimum(starts[:, None] + np.arange(PATCH_SIDE), length - 1))
