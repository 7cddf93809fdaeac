"""Place vectors read from a raster: the pixel under each stay."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ace.core.errors import InputError
from ace.core.geo import project
from ace.core.progress import Progress, silent
from ace.places.blocks import read_blocks
from ace.places.digest import digest
from ace.places.fill import find_fill
from ace.places.tiles import Tile, open_tiles, opened
from ace.places.unknown import require_known
from ace.places.vectors import PlaceVectors
from ace.stays.chains import Chains

log = logging.getLogger(__name__)

INDEX_TOLERANCE = 1  # pixels; whoever worked out row and col may have rounded where we floor


class RasterSource:
    kind = "aether"

    def __init__(self, path: str) -> None:
        self.path = path
        self.tiles = open_tiles(path)

    def identity(self) -> dict[str, Any]:
        content = digest(*(tile.digest() for tile in self.tiles))
        return {"kind": self.kind, "size": self.tiles[0].bands, "tiles": len(self.tiles), "digest": content}

    def vectors(self, chains: Chains, progress: Progress = silent) -> PlaceVectors:
        return require_known(
            _read(self.path, self.tiles, chains.longitude, chains.latitude, chains.row, chains.col, True, progress),
            f"off the raster {self.path}, or on pixels without data",
            "Check that the raster covers the study area and that its CRS is right.",
        )


def read_pixels(
    path: str | Path,
    longitude: np.ndarray,
    latitude: np.ndarray,
    *,
    embedding: bool = True,
    row: np.ndarray | None = None,
    col: np.ndarray | None = None,
    progress: Progress = silent,
) -> PlaceVectors:
    """The pixel under each point of a GeoTIFF, or of a folder or glob of tiles; -1 where there is none with data.

    Pass `embedding=False` for a raster of class probabilities: its bands are then named, its int8 values are left as
    they are, and no vector is taken for filler. `row` and `col` are the caller's own indices, NaN where blank.
    """
    longitude, latitude = np.asarray(longitude, np.float64), np.asarray(latitude, np.float64)
    return _read(path, open_tiles(path), longitude, latitude, row, col, embedding, progress)


def _read(
    path: str | Path,
    tiles: Sequence[Tile],
    longitude: np.ndarray,
    latitude: np.ndarray,
    row: np.ndarray | None,
    col: np.ndarray | None,
    embedding: bool,
    progress: Progress,
) -> PlaceVectors:
    _refuse_swapped(path, tiles, longitude, latitude)
    fill = find_fill(tiles) if embedding else None
    if row is not None and len(tiles) > 1:
        log.warning("The stays' row and col cannot refer to a raster of several tiles; their coordinates are used.")
        row = col = None

    index = np.full(len(longitude), -1, np.int32)
    table = np.empty((0, tiles[0].bands), np.float32)
    filled = done = 0
    for tile, tile_row, tile_col in _locate(tiles, longitude, latitude):
        if row is not None and col is not None:
            tile_row, tile_col = _follow_given(tile, tile_row, tile_col, row, col)
        # Where tiles overlap, a stay that found no data in one is tried in the next.
        stays = np.flatnonzero(tile.holds(tile_row, tile_col) & (index < 0))
        pixel_of_stay = tile_row[stays].astype(np.int64) * tile.width + tile_col[stays].astype(np.int64)
        pixels, pixel_of_stay, visits = np.unique(pixel_of_stay, return_inverse=True, return_counts=True)
        table.resize((filled + len(pixels), tile.bands), refcheck=False)  # in place: the table can be gigabytes
        table_row = np.full(len(pixels), -1, np.int32)
        with opened(tile.path) as dataset:
            for found, vectors in read_blocks(dataset, *np.divmod(pixels, tile.width), embedding=embedding):
                if fill is not None:
                    is_place = (vectors != fill).any(axis=1)
                    found, vectors = found[is_place], vectors[is_place]
                table[filled : filled + len(found)] = vectors
                table_row[found] = np.arange(filled, filled + len(found))
                filled += len(found)
                done += int(visits[found].sum())
                progress("Reading the raster", done, len(index))
        index[stays] = table_row[pixel_of_stay]
    progress("Reading the raster", len(index), len(index))
    table.resize((filled, tiles[0].bands), refcheck=False)
    return PlaceVectors(table, index, () if embedding else _band_names(tiles[0]))


def _band_names(tile: Tile) -> tuple[str, ...]:
    return tuple(name or f"Band {band}" for band, name in enumerate(tile.descriptions, start=1))


def _locate(
    tiles: Sequence[Tile], longitude: np.ndarray, latitude: np.ndarray
) -> Iterator[tuple[Tile, np.ndarray, np.ndarray]]:
    """Each tile with every point's row and column on it. Points are projected once for each CRS."""
    for crs in dict.fromkeys(tile.crs for tile in tiles):
        x, y = project(longitude, latitude, crs)
        for tile in tiles:
            if tile.crs == crs:
                yield tile, *tile.locate(x, y)


def _covered(tiles: Sequence[Tile], longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    covered = np.zeros(len(longitude), bool)
    for tile, row, col in _locate(tiles, longitude, latitude):
        covered |= tile.holds(row, col)
    return covered


def _refuse_swapped(path: str | Path, tiles: Sequence[Tile], longitude: np.ndarray, latitude: np.ndarray) -> None:
    off = ~_covered(tiles, longitude, latitude)
    swapped = int(_covered(tiles, latitude[off], longitude[off]).sum())
    finding = f"{swapped:,} of {len(off):,} stays miss the raster {path} but would hit it with longitude and latitude"
    if swapped > (~off).sum():
        raise InputError(f"{finding} swapped. Exchange the names of the two columns in the stay file.")
    if swapped:
        log.warning("%s swapped.", finding)


def _follow_given(
    tile: Tile, row: np.ndarray, col: np.ndarray, given_row: np.ndarray, given_col: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The file's own indices where it has them, and NaN where they are out of range or the coordinates disagree."""
    given_row, given_col = np.floor(given_row), np.floor(given_col)
    given = ~(np.isnan(given_row) | np.isnan(given_col))
    agrees = (np.abs(given_row - row) <= INDEX_TOLERANCE) & (np.abs(given_col - col) <= INDEX_TOLERANCE)
    trusted = agrees & tile.holds(given_row, given_col)
    wrong = given & ~trusted
    finding = (
        f"{wrong.sum():,} of {len(wrong):,} stays have a row and col that are outside the raster {tile.path} or at "
        "odds with their coordinates"
    )
    if wrong.all() and tile.holds(row, col).any():
        raise InputError(f"{finding}. They seem made for another raster: remove the two columns to use coordinates.")
    if wrong.any():
        log.warning("%s; they count as unknown places. Remove the two columns to use the coordinates.", finding)
    row = np.where(trusted, given_row, np.where(wrong, np.nan, row))
    return row, np.where(trusted, given_col, col)
