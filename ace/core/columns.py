"""One column of a user's table, read as ids, labels or numbers."""

import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ace.core.errors import InputError
from ace.core.scratch import one_by_one

# What programs write for a missing number or time. An id or a label with one of these spellings is kept.
MISSING = (
    r"(?i)^(na|n/a|n\.a\.|nan|nat|<na>|null|none|\\n|-+|\.+|[-+]?inf(inity)?|#n/a|#[a-z/0]+[!?]"
    r"|\*+|:|\(x\)|\[[a-z]\])$"  # statistical offices' marks for a withheld figure
)
PADDING = " \t\r\n\0\u00a0\u200b\u3000\ufeff"
ROUNDED_ID = r"^\d(?:[.,]\d+)?E\+\d\d$"


def _number_pattern(point: str, comma: str) -> str:
    whole = rf"[1-9]\d{{0,2}}([{comma}]\d{{2,3}})*[{comma}]\d{{3}}|\d+"
    return rf"^[-+]?(({whole})([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?$"


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def is_text(values: pa.ChunkedArray) -> bool:
    return pa.types.is_string(values.type) or pa.types.is_large_string(values.type)


def as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers lose the `.0` that they gain in a column with a gap."""
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
        if pc.all(pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))).as_py():
            values = values.cast(pa.int64(), safe=False)
    return values if is_text(values) else values.cast(pa.string())


def tidy(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Plain values in place of encoded ones; text without padding, and null where it is empty."""
    if values.type == pa.uuid():
        codes, distinct = encode(values.cast(values.type.storage_type))
        written = pa.array([str(UUID(bytes=value)) for value in distinct.to_pylist()], pa.large_string())
        return pa.chunked_array([written.take(pa.array(codes, mask=codes < 0))])
    if isinstance(values.type, pa.BaseExtensionType):
        values = values.cast(values.type.storage_type)
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_null(values.type) or pa.types.is_string_view(values.type):
        values = values.cast(pa.string())
    if not is_text(values):
        return values
    return pa.chunked_array(map(_trimmed, one_by_one(values.chunks)), values.type)


def _trimmed(text: pa.Array) -> pa.Array:
    """The text itself if it is tidy already, so that a large file is not held twice."""
    trimmed = pc.utf8_trim(text, PADDING)
    empty = pc.equal(trimmed, "")
    if pc.any(empty).as_py():
        return pc.if_else(empty, None, trimmed)
    return text if trimmed.equals(text) else trimmed


def matches(values: pa.ChunkedArray, pattern: str) -> np.ndarray:
    """(rows,) True where text matches; False where it is null."""
    return pc.match_substring_regex(values, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def to_floats(values: pa.ChunkedArray, convert: Callable[[pa.Array], pa.Array] | None = None) -> np.ndarray:
    """float64, NaN where null or not finite. `convert` sees one chunk at a time, so what it makes stays small."""
    floats, row = np.empty(len(values)), 0
    for chunk in one_by_one(values.chunks):
        numbers = (convert(chunk) if convert else chunk).cast(pa.float64(), safe=False)
        floats[row : row + len(chunk)] = numbers.to_numpy(zero_copy_only=False)
        row += len(chunk)
    floats[np.isinf(floats)] = np.nan
    return floats


def encode(values: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each row's index into the sorted distinct values, -1 for null, and those values."""
    distinct = pc.unique(values).drop_null().sort()
    return pc.index_in(values, distinct).fill_null(-1).to_numpy(zero_copy_only=False), distinct


@dataclass(frozen=True)
class Column:
    name: str
    values: pa.ChunkedArray
    where: Callable[[int], str]  # a row's file and number, for messages

    def refuse(self, rows: np.ndarray, problem: str) -> NoReturn:
        """Stop, showing the first of the rows that are True."""
        row, others = int(rows.argmax()), int(rows.sum()) - 1
        try:
            value = str(self.values[row].as_py())[:80]
        except (OverflowError, ValueError):
            value = str(self.values[row].value)
        more = f" (and {others:,} more)" if others else ""
        raise InputError(f"{self.where(row)}{more}, column {self.name!r}: {value!r} {problem}")

    def text(self) -> pa.ChunkedArray:
        try:
            return as_text(self.values)
        except pa.ArrowException:
            self.refuse(np.ones(1, dtype=bool), "is not text or a number. Give one plain value in each cell.")

    def present(self) -> pa.ChunkedArray:
        """Text, with null for the usual spellings of a missing value."""
        text = self.text()
        missing = pc.match_substring_regex(text, MISSING)
        return pc.if_else(missing, None, text) if pc.any(missing).as_py() else text

    def ids(self) -> tuple[np.ndarray, np.ndarray]:
        """Codes (-1 where blank) into the sorted distinct values, which are kept exactly."""
        codes, distinct = encode(self.text())
        return codes, distinct.to_numpy(zero_copy_only=False)

    def refuse_rounded_ids(self) -> None:
        """Ids that lost their last digits would make one person of several."""
        if pa.types.is_floating(self.values.type):
            rounded = np.abs(to_floats(self.values)) >= 2.0 ** (24 if self.values.type == pa.float32() else 53)
        else:
            rounded = matches(self.text(), ROUNDED_ID)
        if rounded.any():
            self.refuse(rounded, "is an id that has been rounded as a number. Export the column again as text.")

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """As `ids`, but spellings that differ only in case, spacing or Unicode form become the commonest of them."""
        codes, distinct = self.ids()
        spellings = [unicodedata.normalize("NFC", " ".join(label.split())) for label in distinct]
        keys = [unicodedata.normalize("NFKC", spelling).casefold() for spelling in spellings]
        commonest: dict[str, str] = {}
        for index in np.argsort(-np.bincount(codes + 1, minlength=len(keys) + 1)[1:], kind="stable"):
            commonest.setdefault(keys[index], spellings[index])
        names, merged = np.unique(np.array([commonest[key] for key in keys], dtype=object), return_inverse=True)
        return np.append(merged, -1).astype(np.int32)[codes], names

    def numbers(self, decimal_mark: Callable[[], str | None] | None = None) -> np.ndarray:
        """float64, NaN where blank or not finite.

        `decimal_mark` tells what the rest of the table uses, for a column in which every value reads both ways, as
        1,234 does. Without it the numbers are taken to be small, and a lone mark to be the decimal one.
        """
        kind = self.values.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            return to_floats(self.values)
        known = decimal_mark() if decimal_mark else None
        if decimal_mark is None or known == "." or not is_text(self.values):
            with suppress(pa.ArrowInvalid):
                self.text()[:100].cast(pa.float64())  # failing on every row of a long column is slow
                return to_floats(self.text())
        text = self.present()
        percent = matches(text, "%$")
        if matches(text, "[^-0-9.,]").any():
            text = pc.replace_substring_regex(text, "[\u2212\u2013]", "-")
            text = pc.replace_substring_regex(text, "[ '\u00a0\u202f\u2019](\\d{3})", r"\1")
            text = pc.replace_substring_regex(text, "^(-?)[$£€] ?|[ \u00a0\u202f]?[%€°]$", r"\1")
        mark = self._decimal_mark(text, known if decimal_mark else ("," if matches(text, ",").any() else "."))
        grouping = "," if mark == "." else "."
        numbers = to_floats(
            text, lambda part: pc.replace_substring(pc.replace_substring(part, grouping, ""), mark, ".")
        )
        numbers[percent] /= 100
        return numbers

    def _decimal_mark(self, text: pa.ChunkedArray, known: str | None) -> str:
        blank = text.is_null().to_numpy(zero_copy_only=False)
        misfits = {mark: ~blank & ~matches(text, pattern) for mark, pattern in NUMBER.items()}
        mark = min(misfits, key=lambda mark: misfits[mark].sum())
        if misfits[mark].any():
            self.refuse(misfits[mark], "is not a number like the others. Correct it, or leave the cell empty.")
        if any(rows.any() for rows in misfits.values()):
            return mark
        if known is None and (marked := matches(text, "[.,]")).any():
            self.refuse(
                marked,
                "could have a decimal mark or a thousands separator. "
                "Save it without thousands separators, and with more or fewer than three decimals.",
            )
        return known or "."
