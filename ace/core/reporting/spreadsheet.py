"""CSV files for people to open in a spreadsheet."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ace.core.files import atomic

# A spreadsheet set to another separator starts a new cell after a semicolon or a tab, even inside quotes.
FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def as_inert_text(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gains an apostrophe. Numbers are left alone.

    >>> [as_inert_text(cell) for cell in ("=1+1", "shop", -1, "-12", "-1+2")]
    ["'=1+1", 'shop', -1, '-12', "'-1+2"]
    """
    return FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) and not re.fullmatch(r"-[0-9]+", cell) else cell


def write_spreadsheet(path: Path, table: pd.DataFrame) -> None:
    """UTF-8 with the mark that Excel needs, and no cell or heading that runs."""
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    inert = table.assign(**{column: table[column].map(as_inert_text) for column in text}).rename(columns=as_inert_text)
    with atomic(path) as scratch:
        inert.to_csv(scratch, index=False, encoding="utf-8-sig", lineterminator="\r\n", float_format="%.10g")
