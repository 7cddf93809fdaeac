import csv
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from ace.core.reporting.spreadsheet import write_spreadsheet
from ace.core.reporting.style import segment_colour
from ace.personas.census import read_census
from ace.personas.context import Context
from ace.personas.edits import Edits
from ace.personas.evidence import Comparison
from ace.personas.page import render_page
from ace.personas.settings import PersonaSettings
from ace.personas.share import write_share
from ace.personas.zones import read_zones
from tests.personas.handmade import HOME_ALL_DAY, crowd, findings, out, prepare, strips

SCRIPT = '"><script>alert(1)</script>'
TWO = [0] * 60 + [1] * 60


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(re.sub(r"(?s)<style>.*?</style>", "", html))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def page(found):
    parsed = Page(render_page(found, {}))
    assert not re.search(r"\b(nan|None|inf)\b", parsed.text)
    return parsed.text


@pytest.fixture(scope="module")
def town():
    return prepare(crowd(60, out("work", 8, 17)) + crowd(60, HOME_ALL_DAY))


def test_no_finding_is_not_sold_as_personas(town):
    text = page(findings(town, {"weekday": TWO}, "none"))
    assert "The data support no personas" in text and "Group 1" in text
    assert "Working day" not in text and "Weekday personas" not in text


def test_weak_evidence_is_said_on_every_card(town):
    assert page(findings(town, {"weekday": TWO}, "weak")).count("of people · weak evidence") == 2


@pytest.mark.parametrize("labels", [[0] * 120, [-1] * 120, np.arange(120) // 10], ids=["one", "noise", "all small"])
def test_without_segments_everyone_is_still_described(town, labels):
    text = page(findings(town, {"weekday": labels}, "none"))
    assert "no personas" in text and "home \u203a work \u203a home" in text


def test_a_handful_of_people_get_no_figures(tmp_path):
    write_share(tmp_path, findings(prepare(crowd(7, HOME_ALL_DAY)), {"weekday": [-1] * 7}, "none"))
    assert [path.name for path in tmp_path.rglob("*")] == ["report.html"]
    assert "7" not in Page((tmp_path / "report.html").read_text()).text


def test_overall_segments_that_repeat_the_weekday_ones_appear_once(town):
    assert "Whole-week" not in page(findings(town, {"weekday": TWO, "overall": TWO, "weekend": TWO}))


def test_the_comparison_holds_no_path_and_no_small_count(town):
    summary = pd.DataFrame(
        {"method": ["ace", "lda_tba"], "unassigned_share": [3 / 120, None], "stability": [0.87, None]}
    ).assign(skipped=[None, "/data/pois.csv is empty"])
    found = findings(
        town, {"weekday": TWO}, comparison=Comparison(summary, {"day_type": "weekday", "people": 120, "left_out": 2})
    )
    assert found.table("comparison").unassigned_share.isna().all()
    text = page(found)
    assert "0.87" in text and "not run" in text and "pois.csv" not in text and "left out" not in text


def test_the_comparison_says_what_a_method_is_and_that_its_training_was_cut(town):
    about = {"day_type": "weekday", "people": 120, "settings": {"other_recipe_epochs": 2}}
    text = page(
        findings(town, {"weekday": TWO}, comparison=Comparison(pd.DataFrame({"method": ["ace_published"]}), about))
    )
    assert "ACE as first published" in text and "at most 2 epochs" in text


def test_a_figure_is_rounded_once(town):
    found = findings(town, {"weekday": TWO})
    found.analysis.clusterings["weekday"].quality["time_use_explained"] = 0.7453
    assert "time use explained75%" in page(found)


def test_a_persona_that_dissolves_says_so_on_its_card(town):
    found = findings(town, {"weekday": TWO})
    found.analysis.clusterings["weekday"].quality["segment_stability"] = [0.9, 0.4]
    assert page(found).count("Doubtful: this persona") == 1


def test_people_who_seldom_go_out_have_no_usual_time_to_leave():
    people = crowd(60, out("work", 8, 17)) + crowd(20, out("shop", 10, 11)) + crowd(100, HOME_ALL_DAY)
    habits = findings(prepare(people), {"weekday": [0] * 60 + [1] * 120}).table("habits").dropna(subset="segment")
    assert habits.leaves.fillna("").tolist() == ["08:00", ""]


def test_a_segment_whose_whole_day_is_withheld_is_not_named_after_it():
    scattered = [one for hour in range(20) for one in crowd(1, [("bar", hour, hour + 0.5)])]
    found = findings(prepare(crowd(60, [("bar", 20, 21)]) + scattered), {"weekday": [0] * 60 + [1] * 20})
    _, blank = found.table("personas").itertuples()
    assert blank.name == "Segment 1" and blank.description.startswith("Too few are seen")


def test_the_comparison_does_not_give_away_a_small_segment(town):
    summary = pd.DataFrame({"method": ["ace"], "unassigned_share": [20 / 120]})
    comparison = Comparison(summary, {"day_type": "weekday", "people": 120})
    for last, is_shown in ((1, True), (2, False)):
        found = findings(town, {"weekday": [0] * 50 + [1] * 40 + [last] * 10 + [-1] * 20}, comparison=comparison)
        assert found.table("comparison").unassigned_share.notna().all() == is_shown


@pytest.mark.slow
def test_users_text_stays_text(tmp_path):
    days = [out(SCRIPT, 8, 17), out("=1+1", 6, 14), out(r"$\bad{$", 14, 22)]
    prepared = prepare([one for day in days for one in crowd(40, day, day)], homes=[0.5, 1.5] * 60)
    census = pd.DataFrame({"code": ["=A1", "@B"], SCRIPT: [0.1, 0.3], "+cmd": [0.5, 0.2]})
    context = Context(read_zones(strips(["=A1", "@B"]), PersonaSettings()), read_census(census))
    labels = dict.fromkeys(("weekday", "weekend", "overall"), np.repeat([0, 1, 2], 40))
    edits = {"weekday": Edits({0: SCRIPT, 1: "-2+3"}, {0: "<b>{{ 7 * 7 }}</b>"})}
    write_share(tmp_path, findings(prepared, labels, context=context, edits=edits, city=SCRIPT))
    parsed = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not {"script", "b"} & set(parsed.tags)
    assert SCRIPT in parsed.text and "{{ 7 * 7 }}" in parsed.text
    cells = {
        cell
        for path in tmp_path.glob("tables/*")
        for row in csv.reader(path.read_text("utf-8-sig").splitlines())
        for cell in row
    }
    assert {"'=1+1", "'=A1", "'+cmd", "'-2+3"} <= cells
    assert all(re.fullmatch(r"-[\d.]+", cell) for cell in cells if cell.startswith(tuple("=+-@")))


def test_no_separator_starts_a_formula(tmp_path):
    write_spreadsheet(tmp_path / "t.csv", pd.DataFrame({"=h": [" =1", "a;=1", "a-b"], "n": [-1, 2, 3]}))
    assert (tmp_path / "t.csv").read_text("utf-8-sig").splitlines() == ["'=h,n", "' =1,-1", "a;'=1,2", "a-b,3"]


@pytest.mark.slow
def test_forty_segments(tmp_path):
    people = [one for segment in range(40) for one in crowd(20, out("work", 5 + segment / 4, 13 + segment / 4))]
    found = findings(prepare(people), {"weekday": np.arange(800) // 20})
    write_share(tmp_path, found)
    assert found.table("personas").name.nunique() == len({segment_colour(segment) for segment in range(40)}) == 40
    assert Page((tmp_path / "report.html").read_text(encoding="utf-8")).tags.count("article") == 41
