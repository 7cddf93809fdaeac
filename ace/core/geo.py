"""Coordinate systems and time zones of a study area."""

import logging
from collections import Counter

import numpy as np
import pyproj

from ace.core.errors import InputError

log = logging.getLogger(__name__)

DEGREES = "EPSG:4326"
METRES_PER_DEGREE = 111_195.0
MAX_SCALE_ERROR = 0.02
AREA_MARGIN_DEGREES = 3.0


def parse_crs(crs: str, setting: str) -> pyproj.CRS:
    try:
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        raise InputError(f"{setting}={crs!r} is not a coordinate system. Give a code such as EPSG:27700.") from None


def metric_crs(longitude: np.ndarray, latitude: np.ndarray, preferred: str | None = None) -> str:
    """`preferred` if it gives true metres at the middle of the points, else the UTM zone there.

    >>> metric_crs(np.array([-1.55]), np.array([47.2]))
    'EPSG:32630'
    """
    # Points of the data themselves, as the mean of two longitudes can lie on the other side of the globe.
    lon, lat = (float(np.nanquantile(values, 0.5, method="lower")) for values in (longitude, latitude))
    utm = f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60}"
    if not preferred:
        return utm
    if _gives_metres(parse_crs(preferred, "projected_crs"), lon, lat):
        return preferred
    log.warning("projected_crs=%s does not give true metres where the data lie; using %s.", preferred, utm)
    return utm


def _gives_metres(crs: pyproj.CRS, lon: float, lat: float) -> bool:
    if not crs.is_projected or crs.axis_info[0].unit_conversion_factor != 1:
        return False
    if area := crs.area_of_use:
        width = (area.east - area.west) % 360 or 360
        in_longitude = (lon - area.west + AREA_MARGIN_DEGREES) % 360 <= width + 2 * AREA_MARGIN_DEGREES
        if not (in_longitude and area.south - AREA_MARGIN_DEGREES <= lat <= area.north + AREA_MARGIN_DEGREES):
            return False
    factors = pyproj.Proj(crs).get_factors(lon, lat)
    return all(abs(scale - 1) <= MAX_SCALE_ERROR for scale in (factors.meridional_scale, factors.parallel_scale))


def project(longitude: np.ndarray, latitude: np.ndarray, crs: str) -> tuple[np.ndarray, np.ndarray]:
    """x and y in `crs`; infinite where it cannot show a point."""
    return _transform(longitude, latitude, DEGREES, crs)


def unproject(x: np.ndarray, y: np.ndarray, crs: str) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude of points in `crs`."""
    return _transform(x, y, crs, DEGREES)


def _transform(x: np.ndarray, y: np.ndarray, source: str, target: str) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.array(x, dtype=np.float64, order="C"), np.array(y, dtype=np.float64, order="C")
    new_x, new_y = pyproj.Transformer.from_crs(source, target, always_xy=True).transform(x, y, inplace=True)
    return np.reshape(new_x, x.shape), np.reshape(new_y, y.shape)


def time_zones(longitude: np.ndarray, latitude: np.ndarray, samples: int = 101) -> list[tuple[str, float]]:
    """The time zones of the points with the share in each, largest first. Open sea is in a zone named `Etc/...`."""
    import tzfpy

    # Evenly spaced in sorted order, so that the order of the rows cannot change the answer.
    cells = np.rint((longitude + 180) * 1000).astype(np.int64) << 20
    cells |= np.rint((latitude + 90) * 1000).astype(np.int64)
    cells.sort()
    picked = cells[((np.arange(samples) + 0.5) * len(cells) / samples).astype(np.int64)].tolist()
    names = (tzfpy.get_tz((cell >> 20) / 1000 - 180, (cell & 0xFFFFF) / 1000 - 90) or "Etc/UTC" for cell in picked)
    return [(name, count / samples) for name, count in Counter(names).most_common()]
