"""The zones, census, weights and place functions in `prepared/`, so that a report needs none of the input files."""

import geopandas as gpd
import pandas as pd

from ace.core.files import atomic
from ace.experiment.arrays import read_arrays, values_of, write_arrays
from ace.experiment.folder import Folder
from ace.personas.census import Census
from ace.personas.context import Context
from ace.personas.functions import PlaceClasses

ZONES, CENSUS, WEIGHTS, CLASSES = (
    f"prepared/{name}" for name in ("zones.parquet", "census.parquet", "weights.npz", "functions.npz")
)
TEXT, NUMBERS = "text:", "numbers:"


def store_context(folder: Folder, context: Context) -> None:
    census = None
    if context.census:
        census = context.census.text.add_prefix(TEXT).join(context.census.numbers.add_prefix(NUMBERS), how="outer")
    for name, table in ((ZONES, context.zones), (CENSUS, census)):
        if table is None:
            (folder / name).unlink(missing_ok=True)
        else:
            with atomic(folder / name) as scratch:
                table.to_parquet(scratch)
    weights = None if context.weights is None else {"weights": context.weights}
    for name, arrays in ((WEIGHTS, weights), (CLASSES, values_of(context.classes) if context.classes else None)):
        if arrays is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_arrays(folder / name, arrays)


def stored_bytes(folder: Folder) -> list[bytes | None]:
    """The content of each part of the context, for telling whether it has changed."""
    paths = [folder / name for name in (ZONES, CENSUS, WEIGHTS, CLASSES)]
    return [path.read_bytes() if path.exists() else None for path in paths]


def load_context(folder: Folder) -> Context:
    zones, census, weights, classes = (folder / name for name in (ZONES, CENSUS, WEIGHTS, CLASSES))
    return Context(
        zones=gpd.read_parquet(zones) if zones.exists() else None,
        census=_census(pd.read_parquet(census)) if census.exists() else None,
        weights=read_arrays(weights)["weights"] if weights.exists() else None,
        classes=PlaceClasses(**read_arrays(classes)) if classes.exists() else None,
    )


def _census(table: pd.DataFrame) -> Census:
    def part(prefix: str) -> pd.DataFrame:
        return table.filter(regex=f"^{prefix}").rename(columns=lambda column: column.removeprefix(prefix))

    return Census(part(TEXT), part(NUMBERS))
