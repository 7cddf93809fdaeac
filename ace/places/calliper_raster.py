"""Writing a location encoder's vectors as a GeoTIFF, one block at a time."""

from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import xy

from ace.core.errors import InputError
from ace.core.files import atomic
from ace.core.progress import Progress, silent
from ace.places.calliper import CalliperSource
from ace.places.locations import CELL_METRES

BLOCK_SIDE = 128
MAX_SIDE = 20_000


def raster_grid(points: np.ndarray, pixel_size: float) -> tuple[rasterio.Affine, int, int]:
    """The transform, height and width of a raster that holds every square near the POIs at `points`."""
    if not 0 < pixel_size <= CELL_METRES:
        raise InputError(f"--pixel-size is {pixel_size:g}. Give a size in metres, up to {CELL_METRES:,}.")
    west, south = (points.min(axis=0) // CELL_METRES - 1) * CELL_METRES
    east, north = (points.max(axis=0) // CELL_METRES + 2) * CELL_METRES
    height, width = int(np.ceil((north - south) / pixel_size)), int(np.ceil((east - west) / pixel_size))
    if max(height, width) > MAX_SIDE:
        raise InputError(
            f"The POIs span {(east - west) / 1000:,.0f} by {(north - south) / 1000:,.0f} km, which is over "
            f"{MAX_SIDE:,} pixels of {pixel_size:g} m a side. Raise --pixel-size, remove stray POIs, or write a .ckpt."
        )
    return rasterio.Affine(pixel_size, 0, west, 0, -pixel_size, north), height, width


def write_raster(
    source: CalliperSource, grid: tuple[rasterio.Affine, int, int], path: Path, progress: Progress = silent
) -> None:
    """Each pixel holds the vector at its centre, or NaN outside the area covered. Empty blocks take no space."""
    transform, height, width = grid
    bands = source.encoder.shape.dim_output
    profile = {"height": height, "width": width, "count": bands, "crs": source.crs, "transform": transform}
    layout = {"tiled": True, "blockxsize": BLOCK_SIDE, "blockysize": BLOCK_SIDE, "sparse_ok": True, "bigtiff": "yes"}
    with (
        atomic(path) as scratch,
        rasterio.open(scratch.resolve(), "w", "GTiff", dtype="float32", nodata=np.nan, **profile, **layout) as raster,
    ):
        windows = [window for _, window in raster.block_windows(1)]
        for done, window in enumerate(windows, start=1):
            row, col = np.mgrid[window.toslices()].reshape(2, -1)
            centres = np.column_stack(xy(transform, row, col))
            covered = source.covers(centres)
            if covered.any():
                block = np.full((bands, len(centres)), np.nan, np.float32)
                block[:, covered] = source.encoder.encode(centres[covered]).T
                raster.write(block.reshape(bands, window.height, window.width), window=window)
            progress("Writing the raster", done, len(windows))
