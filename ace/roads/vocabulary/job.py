"""From a user's road file to its tokens, report and density map."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.files import write_json
from ace.core.reporting.spreadsheet import write_spreadsheet
from ace.core.sources import Source
from ace.core.validation import validated
from ace.roads.reading.folder import find_files, find_links
from ace.roads.reading.network import read_network
from ace.roads.reading.settings import ReadingSettings
from ace.roads.vocabulary.grid import NO_TOKEN, GridSettings, Vocabulary, map_roads
from ace.roads.vocabulary.report import Report, validate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class VocabSettings(GridSettings, ReadingSettings):
    pass


@dataclass(frozen=True, eq=False)
class CheckedVocabulary:
    report: Report
    mapping: pd.DataFrame  # road_id, token, row, column, longitude, latitude
    vocabulary: Vocabulary

    def density_map(self) -> "Figure":
        from ace.roads.vocabulary.density import density_map

        return density_map(self.vocabulary, self.report["dataset"])

    def save(self, folder: Path) -> None:
        from ace.core.reporting.style import save_figure

        write_json(folder / "vocabulary.json", self.report)
        write_spreadsheet(folder / "road_tokens.csv", self.mapping)
        save_figure(self.density_map(), folder / "road_density.png")


def vocab(
    roads: Source, links: Source | None = None, out: str | os.PathLike[str] | None = None, **settings: Any
) -> CheckedVocabulary:
    """Map a road file, city folder or GeoDataFrame to grid tokens. A failed check is in the report, and not raised."""
    chosen, name = validated(VocabSettings, settings), "roads"
    if out is not None and (out := Path(out).expanduser()).is_file():
        raise InputError(f"{out} is a file. Name a folder for the report, the tokens and the map.")
    if not isinstance(roads, pd.DataFrame):
        path = Path(roads).expanduser()
        roads, beside = _in_folder(path) if path.is_dir() else (path, find_links(path))
        links, name = beside if links is None else links, _city_name(path.resolve())
    network = read_network(roads, links, settings=chosen, strict=False)
    vocabulary = map_roads(network, chosen)
    tokens, (longitude, latitude) = vocabulary.tokens, vocabulary.centroids.T
    column, row = np.where(tokens == NO_TOKEN, NO_TOKEN, vocabulary.cells(tokens).T)
    mapping = pd.DataFrame({"road_id": network.ids, "token": tokens, "row": row, "column": column})
    mapping = mapping.assign(longitude=longitude, latitude=latitude)
    result = CheckedVocabulary(validate(network, vocabulary, name), mapping, vocabulary)
    if out is not None:
        result.save(Path(out))
    return result


def _in_folder(folder: Path) -> tuple[Source, Source | None]:
    # No trips are needed, so a folder may hold any number of trip files.
    files = find_files(folder, trips=pd.DataFrame())
    if files.roads is None:
        raise InputError(f"The folder {folder} has links but no coordinates. Add a .geo file or a layer of lines.")
    return files.roads, files.links


def _city_name(path: Path) -> str:
    """HOSER calls every city's file roadmap.geo, and names the folder."""
    return path.name if path.is_dir() else path.parent.name if path.stem == "roadmap" else path.stem
