import io
import json

import pytest
from rich.console import Console

from ace.cli.check_view import print_check
from ace.core.errors import InputError
from ace.stays.check import DataCheck


def printed(check, encoding="utf-8", **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    print_check(check, Console(file=file, width=200), **options)
    file.seek(0)
    return file.read()


@pytest.fixture
def week(diary):
    day = [(0, 8, 0), (9, 17, 900), (18, 23, 0)]
    return diary(*((f"secret{p}", 24 * d + a, 24 * d + b, n) for p in range(12) for d in range(7) for a, b, n in day))


def test_the_check_counts_what_is_left(diary, prepare):
    check = prepare(diary(("a", 18, 30, 0), ("a", 18, 30, 0), ("a", 33, 39, 900), ("b", 129, 132, 0))).check
    assert (check.rows_read, check.stays, check.users, check.chains) == (4, 3, 2, 3)
    assert (check.first_day, check.last_day) == ("2025-02-10", "2025-02-15")
    assert (check.users_with_weekday, check.users_with_weekend, check.homes_found) == (1, 1, 1)
    assert {hour: count for hour, count in enumerate(check.starts_by_hour) if count} == {9: 2, 18: 1}
    assert check.share_of_day_observed["median"] == 0.25
    assert DataCheck.from_dict(json.loads(json.dumps(check.to_dict()))) == check


def test_a_good_file_gets_no_advice_and_its_check_names_nobody(week, prepare):
    check = prepare(week).check
    assert "Nothing looks suspect" in printed(check, "ascii")
    assert "secret" not in json.dumps(check.to_dict())


def test_advice_names_the_setting(week, prepare):
    def advice(hours=0, rows=week):
        shifted = {
            name: rows[name] + (rows.start_time[1] - rows.start_time[0]) / 9 * hours for name in rows.columns[1:3]
        }
        return " ".join(prepare(rows.assign(**shifted)).check.advice)

    assert "Set day_start_hour=4" in advice(hours=4)
    assert "Times in UTC need a Z" in advice(hours=-7.5)
    assert "no weekend chains" in advice(rows=week[:15])
    assert "checkin_cap_seconds" in advice(rows=week.assign(end_time=week.end_time.where(week.index < 0)))


@pytest.mark.parametrize("brief", [False, True])
def test_the_view_shows_the_zone_and_the_losses(diary, prepare, brief):
    frame = diary(("a", 1, 2, 0, "x"), ("a", 1, 2, 0, "x")).rename(columns={"purpose": "[bold]kind"})
    text = printed(prepare(frame, timezone="Europe/London", label_column="[bold]kind").check, brief=brief)
    assert "2 rows: 1 stay of 1 person in 1 daily chain, 2025-02-10" in text
    assert "Europe/London, from the timezone setting" in text
    assert "duplicate" in text.lower()
    assert brief or "label from '[bold]kind'" in text


@pytest.mark.slow
def test_nantes_has_one_weekday_each_and_homes_where_people_said(real_data, prepare):
    prepared = prepare(real_data / "nantes/stays.csv.gz", label_column="purpose", day_start_hour=4)
    assert (prepared.check.users, prepared.check.chains, prepared.check.weekend_chains) == (10_419, 10_419, 0)
    assert (prepared.places.query("is_home").label == prepared.chains.label_names.index("home")).sum() > 0.98 * 10_419


@pytest.mark.slow
def test_new_york_check_ins_seldom_show_a_home(real_data, prepare):
    check = prepare(real_data / "nyc/checkins.csv.gz").check
    assert (check.rows_read, check.users, check.timezone) == (147_938, 1083, "America/New_York")
    assert check.homes_found < 0.01 * check.users


@pytest.mark.slow
def test_files_written_by_other_tools(real_data, prepare, assert_same):
    folder = real_data / "peer_formats"
    assert_same(prepare(folder / "trackintel_staypoints.csv"), prepare(folder / "trackintel_staypoints.geojson"))
    with pytest.raises(InputError, match="no user_id column"):
        prepare(folder / "nomad_stops.csv")
