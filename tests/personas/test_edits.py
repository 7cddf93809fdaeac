import numpy as np
import pandas as pd
import pytest

from ace.core.errors import InputError
from ace.personas.edits import Edits, NamesFile

SUGGESTED = {0: "Office day", 1: "=1+1", 2: "At home"}


def edited(path, separator=",", **columns):
    NamesFile(path, "aaa", 3).refresh(SUGGESTED)
    pd.read_csv(path).assign(**columns).to_csv(path, index=False, sep=separator)
    return path.read_bytes()


@pytest.mark.parametrize("separator", [",", ";"])
def test_edits_are_applied_and_never_rewritten(tmp_path, separator):
    path = tmp_path / "weekday.csv"
    saved = edited(path, separator, name=["NA", "Café, late", None], merge_into=[None, 2, None])
    file = NamesFile(path, "aaa", 3)
    file.refresh(SUGGESTED)
    assert path.read_bytes() == saved
    assert file.edits() == Edits({0: "NA", 2: "Café, late"}, {}, {1: 2})
    assert file.edits().merged(np.array([0, 1, 2, -1])).tolist() == [0, 2, 2, -1]


def test_edits_wait_for_their_own_clustering(tmp_path):
    path = tmp_path / "weekday.csv"
    saved = edited(path, name=["Mine", None, None])
    other = NamesFile(path, "bbb", 3)
    assert other.edits() == Edits()
    other.refresh(SUGGESTED)
    assert other.edits() == Edits() and b"Mine" not in path.read_bytes()
    again = NamesFile(path, "aaa", 3)
    assert again.edits().names == {0: "Mine"}
    again.refresh(SUGGESTED)
    assert path.read_bytes() == saved


def test_a_name_typed_over_the_suggestion_is_used(tmp_path):
    saved = edited(tmp_path / "weekday.csv", suggested_name=["Commuters", "'=1+1", "At home"])
    file = NamesFile(tmp_path / "weekday.csv", "aaa", 3)
    file.refresh(SUGGESTED)
    assert file.edits().names == {0: "Commuters"} and file.path.read_bytes() == saved


def test_a_column_of_notes_counts_as_an_edit(tmp_path):
    saved = edited(tmp_path / "weekday.csv", notes=["ask the client", None, None])
    NamesFile(tmp_path / "weekday.csv", "aaa", 3).refresh(SUGGESTED)
    assert (tmp_path / "weekday.csv").read_bytes() == saved


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"merge_into": [1, 0, None]}, "circle"),
        ({"merge_into": [7, None, None]}, "segments are 0 to 2"),
        ({"merge_into": ["Office day", None, None]}, "segments are 0 to 2"),
        ({"name": ["Same", "same", None]}, "one name"),
        ({"name": ["a", "b", None], "segment": [0, 0, 2]}, "two rows"),
        ({"name": ["a", None, None], "clustering": None}, "clustering"),
    ],
)
def test_mistakes_are_named(tmp_path, columns, words):
    edited(tmp_path / "weekday.csv", **columns)
    with pytest.raises(InputError, match=words):
        NamesFile(tmp_path / "weekday.csv", "aaa", 3).edits()


def test_names_saved_as_a_workbook_are_not_ignored_in_silence(tmp_path, caplog):
    (tmp_path / "weekday.xlsx").touch()
    NamesFile(tmp_path / "weekday.csv", "aaa", 3).refresh(SUGGESTED)
    assert "weekday.xlsx is not read" in caplog.text
