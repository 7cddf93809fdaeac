"""From a user's road file to its tokens, report and density map."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.files import read_json, write_json
from ace.core.reporting.spreadsheet import write_spreadsheet
from ace.core.sources import Source
from ace.core.validation import validated
from ace.roads.reading.folder import find_network
from ace.roads.reading.network import read_network
from ace.roads.reading.settings import ReadingSettings
from ace.roads.vocabulary.grid import NO_TOKEN, GridSettings, Vocabulary, map_roads
from ace.roads.vocabulary.report import Report, validate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT, TOKENS, MAP = "vocabulary.json", "road_tokens.csv", "road_density.png"
COLUMNS = ("road_id", "token", "row", "column", "longitude", "latitude")


@dataclass(frozen=True, kw_only=True)
class VocabSettings(GridSettings, ReadingSettings):
    pass


@dataclass(frozen=True, eq=False)
class CheckedVocabulary:
    report: Report
    mapping: pd.DataFrame  # COLUMNS
    vocabulary: Vocabulary

    def density_map(self) -> "Figure":
        from ace.roads.vocabulary.density import density_map

        return density_map(self.vocabulary, self.report["dataset"])

    def save(self, folder: Path) -> None:
        from ace.core.reporting.style import save_figure

        for path in (folder / name for name in (REPORT, TOKENS, MAP)):
            if path.exists() and not _is_own(path):
                raise InputError(f"{path} was not written by ace roads vocab. Move it, or choose another --out.")
        write_json(folder / REPORT, self.report)
        write_spreadsheet(folder / TOKENS, self.mapping)
        save_figure(self.density_map(), folder / MAP)


def vocab(
    roads: Source, links: Source | None = None, out: str | os.PathLike[str] | None = None, **settings: Any
) -> CheckedVocabulary:
    """Map a road file, city folder or GeoDataFrame to grid tokens. A failed check is in the report, and not raised."""
    chosen, name = validated(VocabSettings, settings), "roads"
    if out is not None and (out := Path(out).expanduser()).is_file():
        raise InputError(f"{out} is a file. Name a folder for the report, the tokens and the map.")
    if not isinstance(roads, pd.DataFrame):
        path = Path(roads).expanduser()
        found, links = find_network(path, links)
        if found is None:
            raise InputError(f"{path} has links but no coordinates. Give a .geo file or a layer of lines.")
        roads, name = found, _city_name(path.resolve())
    network = read_network(roads, links, settings=chosen, strict=False)
    vocabulary = map_roads(network, chosen)
    tokens, (longitude, latitude) = vocabulary.tokens, vocabulary.centroids.T
    column, row = np.where(tokens == NO_TOKEN, NO_TOKEN, vocabulary.cells(tokens).T)
    mapping = pd.DataFrame(dict(zip(COLUMNS, (network.ids, tokens, row, column, longitude, latitude), strict=True)))
    result = CheckedVocabulary(validate(network, vocabulary, name), mapping, vocabulary)
    if out is not None:
        result.save(Path(out))
    return result


def _is_own(path: Path) -> bool:
    """Whether a file with the name of an output is one. The map is known by the report that was written before it."""
    if path.suffix == ".png":
        return (report := path.with_name(REPORT)).exists() and _is_own(report)
    try:
        if path.name == REPORT:
            return {"validation_status", "num_roads"} <= set(read_json(path))
        return tuple(pd.read_csv(path, nrows=0).columns) == COLUMNS
    except (OSError, ValueError, TypeError):
        return False


def _city_name(path: Path) -> str:
    """HOSER calls every city's file roadmap.geo, and names the folder."""
    return path.name if path.is_dir() else path.parent.name if path.stem == "roadmap" else path.stem
