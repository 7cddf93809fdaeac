"""Stays as flat arrays, and writing them out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ace.core.delimited import COMPRESSIONS, connect
from ace.core.errors import InputError
from ace.core.files import atomic
from ace.core.sources import ARCHIVE_SUFFIXES, GEO_SUFFIXES, PARQUET_SUFFIXES, UNREAD_SUFFIXES
from ace.stays.clock import Clock

ROW_COLUMNS = ("person", "start", "end", "inferred", "longitude", "latitude", "label", "own_place", "row", "col")


@dataclass(frozen=True)
class Reading:
    """How a stay file was read. It names no person, place or path."""

    rows: int
    people: int
    files: int
    form: str
    columns: dict[str, str]  # what was needed, and the column that gave it
    time_format: str
    timezone: str | None = None
    timezone_source: str | None = None
    other_timezone_share: float = 0.0
    at_sea: bool = False


@dataclass(frozen=True)
class Loss:
    rows: int
    people: int  # left with no stay at all


@dataclass(frozen=True, eq=False)
class Stays:
    """Once cleaned, stays are sorted by person and start, last longer than zero and do not overlap."""

    user_ids: np.ndarray  # str objects, sorted
    label_names: tuple[str, ...]  # sorted
    own_place_names: np.ndarray  # str objects, sorted; empty without a `significant_place` column
    clock: Clock
    reading: Reading

    person: np.ndarray  # (stays,) int32, index into `user_ids`
    start: np.ndarray  # (stays,) int64, an instant of `clock`
    end: np.ndarray
    inferred: np.ndarray  # (stays,) bool, True where the file gave no end
    longitude: np.ndarray  # (stays,) float64
    latitude: np.ndarray
    label: np.ndarray  # (stays,) int32, index into `label_names`, -1 where blank
    own_place: np.ndarray | None = None  # (stays,) int32, index into `own_place_names`, -1 where blank
    row: np.ndarray | None = None  # (stays,) float64, the file's own raster indices
    col: np.ndarray | None = None

    losses: dict[str, Loss] = field(default_factory=dict)  # by cleaning rule, in the order applied
    trimmed: int = 0  # stays whose start was moved past an overlap

    def __len__(self) -> int:
        return len(self.person)

    @property
    def n_people(self) -> int:
        present = np.zeros(len(self.user_ids) + 1, dtype=bool)  # the last is for rows with no person
        present[self.person] = True
        return int(present[:-1].sum())

    def take(self, rows: np.ndarray) -> "Stays":
        columns = {name: column[rows] for name in ROW_COLUMNS if (column := getattr(self, name)) is not None}
        return replace(self, **columns)

    def without(self, rule: str, rows: np.ndarray) -> "Stays":
        """Drop the rows that are True, and count them against a rule."""
        if not rows.any():
            return self
        kept, before = self.take(~rows), self.losses.get(rule, Loss(0, 0))
        loss = Loss(before.rows + int(rows.sum()), before.people + self.n_people - kept.n_people)
        return replace(kept, losses=self.losses | {rule: loss})

    def counting(self, other: "Stays") -> "Stays":
        """The same stays, with the losses of other people's added to their own."""
        losses = dict(self.losses)
        for rule, loss in other.losses.items():
            before = losses.get(rule, Loss(0, 0))
            losses[rule] = Loss(before.rows + loss.rows, before.people + loss.people)
        return replace(self, losses=losses, trimmed=self.trimmed + other.trimmed)

    def to_frame(self) -> pd.DataFrame:
        """The five standard columns and the label, in local time."""
        return self._to_arrow().to_pandas()

    def _to_arrow(self) -> pa.Table:
        columns = {
            "user_id": _named(self.person, self.user_ids),
            "start_time": pa.array(self.clock.reading(self.start), pa.timestamp("s")),
            "end_time": pa.array(self.clock.reading(self.end), pa.timestamp("s")),
            "longitude": self.longitude,
            "latitude": self.latitude,
        }
        if "label" in self.reading.columns:
            columns.setdefault(self.reading.columns["label"], _named(self.label, self.label_names))
        return pa.table(columns)


def _named(codes: np.ndarray, names: np.ndarray | tuple[str, ...]) -> pa.Array:
    return pa.array(names, pa.large_string()).take(pa.array(codes, mask=codes < 0))


def write_clean(stays: Stays | Iterable[Stays], path: Path | str) -> None:
    """Write the five standard columns and the label, in local time, as CSV, gzipped CSV or Parquet."""
    path = Path(path)
    if path.suffix.lower() in GEO_SUFFIXES | UNREAD_SUFFIXES | ARCHIVE_SUFFIXES:
        raise InputError(f"Stays cannot be written as {path.name}. End the name in .csv, .csv.gz or .parquet.")
    tables = (part._to_arrow() for part in ([stays] if isinstance(stays, Stays) else stays))
    first = next(tables)
    batches = (batch for table in chain([first], tables) for batch in table.to_batches())
    with atomic(path) as scratch:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            with pq.ParquetWriter(scratch, first.schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
            return
        try:
            with connect() as connection:
                connection.from_arrow(pa.RecordBatchReader.from_batches(first.schema, batches)).write_csv(
                    str(scratch.resolve()),
                    sep="\t" if ".tsv" in path.suffixes else ",",
                    compression=COMPRESSIONS.get(path.suffix.lower(), "none"),
                    use_tmp_file=False,
                )
        except duckdb.IOException as error:
            raise OSError(str(error)) from None
