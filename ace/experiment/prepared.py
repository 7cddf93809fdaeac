"""`prepared/`: the chains, places and place vectors, so that later stages need none of the input files."""

import pandas as pd

from ace.core.errors import InputError
from ace.core.files import atomic, read_json, write_json
from ace.experiment.arrays import read_arrays, values_of, write_arrays
from ace.experiment.folder import Folder
from ace.places.pois import Pois
from ace.places.vectors import PlaceKinds, PlaceVectors
from ace.segments.evidence import Panel
from ace.stays.chains import Chains
from ace.stays.check import DataCheck
from ace.stays.prepare import Prepared


def has_prepared(folder: Folder) -> bool:
    return (folder / "prepared/kinds.npz").exists()


def save_prepared(folder: Folder, prepared: Prepared, vectors: PlaceVectors, kinds: PlaceKinds) -> None:
    write_arrays(folder / "prepared/chains.npz", values_of(prepared.chains))
    with atomic(folder / "prepared/places.parquet") as scratch:
        prepared.places.to_parquet(scratch)
    write_arrays(folder / "prepared/place_vectors.npz", values_of(vectors))
    write_arrays(folder / "prepared/kinds.npz", values_of(kinds))


def save_check(folder: Folder, check: DataCheck) -> None:
    write_json(folder / "logs/data_check.json", check.to_dict())


def load_check(folder: Folder) -> DataCheck:
    return DataCheck.from_dict(read_json(folder / "logs/data_check.json"))


def load_panel(folder: Folder) -> Panel:
    """The chains, the significant places (in the CRS of the data check) and the kinds of place."""
    if not has_prepared(folder):
        raise InputError(f"{folder.root} has lost prepared/. Repeat the run's command to restore it.")
    return Panel(
        Chains(**read_arrays(folder / "prepared/chains.npz")),
        pd.read_parquet(folder / "prepared/places.parquet"),
        PlaceKinds(**read_arrays(folder / "prepared/kinds.npz")),
    )


def load_place_vectors(folder: Folder) -> PlaceVectors:
    return PlaceVectors(**read_arrays(folder / "prepared/place_vectors.npz"))


def save_pois(folder: Folder, pois: Pois | None) -> None:
    if pois is None:
        (folder / "prepared/pois.npz").unlink(missing_ok=True)
    else:
        write_arrays(folder / "prepared/pois.npz", values_of(pois))


def load_pois(folder: Folder) -> Pois | None:
    path = folder / "prepared/pois.npz"
    return Pois(**read_arrays(path)) if path.exists() else None
