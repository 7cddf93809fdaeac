"""The files of a simulated city, and the record that tells them from a user's own files of the same names."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from ace.core.errors import InputError
from ace.core.files import atomic, read_json, write_json
from ace.simulate.settings import CitySettings, RoadCitySettings

RECORD = "ace_simulation.json"


@dataclass(frozen=True)
class CityFiles:
    stays: Path
    raster: Path
    functions: Path
    pois: Path
    zones: Path
    census: Path
    truth: Path

    @classmethod
    def inside(cls, folder: Path) -> "CityFiles":
        names = ("stays.csv.gz", "raster.tif", "functions.tif", "pois.csv", "zones.gpkg", "census.csv", "truth.csv")
        return cls(*(folder / name for name in names))


class CityFolder:
    """A folder ready for a new city. Opening it removes the last city, so that two are never mixed."""

    def __init__(self, record: Path, files: Iterable[Path], settings: CitySettings | RoadCitySettings) -> None:
        folder = record.parent
        self._record = record
        self._settings = settings
        self._digests: dict[str, str] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another folder.") from error
        present = [path for path in files if path.exists()]
        written = self._written_before()
        foreign = [path.name for path in present if not path.is_file() or written.get(path.name) != _digest(path)]
        if foreign:
            raise InputError(
                f"Simulating into {folder} would overwrite {', '.join(foreign)}, which the simulator did not write "
                "or which changed since. Choose another folder, or move what is in the way."
            )
        for path in present:
            path.unlink()

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a scratch path. It is recorded before it takes its name, so an interrupted city can be replaced."""
        with atomic(path) as scratch:
            yield scratch
            self._digests[path.name] = _digest(scratch)
            write_json(self._record, {"settings": asdict(self._settings), "sha256": self._digests})

    def _written_before(self) -> dict[str, str]:
        if not self._record.exists():
            return {}
        try:
            return dict(read_json(self._record)["sha256"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self._record} is not a simulated city's record. Choose another folder.") from error


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
