"""Reading chosen pixels of one GeoTIFF: each block that holds any is decoded once, and no other block is."""

from collections.abc import Iterator

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from ace.places.locations import pack

WINDOW_BYTES = 32 * 2**20
ALPHAEARTH_NODATA = -128
ALPHAEARTH_SCALE = 127.5


def read_blocks(
    dataset: rasterio.DatasetReader, row: np.ndarray, col: np.ndarray, *, embedding: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, a block at a time, the positions in `row` of the pixels that hold data, and their float32 vectors."""
    block_height, block_width = dataset.block_shapes[0]
    block = pack(row // block_height, col // block_width)
    order = np.argsort(block, kind="stable")
    masked = MaskFlags.per_dataset in dataset.mask_flag_enums[0]
    for members in np.split(order, np.flatnonzero(np.diff(block[order])) + 1) if len(order) else ():
        top, left = row[members].min(), col[members].min()
        down, across = row[members] - top, col[members] - left
        window = Window(left, top, across.max() + 1, down.max() + 1)
        vectors, has_data = _decode(dataset, _gather(dataset, window, down, across), embedding)
        if masked:
            has_data &= dataset.read_masks(1, window=window)[down, across] > 0
        yield members[has_data], vectors[has_data]


def _gather(dataset: rasterio.DatasetReader, window: Window, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """(pixels, bands) stored values, read a few bands at a time where the window is large."""
    stored = np.empty((len(down), dataset.count), dataset.dtypes[0])
    step = max(1, WINDOW_BYTES // (window.height * window.width * stored.itemsize))
    for first in range(0, dataset.count, step):
        bands = dataset.indexes[first : first + step]
        stored[:, first : first + step] = dataset.read(bands, window=window)[:, down, across].T
    return stored


def _decode(dataset: rasterio.DatasetReader, stored: np.ndarray, embedding: bool) -> tuple[np.ndarray, np.ndarray]:
    """The vectors that stored values stand for, and which of them are data."""
    # Zero is an ordinary value of one band, whatever the nodata tag says; in every band it is never a place.
    has_data = stored.any(axis=1)
    if dataset.nodata:
        has_data &= (stored != dataset.nodata).all(axis=1)
    with np.errstate(over="ignore"):  # the usual float64 nodata is beyond float32
        vectors = stored.astype(np.float32)
    if set(dataset.scales) != {1} or any(dataset.offsets):
        vectors = vectors * np.float32(dataset.scales) + np.float32(dataset.offsets)
    elif embedding and stored.dtype == np.int8:
        has_data &= (stored != ALPHAEARTH_NODATA).all(axis=1)
        vectors *= np.abs(vectors) / ALPHAEARTH_SCALE**2
    has_data &= np.isfinite(vectors).all(axis=1)
    return vectors, np.asarray(has_data)
