"""CaLLiPer checkpoints in the authors' Lightning layout, read without running their pickle."""

import math
import pickle
import zipfile
from collections import OrderedDict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from ace.core.errors import InputError
from ace.core.geo import parse_crs
from ace.core.training import save_tensors
from ace.places.calliper import CalliperSource, EncoderShape, LocationEncoder

WEIGHT_PREFIX = "model.loc_enc.nnet."
ARCHITECTURE = {"pe_type": "grid", "nn_type": "fcnet"}
# Dictionaries with attribute access, in which Lightning keeps settings. Each is read as a plain ordered one.
SETTINGS_CLASSES = (
    "easydict.EasyDict",
    "lightning.fabric.utilities.data.AttributeDict",
    "lightning.pytorch.utilities.parsing.AttributeDict",
    "lightning_fabric.utilities.data.AttributeDict",
    "pytorch_lightning.utilities.parsing.AttributeDict",
)


def save_checkpoint(source: CalliperSource, path: Path) -> None:
    """Write the authors' layout, and beside it the CRS and the area covered."""
    weights = {WEIGHT_PREFIX + name: weight.double() for name, weight in source.encoder.state_dict().items()}
    settings = {"config": {"model": {"location_encoder": ARCHITECTURE | asdict(source.encoder.shape)}}}
    cells = None if source.cells is None else torch.from_numpy(source.cells)
    save_tensors(path, {"state_dict": weights, "hyper_parameters": settings, "crs": source.crs, "cells": cells})


def load_checkpoint(path: Path, projected_crs: str | None = None) -> CalliperSource:
    """The location encoder in a checkpoint. `projected_crs` serves where the file does not record its own."""
    checkpoint = _read(path)
    try:
        encoder = _build_encoder(checkpoint)
        cells = None if checkpoint.get("cells") is None else checkpoint["cells"].numpy().copy()
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"{path} does not hold a CaLLiPer location encoder that ACE can use ({type(error).__name__}: {error}). "
            "Check pretrained_loc_encoder_ckpt_path, or make a checkpoint with `ace places train`."
        ) from error
    crs = checkpoint.get("crs") or projected_crs
    if not crs:
        raise InputError(
            f"The checkpoint {path} does not record the CRS it was trained in. Set projected_crs to that CRS; the "
            "authors' London models use EPSG:27700."
        )
    if not parse_crs(crs, "projected_crs").is_projected:
        raise InputError(
            f"projected_crs is {crs}, which is not projected. Set it to the CRS that {path} was trained in."
        )
    return CalliperSource(encoder, crs, cells)


def _read(path: Path) -> Any:
    named = f"pretrained_loc_encoder_ckpt_path is {path}"
    if not path.is_file():
        raise InputError(f"{named}, which is not a file. Check the path.")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{named}, which is not a PyTorch checkpoint. If it was cut short, fetch it again.")
    try:
        with torch.serialization.safe_globals([(OrderedDict, name) for name in SETTINGS_CLASSES]):
            # Mapped, because the authors' files also hold the whole text model, which is never read here.
            return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (pickle.UnpicklingError, RuntimeError) as error:
        raise InputError(
            f"{named}, which is damaged or holds more than weights and plain settings. Loading it could run code, so "
            "it is refused. Where it was made, save only its state_dict and hyper_parameters, as plain dictionaries."
        ) from error


def _build_encoder(checkpoint: Any) -> LocationEncoder:
    settings = checkpoint["hyper_parameters"]["config"]["model"]["location_encoder"]
    for key, supported in ARCHITECTURE.items():
        if settings.get(key, supported) != supported:
            raise ValueError(f"{key} is {settings[key]!r}, not {supported!r}")
    weights = {
        name.removeprefix(WEIGHT_PREFIX): weight.to(torch.float32, copy=True)
        for name, weight in checkpoint["state_dict"].items()
        if name.startswith(WEIGHT_PREFIX)
    }
    scales = {name: float(settings[name]) for name in ("min_lambda", "max_lambda")}
    if not all(0 < scale < math.inf for scale in scales.values()):
        raise ValueError(f"its scales are {scales}")
    dim_output, dim_hidden = weights["class_emb.weight"].shape
    frequency_num = weights["feats.0.weight"].shape[1] // 4
    shape = EncoderShape(**scales, frequency_num=frequency_num, dim_hidden=dim_hidden, dim_output=dim_output)
    with torch.device("meta"):  # takes no memory and no random numbers
        encoder = LocationEncoder(shape)
    encoder.load_state_dict(weights, assign=True)
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise ValueError("some weights are not finite")
    return encoder.eval()
