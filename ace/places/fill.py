"""Finding the constant vector that AETHER writes, without a nodata tag, where it has no data.

A learned embedding differs from one pixel to the next, so a single vector that recurs among otherwise distinct
neighbours is filler. In a raster with one vector per land use or per coarse cell, other vectors recur too, and none is
filler. The evidence is a fixed sample of the raster, so that even a lone stay on filler is recognised. A patch too
small for the sample is found among the pixels that stays lie on.
"""

import math
from collections.abc import Sequence

import numpy as np

from ace.places.blocks import read_blocks
from ace.places.tiles import Tile, opened

SMALL_RASTER_BYTES = 512 * 2**20
PATCHES_SMALL, PATCHES_LARGE = 32 * 32, 5 * 5  # each patch of a large raster costs a whole block
PATCH_SIDE = 4
MIN_REPEATS = 5  # resampling can copy a pixel into a square of four
MIN_LEAD = 4  # how many times as common as the next vector
MIN_OTHERS = 32
MIN_DISTINCT_SHARE = 0.9


def sample_pixels(tiles: Sequence[Tile]) -> np.ndarray:
    """(pixels, bands) from small patches all over the raster. Empty for AlphaEarth, which has a nodata value."""
    searched = [tile for tile in tiles if tile.dtype != "int8"]
    if not searched:
        return np.empty((0, tiles[0].bands), np.float32)
    patches = PATCHES_SMALL if sum(tile.decoded_bytes for tile in searched) <= SMALL_RASTER_BYTES else PATCHES_LARGE
    side = max(2, math.ceil(math.sqrt(patches / len(searched))))
    return np.concatenate([_sample(tile, side) for tile in searched])


def find_fill(pixels: np.ndarray) -> np.ndarray | None:
    """The (bands,) vector among distinct pixels that marks those without data, or None if there is none."""
    rows = _fill_rows(pixels)
    return pixels[rows[0]] if len(rows) else None


def missed_fill(sample: np.ndarray, visited: np.ndarray) -> np.ndarray:
    """The rows of `visited` that hold filler, if the sample shows that neighbours otherwise differ."""
    return _fill_rows(visited if _all_differ(np.unique(_hashes(sample), return_counts=True)[1]) else visited[:0])


def _fill_rows(pixels: np.ndarray) -> np.ndarray:
    hashes = _hashes(pixels)
    distinct, counts = np.unique(hashes, return_counts=True)
    others = np.sort(counts)[:-1]
    if _all_differ(others) and counts.max() >= max(MIN_REPEATS, MIN_LEAD * others[-1]):
        return np.flatnonzero(hashes == distinct[counts.argmax()])
    return np.empty(0, np.int64)


def _all_differ(counts: np.ndarray) -> bool:
    return bool(counts.sum() >= MIN_OTHERS and len(counts) >= MIN_DISTINCT_SHARE * counts.sum())


def _hashes(pixels: np.ndarray) -> np.ndarray:
    """64 bits a row. Sorting the rows themselves would copy a table of gigabytes."""
    weights = np.random.default_rng(0).integers(2**64, size=pixels.shape[1], dtype=np.uint64)
    return np.einsum("pb,b->p", pixels.view(np.uint32), weights)


def _sample(tile: Tile, side: int) -> np.ndarray:
    """The vectors of side x side small patches, from corner to corner."""
    row, col = np.meshgrid(_lattice(tile.height, side), _lattice(tile.width, side))
    with opened(tile.path) as dataset:
        return np.concatenate([found for _, found in read_blocks(dataset, row.ravel(), col.ravel(), embedding=True)])


def _lattice(length: int, side: int) -> np.ndarray:
    starts = np.linspace(0, max(length - PATCH_SIDE, 0), side).astype(np.int64)
    return np.unique(np.minimum(starts[:, None] + np.arange(PATCH_SIDE), length - 1))
