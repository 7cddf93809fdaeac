import errno
import gzip
import os
import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ace.core import delimited, scratch, sources
from ace.core.errors import AceError, InputError
from ace.stays import reading
from ace.stays.prepare import load_partitions, prepare_activity_chain_index, write_clean
from ace.stays.settings import StaySettings


@pytest.fixture
def crowd(messy):
    """Twelve people with every fault, across a change of the clocks, and four whom cleaning leaves with nothing."""
    frames = [messy(seed, week="2025-03-24") for seed in range(3)]
    frame = pd.concat([part.assign(user_id=part.user_id + str(n)) for n, part in enumerate(frames)], ignore_index=True)
    some = frame[frame.end_time > frame.start_time + pd.Timedelta("1h")][:1]
    lost = [
        some.assign(user_id="0", longitude=np.nan),
        some.assign(user_id="A", end_time=some.start_time),
        some.assign(user_id="B", longitude=87.0, latitude=0.01),
        some.assign(user_id="zz", latitude=np.nan),
    ]
    return pd.concat([frame, *lost], ignore_index=True).sample(frac=1, random_state=0)


@pytest.fixture
def on_disk(monkeypatch):
    """Treat any file as a large one."""

    def on_disk():
        monkeypatch.setattr(scratch, "CELL_BYTES_IN_MEMORY", 0)
        for module in (delimited, sources, reading):
            monkeypatch.setattr(module, "ROWS_PER_BATCH", 50)

    return on_disk


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize(
    "settings", [{}, {"label_column": "purpose", "timezone": "Europe/London", "min_stays_per_chain": 5}]
)
def test_the_partition_size_changes_nothing(crowd, prepare, assert_same, size, settings):
    whole, divided = prepare(crowd, **settings), prepare(crowd, partition_stays=size, **settings)
    assert_same(whole, divided)
    assert whole.check == divided.check
    assert {"no_position", "zero_duration", "too_far", "merged"} <= whole.check.lost.keys()


def test_cleaned_stays_in_one_piece_are_divided_too(crowd, load, prepare, assert_same):
    divided = prepare_activity_chain_index(load(crowd), StaySettings(partition_stays=100))
    assert_same(prepare(crowd), divided)
    assert prepare(crowd).check == divided.check


@pytest.mark.parametrize("columns", [["significant_place"], ["longitude", "latitude"]])
def test_a_home_table_need_not_match_in_every_partition(crowd, prepare, assert_same, tmp_path, columns):
    crowd = crowd.assign(significant_place="of " + crowd.user_id + crowd.latitude.astype("str"), row=1.0, col=2.0)
    homes = crowd[crowd.user_id.isin(["71", "NA2"]) & (crowd.latitude > 51.505)].drop_duplicates("user_id")
    homes[["user_id", *columns]].to_csv(tmp_path / "homes.csv", index=False)
    whole, divided = (prepare(crowd, home_table_path=tmp_path / "homes.csv", partition_stays=n) for n in (1000, 1))
    assert_same(whole, divided)
    assert divided.chains.user_ids[divided.places.person[divided.places.is_home]].tolist() == ["71", "NA2"]


def test_the_study_area_is_that_of_the_whole_file(diary, prepare):
    frame = diary(*((person, 0, 8, 0) for person in "abc")).assign(longitude=[0.1, -0.1, -0.1])
    prepared = prepare(frame, partition_stays=1)
    assert prepared.crs == "EPSG:32630"
    assert prepared.places.cluster_x[0] - prepared.places.cluster_x[1] == pytest.approx(13_880, abs=50)


def test_refusals_speak_of_the_whole_file(diary, prepare):
    days = [(person, hour, hour + 0.5, 900 * hour) for person, n in (("a", 3), ("b", 5)) for hour in range(n)]
    with pytest.raises(InputError, match="Person 'b' has 5 stays"):
        prepare(diary(*days), partition_stays=1, max_stays_per_chain=2)
    assert prepare(diary(*days, ("c", 2, 1, 0)), partition_stays=1).check.users == 2
    with pytest.raises(InputError, match="loses 9 of its 17 rows"):
        prepare(diary(*days, *((person, 2, 1, 0) for person in "cdefghijk")), partition_stays=1)


@pytest.mark.parametrize("name", ["clean.csv", "clean.parquet"])
def test_partitions_are_written_as_one_file(crowd, load, tmp_path, name):
    write_clean(load(crowd, label_column="purpose"), tmp_path / "whole" / name)
    write_clean(load_partitions(crowd, StaySettings(label_column="purpose", partition_stays=1)), tmp_path / name)
    read = pd.read_csv if name.endswith("csv") else pd.read_parquet
    pd.testing.assert_frame_equal(read(tmp_path / name), read(tmp_path / "whole" / name))


@pytest.mark.parametrize("name", ["stays.csv.gz", "stays.parquet"])
def test_cells_on_disk_read_as_those_in_memory(crowd, prepare, assert_same, on_disk, tmp_path, name):
    text = crowd.to_csv(index=False, date_format="%d/%m/%Y %H:%M:%S").splitlines()
    (tmp_path / "stays.csv.gz").write_bytes(
        gzip.compress("\n".join([*text[:200], ",,,", text[0], *text[200:]]).encode())
    )
    crowd.astype({"purpose": "category"}).to_parquet(tmp_path / "stays.parquet", index=False)
    settings = {"label_column": "purpose", "timezone": "Europe/London"}
    expected = prepare(crowd, **settings)
    on_disk()
    assert_same(prepare(tmp_path / name, **settings), expected)


def test_a_fault_far_down_keeps_its_row_number(crowd, prepare, on_disk, tmp_path):
    crowd = crowd.astype({"start_time": "str"})
    crowd.iloc[300, crowd.columns.get_loc("start_time")] = "soon"
    crowd.to_csv(tmp_path / "stays.csv", index=False)
    on_disk()
    with pytest.raises(InputError, match="data row 301, column 'start_time'"):
        prepare(tmp_path / "stays.csv", partition_stays=1)


def test_a_large_table_is_not_held_in_memory(on_disk):
    on_disk()
    before = pa.total_allocated_bytes()
    batches = (pa.record_batch({"n": pa.repeat(pa.scalar(n), 10_000)}) for n in range(20))
    table = scratch.gather(batches, pa.schema({"n": pa.int64()}))
    assert pa.total_allocated_bytes() - before < table.nbytes / 10
    np.testing.assert_equal(table["n"].to_numpy(), np.arange(20).repeat(10_000))


def test_scratch_has_no_name_and_small_files_need_none(crowd, tmp_path, monkeypatch):
    opened, temporary_file = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: opened.append(temporary_file(dir=tmp_path)) or opened[-1])
    load_partitions(crowd, StaySettings())
    assert not opened
    partitions = load_partitions(crowd, StaySettings(partition_stays=100))
    status = os.fstat(opened[-1].fileno())
    assert (status.st_size > 0, status.st_nlink, status.st_mode & 0o077) == (True, 0, 0)
    assert not list(tmp_path.iterdir())
    del partitions
    assert all(file.closed for file in opened)


def test_a_full_scratch_disk_is_named(crowd, prepare, monkeypatch):
    class Full(tempfile.SpooledTemporaryFile):
        def write(self, content):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(AceError, match=r"No space left on device.*TMPDIR"):
        prepare(crowd, partition_stays=100)
