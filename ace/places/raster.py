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
from ace.places.fill import find_fill, missed_fill, sample_pixels
from ace.places.locations import pack
from ace.places.settings import TABLE_GB
from ace.places.spots import Spots, within_memory
from ace.places.tiles import Tile, open_tiles, opened
from ace.places.unknown import require_known
from ace.places.vectors import PlaceVectors
from ace.stays.chains import Chains

log = logging.getLogger(__name__)

INDEX_TOLERANCE = 1  # pixels; whoever worked out row and col may have rounded where we floor


class RasterSource:
    kind = "aether"

    def __init__(self, path: str, table_gb: float = TABLE_GB) -> None:
        self.path, self.table_gb = path, table_gb
        self.tiles = open_tiles(path)

    def identity(self) -> dict[str, Any]:
        content = digest(*(tile.digest() for tile in self.tiles))
        return {"kind": self.kind, "size": self.tiles[0].bands, "tiles": len(self.tiles), "digest": content}

    def vectors(self, chains: Chains, progress: Progress = silent) -> PlaceVectors:
        return require_known(
            self.pixels(chains.longitude, chains.latitude, chains.row, chains.col, embedding=True, progress=progress),
            f"off the raster {self.path}, or on pixels without data",
            "Check that the raster covers the study area and that its CRS is right.",
        )

    def pixels(
        self,
        longitude: np.ndarray,
        latitude: np.ndarray,
        row: np.ndarray | None,
        col: np.ndarray | None,
        *,
        embedding: bool,
        progress: Progress,
    ) -> PlaceVectors:
        if row is not None and len(self.tiles) > 1:
            log.warning("The stays' row and col cannot refer to a raster of several tiles; their coordinates are used.")
            row = col = None
        visited = self._visited(longitude, latitude, row, col)
        bands = self.tiles[0].bands
        table = np.empty((sum(len(spots) for _, _, spots in visited), bands), np.float32)
        index = np.full(len(longitude), -1, np.int32)
        sample = sample_pixels(self.tiles) if embedding else table[:0]
        fill = find_fill(sample)
        filled = 0
        for tile, on_tile, spots in visited:
            # Where tiles overlap, a stay that found no data in one is tried in the next.
            waiting = index[on_tile] < 0
            wanted = np.flatnonzero(np.bincount(spots.of_stay[waiting]))
            table_row = np.full(len(spots), -1, np.int32)
            with opened(tile.path) as dataset:
                for found, vectors in read_blocks(dataset, *spots.points()[wanted].T, embedding=embedding):
                    if fill is not None:
                        is_place = (vectors != fill).any(axis=1)
                        found, vectors = found[is_place], vectors[is_place]
                    table[filled : filled + len(found)] = vectors
                    table_row[wanted[found]] = np.arange(filled, filled + len(found))
                    filled += len(found)
                    progress("Reading the raster", filled, len(table))
            index[on_tile] = np.where(waiting, table_row[spots.of_stay], index[on_tile])
        progress("Reading the raster", len(table), len(table))
        table = table[:filled]
        if fill is None:
            index[np.isin(index, missed_fill(sample, table))] = -1
        return PlaceVectors(table, index, () if embedding else _band_names(self.tiles[0]))

    def _visited(
        self, longitude: np.ndarray, latitude: np.ndarray, row: np.ndarray | None, col: np.ndarray | None
    ) -> list[tuple[Tile, np.ndarray, Spots]]:
        """Each tile that holds stays, with their positions and the distinct pixels under them."""
        covered = np.zeros(len(longitude), bool)
        tiles, stays, keys = [], [], []
        for tile, tile_row, tile_col in _locate(self.tiles, longitude, latitude):
            covered |= tile.holds(tile_row, tile_col)
            if row is not None and col is not None:
                tile_row, tile_col = _follow_given(tile, tile_row, tile_col, row, col)
            on_tile = np.flatnonzero(tile.holds(tile_row, tile_col)).astype(np.int32)
            if len(on_tile):
                tiles.append(tile)
                stays.append(on_tile)
                keys.append(pack(tile_row[on_tile], tile_col[on_tile]))
            del tile_row, tile_col  # hundreds of megabytes for a million people
        self._refuse_swapped(longitude, latitude, covered)
        spots = within_memory(list(map(Spots.of, keys)), self.tiles[0].bands, self.table_gb, "pixels")
        return list(zip(tiles, stays, spots, strict=True))

    def _refuse_swapped(self, longitude: np.ndarray, latitude: np.ndarray, covered: np.ndarray) -> None:
        hits = np.zeros((~covered).sum(), bool)
        for tile, row, col in _locate(self.tiles, latitude[~covered], longitude[~covered]):
            hits |= tile.holds(row, col)
        finding = (
            f"{hits.sum():,} of {len(covered):,} stays miss the raster {self.path} but would hit it with longitude "
            "and latitude swapped."
        )
        if hits.sum() > covered.sum():
            raise InputError(f"{finding} Exchange the names of the two columns in the stay file.")
        if hits.any():
            log.warning("%s", finding)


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
    return RasterSource(str(path)).pixels(longitude, latitude, row, col, embedding=embedding, progress=progress)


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
