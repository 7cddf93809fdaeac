"""`ace places`: making place vectors for a city that has no embedding raster."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ace.core.errors import InputError
from ace.core.terminal import console, progress_bars
from ace.places.settings import CalliperTraining, PlaceSettings

app = typer.Typer(help="Make place vectors for a city.", no_args_is_help=True)

DEFAULT = CalliperTraining()


@app.command()
def train(
    pois: Annotated[str, Argument(help="A table of points of interest, with coordinates and a category.")],
    out: Annotated[Path, Option(help="The file to write: .ckpt for a checkpoint, .tif for a GeoTIFF.")],
    category_column: Annotated[str | None, Option(help="The category column (poi_category_column).")] = None,
    crs: Annotated[str | None, Option(help="The CRS of x and y, if they are projected (poi_crs).")] = None,
    text_model: Annotated[str, Option(help="A Hugging Face text model, or a folder with one.")] = DEFAULT.text_model,
    epochs: Annotated[int, Option(min=1, help="The most epochs to train for.")] = DEFAULT.epochs,
    min_lambda: Annotated[float, Option(min=1, help="The finest scale, in metres.")] = DEFAULT.min_lambda,
    max_lambda: Annotated[float, Option(min=1, help="The coarsest scale, in metres.")] = DEFAULT.max_lambda,
    pixel_size: Annotated[float, Option(min=1, help="A GeoTIFF's pixel size, in metres.")] = DEFAULT.pixel_size,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The random seed.")] = DEFAULT.seed,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = DEFAULT.device,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Train a CaLLiPer location encoder on POIs."""
    if out.exists() and not force:
        raise InputError(f"{out} exists, and experiments may rely on it. Choose another --out, or add --force.")

    from ace.core.validation import check_device
    from ace.places.calliper_training import train_places
    from ace.places.pois import read_pois

    check_device(device)
    settings = CalliperTraining(
        text_model=text_model,
        epochs=epochs,
        min_lambda=min_lambda,
        max_lambda=max_lambda,
        pixel_size=pixel_size,
        seed=seed,
        device=device,
    )
    table = read_pois(pois, PlaceSettings(poi_category_column=category_column, poi_crs=crs))
    console.print(f"Training on {len(table):,} POIs in {len(table.names):,} categories.")
    with progress_bars() as progress:
        train_places(table, out, settings, progress)
    option = "--set pretrained_loc_encoder_ckpt_path=" if out.suffix.lower() == ".ckpt" else "--raster "
    console.print(f"Wrote {out}. Next: ace run STAYS --out DIR {option}{shlex.quote(str(out))}")
