"""The city as seen from above: an embedding raster, and a raster of function probabilities."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import Affine

from ace.core.progress import Progress
from ace.simulate.land import CRS, DISTRICTS, FUNCTIONS, NORTH, WEST, Land, SmoothFields
from ace.simulate.settings import CitySettings

NOISE_PATTERNS = 16_381  # a prime
SMOOTH_TRAITS = 8

Painter = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From pixel centres (n, 2) and a standard normal noise (n, bands) to pixel values (n, bands)."""


def write_embeddings(
    path: Path, land: Land, settings: CitySettings, rng: np.random.Generator, progress: Progress
) -> None:
    """Unit-length pixels: land-use signature + neighbourhood character + noise."""

    def directions(count: int) -> np.ndarray:
        return _unit(rng.standard_normal((count, settings.bands), dtype=np.float32))

    drawn_steps = rng.uniform(0.25, 0.75)
    steps = drawn_steps if settings.character_steps is None else settings.character_steps
    traits = SmoothFields.draw(SMOOTH_TRAITS, land.metres * rng.uniform(0.12, 0.25), rng)
    trait_directions = settings.character * math.sqrt((1 - steps) / SMOOTH_TRAITS) * directions(SMOOTH_TRAITS)
    district_looks = settings.character * math.sqrt(steps) * directions(DISTRICTS)
    signatures = directions(len(FUNCTIONS))
    # Half of the noise is a block's own look, which no averaging of nearby pixels removes.
    half_noise = settings.pixel_noise / math.sqrt(2)
    block_looks = _unit(land.mix @ signatures) + district_looks[land.district] + half_noise * directions(len(land.use))

    def paint(points: np.ndarray, noise: np.ndarray) -> np.ndarray:
        smooth = traits.at(points) @ trait_directions
        return _unit(block_looks[land.block_at(points)] + smooth + half_noise / math.sqrt(settings.bands) * noise)

    names = [f"embedding_{band}" for band in range(settings.bands)]
    _write(path, names, paint, land, settings, rng, lambda done, total: progress("Drawing the raster", done, total))


def write_functions(
    path: Path, land: Land, settings: CitySettings, rng: np.random.Generator, progress: Progress
) -> None:
    """What an imperfect classifier would make of each pixel: probabilities that sum to 1."""

    def paint(points: np.ndarray, noise: np.ndarray) -> np.ndarray:
        odds = (land.mix[land.block_at(points)] + 0.015) * np.exp(0.4 * noise)
        return odds / odds.sum(axis=1, keepdims=True)

    _write(path, FUNCTIONS, paint, land, settings, rng, lambda done, total: progress("Drawing functions", done, total))


def _write(
    path: Path,
    bands: Sequence[str],
    paint: Painter,
    land: Land,
    settings: CitySettings,
    rng: np.random.Generator,
    report: Callable[[int, int], None],
) -> None:
    """Paint one stored block at a time, so that the raster can be larger than memory."""
    pixel = settings.pixel_metres
    side = math.ceil(land.metres / pixel)
    patterns = rng.standard_normal((NOISE_PATTERNS, len(bands)), dtype=np.float32)
    row_keys, column_keys = rng.integers(NOISE_PATTERNS, size=(2, side))
    grid = {"width": side, "height": side, "crs": CRS, "transform": Affine(pixel, 0, WEST, 0, -pixel, NORTH)}
    with rasterio.open(path, "w", "GTiff", count=len(bands), dtype="float32", tiled=settings.tiled, **grid) as raster:
        raster.descriptions = tuple(bands)
        windows = [window for _, window in raster.block_windows()]
        for done, window in enumerate(windows, start=1):
            rows, columns = np.mgrid[window.toslices()].reshape(2, -1)
            # Noise is looked up by position, so that tiles and strips hold the same picture.
            noise = patterns[(row_keys[rows] + column_keys[columns]) % NOISE_PATTERNS]
            values = paint((np.column_stack([columns, rows]) + 0.5) * pixel, noise)
            raster.write(values.T.reshape(-1, window.height, window.width), window=window)
            report(done, len(windows))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
