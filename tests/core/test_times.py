import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ace.core.columns import Column
from ace.core.errors import InputError
from ace.core.times import read_times

MOMENTS = pd.DatetimeIndex(["2025-02-10 00:05", "2025-02-13 12:30", "2025-03-01 23:59"]).as_unit("s")
SECONDS = MOMENTS.asi8


def column(values):
    values = pa.array(values)
    return Column("start", pa.chunked_array([values[:1], values[1:]]), lambda row: f"row {row + 1}")


def read(values, date_order=None):
    return read_times([column(values)], date_order)[0]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S.%f000", "%Y/%m/%d %H:%M", "%Y%m%d%H%M%S"),
        *("%d/%m/%Y %H:%M", "%d.%m.%y %H:%M:%S", "%d.%m.%Y %H.%M", "%m/%d/%Y %I:%M %p", "%m/%d/%y %H:%M"),
        *("%d-%b-%y %H:%M", "%A, %B %d, %Y at %I:%M\u202f%p", "%Y年%m月%d日 %H:%M"),
    ],
)
def test_local_times_are_read_as_written(form):
    times = read([*(moment.strftime(form) for moment in MOMENTS), None, "NaT"])
    np.testing.assert_equal(times.seconds, [*SECONDS, np.nan, np.nan])
    assert not times.absolute


@pytest.mark.parametrize(
    "values",
    [
        ["2025-02-10T00:05:00Z", "2025-02-13 07:30:00-05:00", "2025-03-02T05:29:00+0530"],
        ["2025-02-10 00:05:00 UTC", "Thu Feb 13 12:30:00 +0000 2025", "2025-03-02T00:59+01:00[Europe/Paris]"],
        SECONDS,
        SECONDS * 1000,
        SECONDS * 10**9,
        (SECONDS + 0.2).astype(str),
        MOMENTS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
    ],
)
def test_offsets_and_epochs_are_instants(values):
    times = read(values)
    assert times.absolute
    np.testing.assert_equal(times.seconds, SECONDS)


def test_what_spreadsheets_do_to_times():
    np.testing.assert_equal(read(SECONDS / 86_400 + 25_569).seconds, SECONDS)
    midnight = pd.Timestamp("2025-02-14").timestamp()
    assert read(["14/02/2025", "13/02/2025 24:00", "13/02/2025 23:59:59,9"]).seconds.tolist() == [midnight] * 3


def test_the_order_of_day_and_month_comes_from_any_column_or_the_setting():
    unsure = ["03/04/2025 08:00", "03/05/2025 08:00"]
    with pytest.raises(InputError, match=r"row 1 .*'03/04/2025 08:00'.*date_order=day_first or date_order=month_first"):
        read(unsure)
    assert read(unsure, "day_first").seconds[0] == pd.Timestamp("2025-04-03 08:00").timestamp()
    start, _ = read_times([column(unsure), column(["03/13/2025 08:00"])])
    assert start.seconds[0] == pd.Timestamp("2025-03-04 08:00").timestamp()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["2025-02-10", "2025-02-11"], "Write both in one cell"),
        (["08:30", "09:30"], "Write both in one cell"),
        ([30_000, 45_000], "Write both in one cell"),
        (["2025-02-10 08:00", "soon"], "row 2, column 'start': 'soon'"),
        (["2025-02-10 08:00 BST"], "is not a date and time"),
        (["2025-02-10 25:00"], "is not a date and time"),
        (["2025-02-10 13:00 AM"], "is not a date and time"),
        (["2025-02-10 08:00Z", "2025-02-10 09:00"], "row 2.*has no UTC offset"),
        (["25/02/10 08:00", "25/02/13 08:00"], "date_order=day_first or date_order=year_first"),
        (["2025-02-30 08:00"], "is not a date. Correct"),
        (["1.73915E+12", "1.7392E+12"], "rounded as a number"),
        (SECONDS.astype(np.float32), "rounded as a number"),
        (["13/02/2025 08:00", "14/02/2025 08:00", "02/15/2025 08:00"], "row 3.*is not a date when read day-first"),
        # Read year-first, these would pass as dates in 2029 to 2031.
        (["29/04/25 08:00", "30/04/25 08:00", "31/04/25 08:00"], "row 3.*is not a date when read day-first"),
    ],
)
def test_doubtful_times_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        read(values)
