"""The names file, in which the user renames and merges the segments of one clustering."""

import logging
import re
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.reporting.spreadsheet import write_spreadsheet
from ace.core.tables import read_table
from ace.places.digest import digest

log = logging.getLogger(__name__)

EDITABLE = ("name", "description", "merge_into")
COLUMNS = ("segment", "suggested_name", *EDITABLE, "clustering")
LONGEST = {"name": 80, "description": 600}
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
WAY_OUT = "Correct it, or delete the file and a fresh one will be written."


@dataclass(frozen=True)
class Edits:
    names: dict[int, str] = field(default_factory=dict)
    descriptions: dict[int, str] = field(default_factory=dict)
    merges: dict[int, int] = field(default_factory=dict)  # a segment, and the one that it ends up in

    def merged(self, labels: np.ndarray) -> np.ndarray:
        target = np.array([*(self.merges.get(segment, segment) for segment in range(labels.max(initial=-1) + 1)), -1])
        return target[labels]


class NamesFile:
    """`path` always belongs to the current clustering. Edits made for others wait in `earlier/` beside it."""

    def __init__(self, path: Path, identity: str, segments: int) -> None:
        self.path, self.segments = path, segments
        self.mark = f"id-{identity}"  # a bare digest could be taken for a number by a spreadsheet

    def edits(self) -> Edits:
        """The user's edits to this clustering. Those made for another are never applied."""
        for path in (self.path, self._shelf(self.mark)):
            if path.exists() and _mark(rows := _read(path), path) == self.mark:
                return _parse(rows, self.segments, path)
        return Edits()

    def refresh(self, suggested: dict[int, str]) -> None:
        """Leave a file for this clustering at `path`. One that holds edits is moved if need be, but never rewritten."""
        for workbook in filter(Path.exists, map(self.path.with_suffix, WORKBOOKS)):
            log.warning("%s is not read. To use its names, save it as 'CSV UTF-8' over %s.", workbook, self.path.name)
        if self.path.exists() and _holds_edits(rows := _read(self.path)):
            if (mark := _mark(rows, self.path)) == self.mark:
                return
            shelves = (self._shelf(mark + f"-{copy}" * bool(copy)) for copy in count())
            shelf = next(path for path in shelves if not path.exists())
            shelf.parent.mkdir(exist_ok=True)
            self.path.rename(shelf)
            log.warning("The names in %s were for other segments, and are not used. They are in %s.", self.path, shelf)
        if self._shelf(self.mark).exists():
            self._shelf(self.mark).replace(self.path)
            return
        names = [suggested.get(segment, "") for segment in range(self.segments)]
        marks = [f"{self.mark}:{_checksum(name)}" for name in names]
        blank = pd.DataFrame({"segment": range(self.segments), "suggested_name": names, "clustering": marks})
        write_spreadsheet(self.path, blank.reindex(columns=COLUMNS))

    def _shelf(self, mark: str) -> Path:
        return self.path.parent / "earlier" / f"{self.path.stem}_{''.join(filter(str.isalnum, mark))[:40]}.csv"


def _read(path: Path) -> pd.DataFrame:
    table = read_table(path, "names file")
    for column in ("segment", "clustering"):
        table.require(column, way_out=WAY_OUT)
    ours = {table.find(name): name for name in COLUMNS}
    cells = {ours.get(column, column): table.text(column) for column in table.columns}
    rows = pd.DataFrame(dict.fromkeys(COLUMNS) | cells, dtype=object)
    marks = rows.clustering.fillna("").str.partition(":")
    # A name typed over the suggestion is an edit too.
    typed_over = (marks[2] != "") & (marks[2] != rows.suggested_name.fillna("").map(_checksum)) & rows["name"].isna()
    return rows.assign(
        name=rows["name"].mask(typed_over, rows.suggested_name), clustering=marks[0].mask(marks[0] == "")
    )


def _checksum(name: str) -> str:
    """Of the plain letters and digits alone, which survive a spreadsheet's change of encoding."""
    return digest(re.sub(r"[^A-Za-z0-9]", "", name))[:4]


def _holds_edits(rows: pd.DataFrame) -> bool:
    """Anything that we did not write counts, such as a column of the user's own notes."""
    return bool(rows.drop(columns=["segment", "suggested_name", "clustering"]).notna().any(axis=None))


def _mark(rows: pd.DataFrame, path: Path) -> str:
    marks = rows.clustering.dropna().unique()
    if len(marks) != 1:
        raise InputError(f"The names file {path} must keep one value in its `clustering` column. {WAY_OUT}")
    return str(marks[0])


def _parse(rows: pd.DataFrame, segments: int, path: Path) -> Edits:
    def refuse(problem: str) -> InputError:
        return InputError(f"The names file {path} {problem}. {WAY_OUT}")

    def numbers(column: str, cells: pd.Series) -> pd.Series:
        values = pd.to_numeric(cells, errors="coerce")
        if (wrong := ~values.isin(range(segments))).any():
            raise refuse(f"has {cells[wrong].iloc[0]!r} under `{column}`, but segments are 0 to {segments - 1}")
        return values.astype(int)

    rows = rows.dropna(subset=EDITABLE, how="all")
    rows = rows.set_axis(numbers("segment", rows.segment))
    if rows.index.has_duplicates:
        raise refuse(f"has two rows for segment {rows.index[rows.index.duplicated()][0]}")
    texts = {column: {at: " ".join(text.split()) for at, text in rows[column].dropna().items()} for column in LONGEST}
    for column, longest in LONGEST.items():
        if any(len(text) > longest for text in texts[column].values()):
            raise refuse(f"has a {column} of over {longest} characters")
    steps = {one: other for one, other in numbers("merge_into", rows.merge_into.dropna()).items() if one != other}
    merges = dict(steps)
    for _ in steps:
        merges = {segment: steps.get(target, target) for segment, target in merges.items()}
    if circle := sorted(set(merges.values()) & steps.keys()):
        raise refuse(f"merges segment {circle[0]} in a circle; leave `merge_into` blank for the segment that stays")
    names, descriptions = (_inherited(texts[column], merges) for column in LONGEST)
    if len({name.casefold() for name in names.values()}) < len(names):
        raise refuse("gives two segments one name; to join them, put one's number under the other's `merge_into`")
    return Edits(names, descriptions, merges)


def _inherited(texts: dict[int, str], merges: dict[int, int]) -> dict[int, str]:
    """A merged segment takes its own text, else that of one merged into it."""
    absorbed = {merges[segment]: text for segment, text in texts.items() if segment in merges}
    return absorbed | {segment: text for segment, text in texts.items() if segment not in merges}
