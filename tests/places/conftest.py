from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from pyproj import Transformer
from rasterio.transform import Affine

from ace.stays.chains import Chains

NORTH_UP = Affine(10, 0, 530_000, 0, -10, 180_000)


@pytest.fixture
def make_raster(tmp_path):
    """Writes (bands, rows, cols) values; `.at(rows, cols)` gives those pixels' centres in degrees."""

    def make(values, name="raster.tif", crs="EPSG:27700", transform=NORTH_UP, **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        count, height, width = values.shape
        with rasterio.open(path, "w", "GTiff", width, height, count, crs, transform, values.dtype, **options) as file:
            file.write(values)

        def at(rows, cols):
            centres = np.array([np.add(cols, 0.5), np.add(rows, 0.5), np.ones_like(rows)])
            x, y = np.reshape(transform[:6], (2, 3)) @ centres
            return Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)

        return SimpleNamespace(path=path, at=at)

    return make


@pytest.fixture
def make_chains():
    """One chain that holds a stay at each point."""

    def make(longitude, latitude, labels=None, row=None, col=None):
        names = tuple(sorted({label for label in labels or () if label}))
        code = {name: position for position, name in enumerate(names)}
        zeros = np.zeros(len(longitude), np.int32)
        return Chains(
            user_ids=np.array(["a"], object),
            label_names=names,
            day_start_hour=0,
            person=np.zeros(1, np.int32),
            day=np.zeros(1, np.int32),
            weekend=np.zeros(1, bool),
            offsets=np.array([0, len(zeros)]),
            **dict.fromkeys(("start", "end", "duration", "place", "role"), zeros),
            label=np.array([code.get(label, -1) for label in labels], np.int32) if labels else zeros - 1,
            longitude=np.asarray(longitude, float),
            latitude=np.asarray(latitude, float),
            row=None if row is None else np.array(row, float),
            col=None if col is None else np.array(col, float),
        )

    return make
