"""Choosing and opening the one place source that the encoder reads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.progress import Progress, silent
from ace.places.labels import LabelSource
from ace.places.settings import PlaceSettings
from ace.places.vectors import PlaceVectors
from ace.stays.chains import Chains

NEEDS = {
    "aether": "a raster: give --raster or aether_tif_path",
    "calliper": "a checkpoint: give pretrained_loc_encoder_ckpt_path",
    "labels": "a label column: give --label-column",
    "pois": "a table of POIs: give --pois or poi_path",
}


class PlaceSource(Protocol):
    kind: str

    def vectors(self, chains: Chains, progress: Progress = silent) -> PlaceVectors:
        """Each stay's frozen vector."""

    def identity(self) -> dict[str, Any]:
        """A small JSON value, free of paths, that is equal for sources which give the same vectors."""


class NoSource:
    kind = "none"

    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind}

    def vectors(self, chains: Chains, progress: Progress = silent) -> PlaceVectors:
        return PlaceVectors(np.empty((0, 0), np.float32), np.full(len(chains.start), -1, np.int32))


def choose_source(settings: PlaceSettings, has_labels: bool, *, has_pois: bool = False) -> str:
    """The source that `loc_embedding_type` names, else the first given. `has_pois`: POIs came as a DataFrame."""
    given = {
        "aether": bool(settings.aether_tif_path),
        "calliper": bool(settings.pretrained_loc_encoder_ckpt_path),
        "labels": has_labels,
        "pois": has_pois or bool(settings.poi_path),
        "none": True,
    }
    named = settings.loc_embedding_type
    if named is None:
        return next(kind for kind, is_given in given.items() if is_given)
    if not given[named]:
        raise InputError(f"loc_embedding_type is {named!r}, which needs {NEEDS[named]}, or leave the type unset.")
    return named


def load_location_encoder(
    settings: PlaceSettings,
    has_labels: bool,
    *,
    pois: pd.DataFrame | None = None,
    names: Sequence[str] | None = None,
    projected_crs: str | None = None,
) -> PlaceSource:
    """Open and check the chosen source.

    `pois` replaces `poi_path`; `names` are the labels of a saved model; `projected_crs` is the CRS of a CaLLiPer
    checkpoint that does not record its own.
    """
    # Each source loads its own heavy libraries.
    match choose_source(settings, has_labels, has_pois=pois is not None):
        case "aether":
            from ace.places.raster import RasterSource

            return RasterSource(str(settings.aether_tif_path), settings.place_table_gb)
        case "calliper":
            from ace.places.calliper_checkpoint import load_checkpoint

            path = Path(str(settings.pretrained_loc_encoder_ckpt_path)).expanduser()
            return replace(load_checkpoint(path, projected_crs), table_gb=settings.place_table_gb)
        case "pois":
            from ace.places.poi_mix import PoiSource
            from ace.places.pois import read_pois

            table = read_pois(str(settings.poi_path) if pois is None else pois, settings)
            return PoiSource(table, settings.poi_radius, settings.place_table_gb)
        case "labels":
            return LabelSource(names)
        case _:
            return NoSource()
