"""The GeoTIFF files of a raster: finding and checking them, and where a point falls on each."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from ace.core.errors import InputError
from ace.core.tables import source_files
from ace.places.digest import digest, sampled_bytes

log = logging.getLogger(__name__)

SUFFIXES = (".tif", ".tiff")
GDAL_CACHE_BYTES = 64 * 2**20
MAX_BLOCK_BYTES = 2**30
RETILE = "gdal_translate -co TILED=YES -co COMPRESS=DEFLATE -co BIGTIFF=YES IN OUT.tif"


@dataclass(frozen=True)
class Tile:
    """What one file's header says."""

    path: Path
    crs: str
    transform: rasterio.Affine
    height: int
    width: int
    bands: int
    dtype: str
    descriptions: tuple[str | None, ...]

    @property
    def decoded_bytes(self) -> int:
        return self.height * self.width * self.bands * np.dtype(self.dtype).itemsize

    def locate(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and column under points in the tile's CRS, as floats that may lie outside it."""
        a, b, c, d, e, f = (~self.transform)[:6]
        with np.errstate(invalid="ignore"):  # a point that the CRS cannot hold is infinite
            return np.floor(d * x + e * y + f), np.floor(a * x + b * y + c)

    def holds(self, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        return (row >= 0) & (row < self.height) & (col >= 0) & (col < self.width)

    def digest(self) -> str:
        return digest(tuple(self.transform), self.path.stat().st_size, *sampled_bytes(self.path))


@contextmanager
def opened(path: Path) -> Iterator[rasterio.DatasetReader]:
    """Open a local GeoTIFF. Other drivers are left out, because some of them follow links to other files and hosts."""
    try:
        with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES), warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(path.resolve(), driver="GTiff") as dataset:
                yield dataset
    except RasterioError as error:
        raise InputError(
            f"The raster {path} cannot be read as a GeoTIFF ({error.__cause__ or error}). If it was cut short, fetch "
            f"it again; if it is in another format, convert it: {RETILE}"
        ) from error


def open_tiles(source: str | Path) -> tuple[Tile, ...]:
    """The checked headers of a GeoTIFF, or of those in a folder or glob, in the order of their names."""
    tiles = tuple(_read_header(path) for path in _tile_files(Path(source).expanduser()))
    first_at: dict[tuple[str, rasterio.Affine], Tile] = {}
    for tile in tiles:
        if tile.bands != tiles[0].bands:
            raise InputError(
                f"The raster tile {tile.path} has {tile.bands} bands, but {tiles[0].path} has {tiles[0].bands}. "
                "Give a folder or glob that holds the tiles of one raster only."
            )
        first = first_at.setdefault((tile.crs, tile.transform), tile)
        if first is not tile:
            log.warning("%s covers the same ground as %s, which is read first.", tile.path, first.path)
    return tiles


def _tile_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    found = sorted(source.rglob("[!.]*")) if source.is_dir() else source_files(source, "raster")
    # Downloads come with side files, such as a .vrt for each tile.
    if files := [path for path in found if path.suffix.lower() in SUFFIXES and path.is_file()]:
        return files
    raise InputError(f"The raster {source} holds no .tif or .tiff file. Check the path.")


def _read_header(path: Path) -> Tile:
    with opened(path) as dataset:
        crs = dataset.crs
        if not crs or not (crs.is_projected or crs.is_geographic) or dataset.transform.is_identity:
            raise InputError(
                f"The raster {path} does not say where on Earth it lies. Give it a CRS and bounds, for example with "
                "gdal_translate -a_srs and -a_ullr."
            )
        dtype = dataset.dtypes[0]
        together = dataset.count if dataset.interleaving == rasterio.enums.Interleaving.pixel else 1
        block_bytes = np.prod(dataset.block_shapes[0], dtype=np.int64) * together * np.dtype(dtype).itemsize
        if block_bytes > MAX_BLOCK_BYTES:
            raise InputError(
                f"The raster {path} is stored in pieces of {block_bytes / 2**30:.1f} GB, each of which can only be "
                f"read whole; the limit is {MAX_BLOCK_BYTES // 2**30} GB. Store it in tiles: {RETILE}"
            )
        return Tile(
            path=path,
            crs=crs.to_wkt(),
            transform=dataset.transform,
            height=dataset.height,
            width=dataset.width,
            bands=dataset.count,
            dtype=dtype,
            descriptions=dataset.descriptions,
        )
