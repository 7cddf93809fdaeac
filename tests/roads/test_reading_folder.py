from dataclasses import astuple

import geopandas as gpd
import pytest
import shapely

from ace.core.errors import InputError
from ace.core.tables import source_files
from ace.roads.reading.folder import find_files, find_network

START = "id;path;tlist\n0;[1, 2];[1540000000, 1540000009]\n"
HOSER = "mm_id,entity_id,traj_id,rid_list,time_list\n0,0,0,1,2018-10-20T01:46:40Z\n"
OTHER = "a,b\n1,2\n"


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_bigcity(tmp_path):
    inputs = ["roadmap_xa/roadmap_xa.rel", "roadmap_xa/road_features_xa.csv", "traj_xa_11.csv", "xa.dyna"]
    make(tmp_path, dict.fromkeys(inputs, OTHER) | {"traj_xa_11.csv": START, "trips.csv": OTHER})
    make(tmp_path, {".traj.csv": START, "run/trips.csv": START, "out.csv": "trip_id,road_id,time,recovered\n1,2,3,0\n"})
    assert astuple(find_files(tmp_path)) == (None, *(tmp_path / name for name in inputs))


def test_hoser_s_three_files_are_one_source(tmp_path):
    (folder := tmp_path / "porto [2013]").mkdir()
    make(folder, {"roadmap.geo": OTHER, "roadmap.rel": OTHER, "notes.csv": OTHER})
    make(folder, dict.fromkeys(["train.csv", "val.csv", "test.csv"], HOSER))
    files = find_files(folder)
    assert [path.name for path in source_files(files.trips)] == ["test.csv", "train.csv", "val.csv"]
    assert astuple(find_files(folder / "roadmap.geo")) == astuple(files)
    assert files.links == folder / "roadmap.rel"


def test_a_layer_of_lines_among_other_files(tmp_path):
    gpd.GeoSeries([shapely.LineString([(0, 0), (1, 1)])], crs=4326).to_file(tmp_path / "streets.shp")
    gpd.GeoSeries([shapely.box(0, 0, 1, 1)], crs=4326).to_file(tmp_path / "zones.gpkg")
    make(tmp_path, {"config.json": "{}"})
    assert astuple(find_files(tmp_path)) == (tmp_path / "streets.shp", None, None, None, None)
    make(tmp_path, {"export.csv": "trip_id,road_id,time\n1,0,1540000000\n"})
    assert find_files(tmp_path).trips == tmp_path / "export.csv"


def test_a_choice_is_the_user_s(tmp_path):
    with pytest.raises(InputError, match=r"holds no roads.*--states SERIES --graph ADJ"):
        find_files(tmp_path)
    make(tmp_path, {"a.geo": OTHER, "one.csv": START, "two.csv": START})
    with pytest.raises(InputError, match=r"one\.csv, two\.csv.*--trips"):
        find_files(tmp_path)
    assert find_files(tmp_path, "two.csv").trips == tmp_path / "two.csv"
    make(tmp_path, {"b.geo": OTHER, "b.rel": OTHER})
    with pytest.raises(InputError, match=r"a\.geo, b\.geo"):
        find_files(tmp_path, "two.csv")
    assert find_files(tmp_path / "a.geo", "two.csv").links is None


def test_states_are_chosen_like_trips_and_the_network_needs_neither(tmp_path):
    make(tmp_path, dict.fromkeys(["roads.geo", "links.rel", "a.dyna", "b.dyna"], OTHER))
    with pytest.raises(InputError, match=r"a\.dyna, b\.dyna\. Choose one with --states"):
        find_files(tmp_path)
    assert find_files(tmp_path, states="b.dyna").states == tmp_path / "b.dyna"
    make(tmp_path, {"one.csv": START, "two.csv": START})
    network = (tmp_path / "roads.geo", tmp_path / "links.rel")
    assert find_network(tmp_path) == find_network(tmp_path / "roads.geo") == network


def test_files_that_are_nearly_trips_are_named(tmp_path, caplog):
    make(tmp_path, {"a.geo": OTHER, "notes.csv": OTHER, "export.csv": "trip_id,road_id,t\n1,2,3\n", "Trips.xlsx": ""})
    assert find_files(tmp_path).trips is None
    sheet, table = caplog.messages
    assert "Trips.xlsx" in sheet and "CSV" in sheet
    assert "export.csv" in table and "no column named time." in table
