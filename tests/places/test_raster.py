import json
import shutil

import numpy as np
import pytest
import rasterio
from pyproj import Transformer
from rasterio.transform import Affine

from ace.core.errors import InputError
from ace.places import blocks, fill, tiles
from ace.places.raster import RasterSource, read_pixels


def noise(bands=6, height=70, width=90, seed=0):
    return np.random.default_rng(seed).normal(size=(bands, height, width)).astype(np.float32)


def every_pixel(values):
    return np.indices(values.shape[1:]).reshape(2, -1)


LAYOUTS = {
    "tiled": {"tiled": True, "blockxsize": 16, "blockysize": 32, "compress": "deflate"},
    "tiled by band": {"tiled": True, "blockxsize": 32, "blockysize": 16, "interleave": "band"},
    "striped": {"blockysize": 1},
    "striped by band": {"blockysize": 3, "interleave": "band", "compress": "lzw"},
    "one strip": {"blockysize": 70, "compress": "deflate"},
    "south-up": {"transform": Affine(10, 0, 530_000, 0, 10, 180_000)},
    "rotated": {"transform": Affine(8, 6, 530_000, 6, -8, 180_000)},
    "degrees": {"crs": "EPSG:4326", "transform": Affine(1e-4, 0, -0.1, 0, -1e-4, 51.5)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_lookups_return_the_known_pixels_once_each(make_raster, monkeypatch, layout):
    monkeypatch.setattr(blocks, "WINDOW_BYTES", 4096)
    values = noise()
    raster = make_raster(values, **LAYOUTS[layout])
    rows, cols = np.random.default_rng(1).integers((70, 90), size=(900, 2)).T
    found = read_pixels(raster.path, *raster.at(rows, cols))
    np.testing.assert_array_equal(found.table[found.index], values[:, rows, cols].T)
    assert len(found.table) == len(set(zip(rows, cols, strict=True)))
    assert (found.table.dtype, found.index.dtype, found.names) == (np.float32, np.int32, ())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_points_anywhere_in_a_pixel_agree_with_rasterio(make_raster, layout):
    raster = make_raster(noise(), **LAYOUTS[layout])
    longitude, latitude = raster.at(*np.random.default_rng(2).uniform(-0.5, (69.5, 89.5), size=(100, 2)).T)
    found = read_pixels(raster.path, longitude, latitude)
    with rasterio.open(raster.path) as file:
        x, y = Transformer.from_crs(4326, file.crs, always_xy=True).transform(longitude, latitude)
        np.testing.assert_array_equal(found.table[found.index], list(file.sample(zip(x, y, strict=True))))


def test_points_off_the_raster_are_unknown_and_never_wrap(make_raster):
    raster = make_raster(noise())
    longitude, latitude = raster.at([-1, 70, 0, 0, 69, 0], [0, 0, -1, 90, 89, 0])
    found = read_pixels(raster.path, [*longitude, np.nan, 179], [*latitude, np.nan, -89])
    assert (found.index >= 0).tolist() == [False] * 4 + [True] * 2 + [False] * 2


@pytest.mark.parametrize("nodata, bands", [(None, 2), (-9999, 2), (0, slice(None))])
def test_pixels_without_data_are_unknown(make_raster, nodata, bands):
    values = noise()
    values[bands, 5, 5] = np.nan if nodata is None else nodata
    values[:, 6, 6] = 0
    values[0, 7, 7] = 0
    raster = make_raster(values, nodata=nodata)
    assert read_pixels(raster.path, *raster.at([5, 6, 7], [5, 6, 7])).index.tolist() == [-1, -1, 0]


def test_masks_and_scales_are_applied(make_raster):
    raster = make_raster(np.full((2, 4, 4), 50, np.int8))
    with rasterio.open(raster.path, "r+") as file:
        file.scales, file.offsets = (0.01, 0.02), (0, 1)
        file.write_mask(np.eye(4, dtype=bool))
    found = read_pixels(raster.path, *raster.at([0, 1], [1, 1]))
    assert found.index.tolist() == [-1, 0]
    np.testing.assert_allclose(found.table, [[0.5, 2]])


def test_int8_is_dequantised(make_raster):
    raster = make_raster(np.array([[[51, -128]], [[-102, -128]]], np.int8))
    found = read_pixels(raster.path, *raster.at([0, 0], [0, 1]))
    assert found.index.tolist() == [0, -1]
    np.testing.assert_allclose(found.table, [[0.16, -0.64]], rtol=1e-6)


def test_the_alphaearth_tile_decodes_to_unit_length_at_the_right_place(real_data):
    path = real_data / "alphaearth" / "tile_int8.tif"
    x, y = np.array([418_085, 418_175, 418_105]), np.array([4_423_685, 4_423_775, 4_423_755])
    found = read_pixels(path, *Transformer.from_crs(32613, 4326, always_xy=True).transform(x, y))
    with rasterio.open(path) as file:
        stored = file.read()[:, [0, 9, 7], [0, 9, 2]].T
    np.testing.assert_allclose(found.table[found.index], np.sign(stored) * (stored / 127.5) ** 2, rtol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(found.table, axis=1), 1, atol=0.01)


@pytest.mark.parametrize("pattern", ["", "*"])
def test_tiles_in_two_zones_fill_each_others_gaps(make_raster, tmp_path, pattern):
    west, east = noise(seed=1), noise(seed=2)
    west[:, :, 45:] = np.nan
    a = make_raster(west, "tiles/a.tif", "EPSG:32630", Affine(10, 0, 707_700, 0, 10, 5_709_000))
    x, y = Transformer.from_crs(4326, 32631, always_xy=True).transform(*a.at(30, 60))
    b = make_raster(east, "tiles/b.TIFF", "EPSG:32631", Affine(10, 0, x - 205, 0, 10, y - 305))
    (tmp_path / "tiles" / "a.vrt").write_text("a side file")
    points = np.array([a.at(30, 44), a.at(30, 60), b.at(30, 89)])
    found = read_pixels(tmp_path / "tiles" / pattern, *points.T)
    np.testing.assert_array_equal(found.table[found.index], [west[:, 30, 44], east[:, 30, 20], east[:, 30, 89]])


def test_only_blocks_that_hold_stays_are_read(make_raster):
    values = noise(height=32, width=32)
    raster = make_raster(values, tiled=True, blockxsize=16, blockysize=16, compress="deflate")
    with rasterio.open(raster.path) as file:
        offset = int(file.get_tag_item("BLOCK_OFFSET_1_0", "TIFF", bidx=1))
    with raster.path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(100))
    found = read_pixels(raster.path, *raster.at([0, 31], [0, 31]), embedding=False)
    np.testing.assert_array_equal(found.table, values[:, [0, 31], [0, 31]].T)
    with pytest.raises(InputError, match="cannot be read"):
        read_pixels(raster.path, *raster.at([0], [31]), embedding=False)


@pytest.mark.parametrize("hole", [np.s_[:, :20, :30], np.s_[:, 30:36, 40:46], np.s_[:, :, 12:]])
def test_the_constant_vector_is_unknown_whatever_else_is_looked_up(make_raster, hole):
    values = noise()
    values[hole] = np.linspace(-1, 1, 6)[:, None, None]
    is_fill = values[0] == -1
    raster = make_raster(values)
    found = read_pixels(raster.path, *raster.at(*every_pixel(values)))
    np.testing.assert_array_equal(found.index < 0, is_fill.ravel())
    assert read_pixels(raster.path, *raster.at(*np.argwhere(is_fill)[:1].T)).index.tolist() == [-1]


def test_a_patch_of_the_constant_vector_between_the_samples_is_found_under_the_stays(make_raster, monkeypatch):
    monkeypatch.setattr(fill, "SMALL_RASTER_BYTES", 0)
    values = noise()
    values[:, 8:12, 8:12] = 0.5
    raster = make_raster(values)
    found = read_pixels(raster.path, *raster.at(*every_pixel(values)))
    np.testing.assert_array_equal(found.index < 0, (values[0] == 0.5).ravel())


def test_a_tile_of_nothing_but_the_constant_vector_is_unknown(make_raster, tmp_path):
    make_raster(noise(), "tiles/a.tif")
    sea = make_raster(np.ones((6, 70, 90), np.float32), "tiles/b.tif", transform=Affine(10, 0, 6e5, 0, -10, 18e4))
    assert read_pixels(tmp_path / "tiles", *sea.at([3], [3])).index.tolist() == [-1]


@pytest.mark.parametrize("kind", ["land uses", "scattered uses", "coarse", "uniform", "tiny"])
def test_a_common_vector_is_not_taken_for_no_data(make_raster, kind):
    cells = noise(height=35, width=45)
    use = np.random.default_rng(0).choice(8, size=(70, 90), p=[0.93] + [0.01] * 7)
    if kind == "land uses":
        cells[:, :30] = cells[:, :1, :1]
    values = {
        "land uses": cells.repeat(2, axis=1).repeat(2, axis=2),
        "scattered uses": cells[:, 0][:, use],
        "coarse": cells[:, :7, :9].repeat(10, axis=1).repeat(10, axis=2),
        "uniform": np.ones((6, 20, 20), np.float32),
        "tiny": cells[:, 0][:, np.array([[0, 0, 0], [0, 0, 1], [2, 3, 4]])],
    }[kind]
    raster = make_raster(values)
    assert (read_pixels(raster.path, *raster.at(*every_pixel(values))).index >= 0).all()


def test_class_probabilities_are_named_and_keep_their_common_vector(make_raster):
    values = np.abs(noise(bands=2))
    values[:, :30] = np.array([1, 0])[:, None, None]
    raster = make_raster(values)
    with rasterio.open(raster.path, "r+") as file:
        file.set_band_description(1, "parks")
    found = read_pixels(raster.path, *raster.at([0], [0]), embedding=False)
    assert (found.names, found.table.tolist()) == (("parks", "Band 2"), [[1, 0]])


def test_given_indices_are_used_unless_out_of_range_or_at_odds(make_raster, make_chains, caplog):
    values = noise()
    raster = make_raster(values)
    points = raster.at([5, 5, 5, 5, 0, 69], [5, 5, 5, 5, 0, 0])
    chains = make_chains(*points, row=[5, 6, np.nan, 30, -1, 70], col=[5, 4, np.nan, 5, 0, 0])
    found = RasterSource(raster.path).vectors(chains)
    np.testing.assert_array_equal(found.table[found.index[:3]], values[:, [5, 6, 5], [5, 4, 5]].T)
    assert found.index[3:].tolist() == [-1, -1, -1]
    assert "3 of 6 stays have a row and col" in caplog.text
    with pytest.raises(InputError, match="another raster"):
        RasterSource(raster.path).vectors(make_chains(*points, row=[40] * 6, col=[40] * 6))


def test_stays_that_all_miss_stop_with_the_cause(make_raster, make_chains):
    raster = make_raster(noise())
    longitude, latitude = raster.at([1, 2], [3, 4])
    with pytest.raises(InputError, match="longitude and latitude swapped"):
        RasterSource(raster.path).vectors(make_chains(latitude, longitude))
    with pytest.raises(InputError, match="all 2 are off the raster"):
        RasterSource(raster.path).vectors(make_chains(longitude + 1, latitude))


def test_identity_follows_the_content_and_not_the_path(make_raster, tmp_path):
    values = noise()
    first = make_raster(values, "a.tif").path
    values[3, 40, 40] += 1
    identity = json.loads(json.dumps(RasterSource(first).identity()))
    assert identity == RasterSource(shutil.copy(first, tmp_path / "moved.tif")).identity()
    assert identity != RasterSource(make_raster(values, "b.tif").path).identity()


def test_unusable_rasters_are_refused_on_opening(make_raster, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.tif").write_text("not a raster")
    make_raster(noise(), "mixed/a.tif")
    make_raster(noise(bands=3), "mixed/b.tif")
    make_raster(noise(), "nowhere.tif", crs=None)
    make_raster(noise(), "strip.tif", blockysize=70, compress="deflate")
    monkeypatch.setattr(tiles, "MAX_BLOCK_BYTES", 100_000)
    expected = {
        "missing.tif": "does not exist",
        "empty": "no .tif",
        "text.tif": "cannot be read as a GeoTIFF",
        "mixed": "has 3 bands",
        "nowhere.tif": "where on Earth",
        "strip.tif": "Store it in tiles",
    }
    for name, message in expected.items():
        with pytest.raises(InputError, match=message):
            RasterSource(tmp_path / name)
