import numpy as np
import pytest

from ace.core.errors import InputError
from ace.core.geo import metric_crs, project, time_zones, unproject

LONDON = np.array([-0.1246]), np.array([51.5007])


def test_the_utm_zone_is_that_of_the_middle_point():
    assert metric_crs(np.array([151.2]), np.array([-33.9])) == "EPSG:32756"
    assert metric_crs(np.array([179.9, 179.8, -179.9]), np.full(3, -16.8)) == "EPSG:32760"


@pytest.mark.parametrize("unfit", ["EPSG:4326", "EPSG:3857", "EPSG:2263", "EPSG:32756"])
def test_a_system_that_does_not_give_true_metres_is_replaced(unfit, caplog):
    assert metric_crs(*LONDON, "EPSG:27700") == "EPSG:27700"
    assert metric_crs(*LONDON, unfit) == "EPSG:32630"
    assert unfit in caplog.text


def test_an_unknown_system_is_refused():
    with pytest.raises(InputError, match="projected_crs='OSGB'"):
        metric_crs(*LONDON, "OSGB")


def test_longitude_comes_first():
    x, y = project(np.array([-3.0]), np.array([0.0]), "EPSG:32630")  # the zone's origin
    np.testing.assert_allclose([x, y], [[500_000], [0]], atol=1e-6)
    np.testing.assert_allclose(unproject(x, y, "EPSG:32630"), [[-3], [0]], atol=1e-9)


def test_time_zones_come_with_their_shares():
    zones = time_zones(np.array([-0.12, 2.35, -0.13, -0.14]), np.array([51.5, 48.85, 51.5, 51.5]), samples=4)
    assert zones == [("Europe/London", 0.75), ("Europe/Paris", 0.25)]
