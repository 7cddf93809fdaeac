import json
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from ace.core.errors import InputError
from ace.roads.reading.folder import find_files
from ace.roads.reading.network import read_network, zone_of
from ace.roads.reading.settings import ReadingSettings
from ace.roads.reading.trips import read_trips

A, B, C, D = (-8.61, 41.15), (-8.60, 41.15), (-8.60, 41.16), (-8.59, 41.15)
LINES = [[A, B], [B, A], [B, (-8.6, 41.155), C], [B, D]]
IDS = ["30", "007", "x", "2"]
LINKS = [[0, 1], [0, 2], [0, 3], [1, 0]]


def layer(lines=LINES, **columns):
    return gpd.GeoDataFrame(columns, geometry=[shapely.LineString(line) for line in lines], crs=4326)


def geo(lines=LINES, **columns):
    cells = [line if isinstance(line, str) else json.dumps(line) for line in lines]
    return pd.DataFrame({"geo_id": IDS, "type": "LineString", "coordinates": cells, **columns})


def rel(*rows):
    return pd.DataFrame(rows, columns=["origin_id", "destination_id", "geographical_weight"][: len(rows[0])])


def test_libcity_files(tmp_path):
    geo(highway=["primary", "Primary", None, "service"]).to_csv(tmp_path / "a.geo", index=False)
    rel(("x", "30", 2), ("30", "007", 8), ("x", "30", 4), ("2", "2", 1)).to_csv(tmp_path / "a.rel", index=False)
    network = read_network(tmp_path / "a.geo", tmp_path / "a.rel")
    assert network.ids.tolist() == IDS
    assert network.links.tolist() == [[0, 1], [2, 0]]
    assert network.weights.tolist() == [1, 0.5]
    assert network.features.tolist() == [[1], [1], [0], [2]]
    assert network.vertex_counts.tolist() == [2, 2, 3, 2]
    assert network.lengths == pytest.approx(layer().to_crs(3763).length.to_numpy(), rel=1e-4)
    assert zone_of(network, ReadingSettings()) == "Europe/Lisbon"
    assert zone_of(network, ReadingSettings(timezone="asia/tokyo")) == "Asia/Tokyo"


@pytest.mark.parametrize("form", ["gpkg", "shp", "zip", "geojson", "fgb", "parquet", "csv", "frame"])
def test_every_form_of_layer_gives_the_same_network(tmp_path, form):
    roads = layer(road_id=IDS, lanes=[1, 1, 2, None], name=list("aabb")).to_crs(3763)
    roads.geometry = roads.force_3d(90)
    roads.loc[2, "geometry"] = shapely.MultiLineString([roads.geometry[2].coords[1:], roads.geometry[2].coords[:2]])
    source = tmp_path / f"roads.{form}"
    if form == "zip":
        (tmp_path / "in/side").mkdir(parents=True)
        roads.to_file(tmp_path / "in/side/roads.shp")
        shutil.make_archive(tmp_path / "roads", "zip", tmp_path / "in")
    elif form == "parquet":
        roads.to_parquet(source)
    elif form == "csv":
        roads.to_csv(source)
    elif form != "frame":
        roads.to_file(source, **({"SPATIAL_INDEX": "NO"} if form == "fgb" else {}))
    settings = ReadingSettings(roads_crs="EPSG:3763" if form == "csv" else None)
    network = read_network(roads if form == "frame" else source, settings=settings)
    assert network.ids.tolist() == IDS
    assert network.links.tolist() == LINKS
    assert network.features.tolist() == [[0], [0], [1], [2]]
    assert network.vertices == pytest.approx(np.concatenate(LINES), abs=1e-7)


def test_layers_and_ids_can_be_chosen(tmp_path):
    path = tmp_path / "city.gpkg"
    layer(id=[5, 5, 6, 7]).to_file(path, layer="roads")
    layer().to_file(path, layer="rails")
    with pytest.raises(InputError, match="Set roads_layer"):
        read_network(path)
    with pytest.raises(InputError, match=r"data row 2.*road_id_column"):
        read_network(path, settings=ReadingSettings(roads_layer="roads"))
    for column, ids in {"fid": "1234", "row_number": "0123"}.items():
        settings = ReadingSettings(roads_layer="roads", road_id_column=column)
        assert read_network(path, settings=settings).ids.tolist() == list(ids)


def test_osmnx_edges():
    ends = {"u": [1, 2, 2, 2], "v": [2, 1, 3, 4], "key": 0}
    highway = ["primary", "primary", ["primary", "service"], "primary"]
    edges = layer(**ends, osmid=[9, 9, [7, 8], 6], highway=highway, oneway=[False, False, True, True])
    network = read_network(edges.set_index(["u", "v", "key"]))
    assert network.links.tolist() == LINKS
    assert network.features.shape == (4, 2)


@pytest.mark.parametrize(
    ("oneway", "links"),
    [
        (None, [[0, 1], [0, 2], [1, 0], [1, 2], [2, 0], [2, 1]]),
        (["no", "yes", "-1"], [[0, 1], [2, 0], [2, 1]]),
        (["B", "F", "T"], [[0, 1], [2, 0], [2, 1]]),
        (["F", "F", "F"], [[0, 1], [0, 2]]),
        (["T", "F", "T"], [[0, 1], [0, 2], [1, 2]]),
        ([True, False, True], [[0, 1], [0, 2], [1, 2]]),
    ],
)
def test_streets_drawn_once(oneway, links):
    assert (
        read_network(layer([[A, B], [B, C], [B, D]], **({"oneway": oneway} if oneway else {}))).links.tolist() == links
    )


def test_one_way_carriageways_stay_directed_unless_told():
    ring = layer([[A, B], [B, C], [C, A]])
    assert read_network(ring).links.tolist() == [[0, 1], [1, 2], [2, 0]]
    assert len(read_network(ring, settings=ReadingSettings(two_way=True)).links) == 6


def test_bigcity_has_no_geometry():
    features = pd.DataFrame({"kind": [7, 3, 7, 9], "length": [10, 20, 30, 40]})
    network = read_network(None, rel((0, 1, 0.5), (3, 0, 0.25)), features)
    assert network.features.tolist() == [[1, 0], [0, 1], [1, 2], [2, 3]]
    assert network.weights.tolist() == [0.5, 0.25]
    assert network.vertices is None
    assert zone_of(network, ReadingSettings()) is None
    assert read_network(None, rel((0, 1), (3, 0))).ids.tolist() == list("0123")


def test_feature_rows_follow_the_ids():
    by_id = pd.DataFrame({"road_id": IDS[::-1], "kind": list("abcd")})
    assert read_network(geo(), features=by_id).features.ravel().tolist() == [3, 2, 1, 0]
    shuffled = geo().assign(geo_id=["2.0", "0.0", "1.0", "3.0"])
    assert read_network(shuffled, features=by_id[["kind"]]).features.ravel().tolist() == [2, 0, 1, 3]
    with pytest.raises(InputError, match="3 rows for 4 roads"):
        read_network(geo(), features=by_id[["kind"]][:3])


def test_measures_are_binned_and_nothing_that_names_a_road_is_a_feature():
    n = np.arange(160)
    roads = pd.DataFrame({"u": n, "v": n + 1, "serial": n * 7, "street": [f"s{i // 2}" for i in n], "slope": n / 3})
    assert read_network(roads).features.tolist() == (n // 10)[:, None].tolist()


@pytest.mark.parametrize("cell", ["", "[]", "[[NaN, 41], [-8, 41]]", "[[-8, 91], [-8, 41]]", "[[1, 2], [3]]", "1 + 1"])
def test_broken_geometry_is_refused_by_row_or_kept_for_counting(cell):
    roads = geo([*LINES[:2], cell, LINES[3]])
    with pytest.raises(InputError, match="data row 3"):
        read_network(roads)
    network = read_network(roads, strict=False)
    lines = np.split(network.vertices, np.cumsum(network.vertex_counts)[:-1])
    assert [len(line) > 0 and np.isfinite(line).all() for line in lines] == [True, True, False, True]


@pytest.mark.parametrize("cell", ["", "[]"])
def test_coordinates_may_be_empty_throughout(cell):
    roads = geo([cell] * 4, length=[5, 0, None, 9])
    assert read_network(roads, rel(("30", "x"))).lengths.tolist() == [5, 0.1, 5, 9]
    assert read_network(roads, strict=False).vertex_counts.tolist() == [0] * 4


def test_a_feature_without_geometry_or_attributes_keeps_its_row(tmp_path):
    roads = layer()
    roads.loc[1, "geometry"] = None
    roads.to_file(tmp_path / "roads.gpkg")
    assert read_network(tmp_path / "roads.gpkg", strict=False).vertex_counts.tolist() == [2, 0, 3, 2]


@pytest.mark.parametrize(
    ("roads", "links", "message"),
    [
        (geo(), rel(("30", "x"), ("30", "7")), "data row 2.*'7' is not a road"),
        (geo(), rel(("30", "x", -1)), "below zero"),
        (geo([[[30.6, 104.0], [30.7, 104.1]]] * 4), None, "longitude before latitude"),
        (geo([[[530000, 180000], [530100, 180000]]] * 4), None, "Set roads_crs"),
        (layer().set_geometry(layer().boundary), None, "as lines"),
        (layer([[A, B], [C, D]]), None, "No road leads on"),
        (None, rel(*((0, road) for road in range(1, 66))), "65 roads, and the limit is 64"),
        (None, None, "no road network"),
    ],
)
def test_refusals(roads, links, message):
    with pytest.raises(InputError, match=message):
        read_network(roads, links)


@pytest.mark.slow
def test_chengdu_s_links_follow_from_its_geometry(real_data):
    folder = real_data / "chengdu"
    listed = read_network(folder / "roadmap.geo", folder / "roadmap.rel")
    drawn = read_network(pd.read_csv(folder / "roadmap.geo")[["coordinates"]])
    assert np.array_equal(listed.links, drawn.links)


def test_a_street_drawn_once_gains_a_reversed_copy():
    roads = layer([[A, B], LINES[2], [B, D]], road_id=list("abc"), oneway=["yes", "no", "-1"])
    network = read_network(roads, directed=True)
    assert (network.ids.tolist(), network.drawn_ids.tolist()) == (list("abcb"), list("abc"))
    assert network.drawn.tolist() == [0, 1, 2, 1]
    assert network.links.tolist() == [[0, 1], [1, 3], [2, 1], [3, 1]]
    assert np.array_equal(network.vertices, [A, B, *LINES[2], D, B, *LINES[2][::-1]])
    assert (network.lengths[3], network.features[3].tolist()) == (network.lengths[1], network.features[1].tolist())
    assert read_network(layer(), directed=True).drawn.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("path", "expected"),
    [("abc", "abc"), ("cba", "CBA"), ("ccbba", "CBA"), ("abba", "abBA"), ("da", "DA"), ("ad", "ad"), ("b", "b")],
)
def test_visits_take_their_direction_from_their_neighbours(path, expected):
    street = layer([[(x / 100, 0), ((x + 1) / 100, 0)] for x in range(4)], road_id=list("abcd"))
    table = pd.DataFrame({"path": [list("dcb"), list(path)]})
    trips = read_trips(table, read_network(street, directed=True), None, need_times=False)
    assert "".join("abcdABCD"[road] for road in trips.roads) == "DCB" + expected


def test_a_filtered_frame_keeps_its_index_as_ids():
    assert read_network(layer().drop(index=1)).ids.tolist() == list("023")
    assert read_network(layer().drop(index=1), settings=ReadingSettings(road_id_column="row_number")).ids[1] == "1"


@pytest.mark.parametrize("fids", [np.arange(1, 10), np.array([1, 2, 3, 5, 6, 7, 8, 9, 10])])
def test_trips_that_number_the_roads_in_another_way_are_refused(tmp_path, fids):
    streets = [[(x / 100, 0), ((x + 1) / 100, 0)] for x in range(5)]
    streets += [[(0.02, y / 100), (0.02, (y + 1) / 100)] for y in range(4)]
    layer(streets, fid=fids).to_file(path := tmp_path / "roads.gpkg")
    route = np.array([0, 1, 5, 6, 7])

    def read(ids, **settings):
        network = read_network(path, settings=ReadingSettings(**settings), directed=True)
        return read_trips(pd.DataFrame({"path": [ids] * 12}), network, None, need_times=False).roads[:5].tolist()

    with pytest.raises(InputError, match=r"from 1 to \d+, not from 0 to 8: 48 of 48 hops.*road_id_column"):
        read(fids[route])
    assert read(fids[route], road_id_column="fid") == read(route) == route.tolist()


@pytest.mark.parametrize(("lost", "message"), [(".shx", r"no \.shx file"), (".prj", r"the geometry has.*roads_crs")])
def test_a_shapefile_that_lost_a_part(tmp_path, lost, message):
    layer().to_crs(3763).to_file(tmp_path / "roads.shp")
    (tmp_path / f"roads{lost}").unlink()
    with pytest.raises(InputError, match=message):
        read_network(find_files(tmp_path).roads)
