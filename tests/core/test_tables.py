import gzip
import uuid

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ace.core.delimited import MAX_LINE_BYTES
from ace.core.errors import InputError
from ace.core.tables import read_table

STANDARD = {
    "poi": {"longitude": [-0.125, 2.5, 0.75], "latitude": [51.5, 48.25, 50.0], "category": ["Café", "Bar, pub", "NA"]},
    "census": {"zone_id": ["00101", "00102", "2A"], "people": [24212, 980, 1500], "share": [0.7324, 0.5, 0.125]},
    "weight": {"user_id": ["007", "NA", "9007199254740993"], "weight": [91.8, 0.5, 3.0]},
    "truth": {"user_id": ["Zoë", "ann", "bob"], "routine": ["early", "late", "early"]},
}


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def padded(frame, title):
    return title + "," * (frame.shape[1] - 1) + "\n"


SAVED = {
    "clean": csv,
    "tabs": lambda frame: csv(frame, sep="\t"),
    "bars": lambda frame: csv(frame, sep="|"),
    "decimal commas": lambda frame: csv(frame, sep=";", decimal=","),
    "byte-order mark": lambda frame: "\ufeff" + csv(frame, lineterminator="\r\n"),
    "old Mac line ends": lambda frame: csv(frame, lineterminator="\r"),
    "doubled line ends": lambda frame: ("Title\n\n" + csv(frame)).replace("\n", "\r\r\n"),
    "mixed line ends": lambda frame: csv(frame).replace("\n", "\r\n", 2),
    "blank rows": lambda frame: "\n" + csv(frame).replace("\n", "\n\n"),
    "empty cells": lambda frame: csv(frame).replace("\n", "\n" + padded(frame, "")),
    "title": lambda frame: "Survey of 2025\n\n" + csv(frame),
    "padded title": lambda frame: padded(frame, "Survey of 2025") + padded(frame, "") + csv(frame),
    "separator hint": lambda frame: "sep=;\n" + csv(frame, sep=";", decimal=","),
    "footnotes": lambda frame: csv(frame) + "\nSource: the census office\n* provisional\n",
    "totals": lambda frame: csv(frame) + "Total,1\n",
    "joined files": lambda frame: csv(frame[:1]) + csv(frame[1:]),
    "rule under the header": lambda frame: csv(frame).replace("\n", "\n" + "---," * frame.shape[1] + "\n", 1),
    "saved index": lambda frame: csv(frame, index=True),
    "all quoted": lambda frame: csv(frame, quoting=1),
    "trailing separator": lambda frame: csv(frame).replace("\n", ",\n"),
    "other names": lambda frame: csv(frame.rename(columns=lambda name: f" {name.upper().replace('_', ' ')}")),
    "notes of two lines": lambda frame: csv(frame.assign(note='a "b",\nc')),
    "a long cell": lambda frame: csv(frame.assign(shape="a b," * 50_000), sep="\t"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / name, "table")

    return read


def assert_holds(table, columns):
    for name, values in columns.items():
        assert (table.text if isinstance(values[0], str) else table.numbers)(name).tolist() == values


@pytest.mark.parametrize("way", SAVED)
def test_every_kind_of_table_reads_the_same_however_it_was_saved(read, way):
    for columns in STANDARD.values():
        assert_holds(read(SAVED[way](pd.DataFrame(columns))), columns)


@pytest.mark.parametrize("columns", STANDARD.values(), ids=STANDARD)
def test_gzip_parquet_folders_patterns_and_frames(tmp_path, columns):
    frame = pd.DataFrame(columns)
    frame.to_csv(tmp_path / "table.CSV.gz", index=False)
    frame.to_parquet(tmp_path / "table.parquet")
    parts = tmp_path / "parts [1]"
    parts.mkdir()
    frame[:1].to_csv(parts / "part-0.csv", index=False)
    frame.iloc[1:, ::-1].to_parquet(parts / "part-1.parquet")
    frame[:0].to_csv(parts / "part-2.csv", index=False)
    (parts / "part-3.csv").touch()
    (parts / "_SUCCESS").touch()
    files = [tmp_path / "table.CSV.gz", tmp_path / "table.parquet", parts, tmp_path / "parts*" / "part-*"]
    for source in [*files, frame, frame.set_index(frame.columns[0]), frame.astype("category"), frame.astype(object)]:
        assert_holds(read_table(source, "table"), columns)


def test_a_partitioning_column_is_read_from_folder_names(tmp_path):
    pd.DataFrame(STANDARD["weight"]).to_parquet(tmp_path, partition_cols=["user_id"])
    table = read_table(tmp_path, "table")
    assert dict(zip(table.text("user_id"), table.numbers("weight"), strict=True)) == {
        "007": 91.8,
        "NA": 0.5,
        "9007199254740993": 3.0,
    }


def test_a_folder_of_unlike_files_is_refused(tmp_path):
    for name in ("poi", "weight"):
        pd.DataFrame(STANDARD[name]).to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(InputError, match=r"weight\.csv has the columns"):
        read_table(tmp_path, "table")


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("zone,0-15,2021\nE1,1,2\nE2,n/a,n/a\n", ["zone", "0-15", "2021"]),
        ("Source,ONS\nRegion,Wales\n\nzone,n\nE1,1\nE2,2\n", ["zone", "n"]),
        ("zone;all, men;all, women\nE1;1,5;2,5\nE2;1,5;2,5\n", ["zone", "all, men", "all, women"]),
        ("zone,B01,B02\nGeography,Estimate!!Total,Estimate!!Male\nE1,1,2\nE2,3,4\n", ["zone", "B01", "B02"]),
        ("zone\nE1\nE2\n", ["zone"]),
    ],
)
def test_the_header_is_found(read, text, columns):
    table = read(text)
    assert (table.columns, table.text("zone").tolist()) == (columns, ["E1", "E2"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('id,n\na,"1,234"\nb,980', [1234, 980]),
        ("id;n\na;1.234,5\nb;980", [1234.5, 980]),
        ("id;n;share\na;1.234;0,5\nb;980;0,25", [1234, 980]),
        ("id;n;share\na;1.234;0.5\nb;980;0.25", [1.234, 980]),
        ("id\tn\na\t1.234\nb\t980", [1.234, 980]),
        ("id;n\na;1\u202f234,5\nb;\u22122", [1234.5, -2]),
        ("id,n\na,12.5%\nb,3 %", [0.125, 0.03]),
        ('id,n\na,"£1,200.50"\nb,1e3', [1200.5, 1000]),
        ("id,n\na,1\nb,\nc,NA\nd,#DIV/0!\ne,inf\nf,(X)\ng,[c]\nh,**", [1] + [np.nan] * 7),
    ],
)
def test_numbers(read, text, expected):
    np.testing.assert_allclose(read(text).numbers("n"), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id;n\na;980\nb;1,234", "data row 2, column 'n': '1,234' could have a decimal mark or a thousands"),
        ("id;n\na;980\nb;1.234", "'1.234' could have"),
        ("id\tn\na\t980\nb\t1,234", "'1,234' could have"),
        ("id,n\na,1\nb,about 2\nc,3", "data row 2, column 'n': 'about 2' is not a number"),
        ("id;n\na;1.5\nb;2.5\nc;3,5", "'3,5' is not a number like the others"),
        ("id,n,n\na,1,2", "more than one column named 'n'"),
        ("id,m\na,1", "has no column 'n'; its columns are 'id', 'm'"),
        ("id,n\na,1\nb,1,5\nc,1", "data row 2: there are more cells"),
        ('id,n,name\na,1,x\nb,2,"Joe\nc,3,y\nd,4,z\n', "data row 2: a quotation mark is never closed"),
        ("id,n\n", "a header but no rows"),
        ("", "is empty"),
        ("id,n\nZoë,1".encode("cp1252"), "not UTF-8"),
        (("id,n\n" + "a,1\n" * 5000 + "Zoë,1\n").encode("cp1252"), "not UTF-8"),
        ("id,n\na,1".encode("utf-16"), "not UTF-8"),
        ("id,n\n" + "a" * MAX_LINE_BYTES + ",1\n", "line of more than 2,000,000 bytes"),
        ("id,n\n" + "a,1\n" * 500 + "a" * (MAX_LINE_BYTES + 9) + ",1\nb,1\n", "line of more than 2,000,000 bytes"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_what_cannot_be_read_for_certain_is_refused(read, text, message):
    with pytest.raises(InputError, match=message) as error:
        read(text).numbers("n")
    assert "table.csv" in str(error.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.csv.gz", "cannot be read"), ("a.parquet", "cannot be read"), ("a.xlsx", "CSV UTF-8"), ("a.zip", "Unpack")],
)
def test_broken_and_foreign_files(read, name, message):
    whole = gzip.compress(csv(pd.DataFrame({"id": range(20_000), "n": 1})).encode())
    with pytest.raises(InputError, match=message):
        read(whole[: len(whole) // 2], name)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"POI file .*nothing\.csv does not exist"):
        read_table(tmp_path / "nothing.csv", "POI file")


def test_typed_ids_become_the_text_that_a_csv_would_hold():
    frame = pd.DataFrame({"whole": [9007199254740993, 2], "gap": [7, None], "mixed": [1, "b"]})
    table = read_table(frame, "table")
    assert [table.text(name).tolist() for name in frame] == [["9007199254740993", "2"], ["7", None], ["1", "b"]]


def test_uuids_are_read_as_text(tmp_path):
    ids = [uuid.UUID(int=2**127), uuid.UUID(int=7)]
    pq.write_table(pa.table({"id": pa.array([id.bytes for id in ids], pa.uuid())}), tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet", "table").text("id").tolist() == list(map(str, ids))


def test_labels_that_differ_only_in_spelling_become_the_commonest():
    frame = pd.DataFrame({"kind": ["Café", "café ", "Café", "Cafe\u0301", "day  care", ""], "n": 1})
    assert read_table(frame, "table").labels("kind").tolist() == ["Café"] * 4 + ["day care", None]


def test_points_from_geometries_in_any_coordinate_system(tmp_path):
    lon, lat = [-0.125, 0.75], [51.5, 52.0]
    layer = geopandas.GeoDataFrame({"id": ["a", "b"]}, geometry=geopandas.points_from_xy(lon, lat), crs=4326)
    grid = layer.to_crs(32630)
    layer.to_file(tmp_path / "a.geojson")
    grid.to_file(tmp_path / "a.gpkg")
    grid.rename_geometry("shape").to_parquet(tmp_path / "a.parquet")
    layer.to_wkt().to_csv(tmp_path / "wkt.csv")
    layer.to_wkb(hex=True).to_csv(tmp_path / "hex.csv")
    for source in [*tmp_path.iterdir(), layer, grid, grid.set_geometry(grid.buffer(5))]:
        np.testing.assert_allclose(read_table(source, "table").points(), [lon, lat], atol=1e-5)

    projected = read_table(grid.get_coordinates(), "table")
    np.testing.assert_allclose(projected.points("EPSG:32630"), [lon, lat], atol=1e-9)
    with pytest.raises(InputError, match=r"not in degrees.*set poi_crs"):
        projected.points(setting="poi_crs")


def test_points_that_cannot_be_real_are_blank():
    frame = pd.DataFrame({"lon": [1, 2, 3, 0, None, -999], "lat": [5, 5, 5, 0, 5, -999]})
    np.testing.assert_equal(read_table(frame, "table").points()[0], [1, 2, 3, np.nan, np.nan, np.nan])


def test_grid_cells_and_swapped_points_are_refused():
    with pytest.raises(InputError, match="number of a grid cell"):
        read_table(pd.DataFrame({"x": [120, 121], "y": [80, 82]}), "table").points()
    with pytest.raises(InputError, match="look swapped"):
        read_table(pd.DataFrame({"lon": [35.7], "lat": [139.7]}), "table").points()


def test_braces_list_files(tmp_path):
    for name, rows in {"a": 1, "b": 2, "c": 4}.items():
        (tmp_path / f"{name}.csv").write_text("n\n" + "1\n" * rows)
    assert list(read_table(tmp_path / "{c,a}.csv", "file").rows_by_file.values()) == [1, 4]
    with pytest.raises(InputError, match=r"d\.csv does not exist"):
        read_table(tmp_path / "{a,d}.csv", "file")


def test_a_frame_s_lists_are_not_abbreviated():
    table = read_table(pd.DataFrame({"n": [1, 2], "path": [np.arange(2000), None]}), "file")
    assert table.column("path").values.to_pylist() == [list(range(2000)), None]
