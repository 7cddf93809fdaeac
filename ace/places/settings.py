"""Where place vectors come from, and how a CaLLiPer location encoder is trained."""

from dataclasses import dataclass
from typing import Literal

from ace.core.settings import setting

TABLE_GB = 2.0


@dataclass(frozen=True, kw_only=True)
class PlaceSettings:
    loc_embedding_type: Literal["aether", "calliper", "labels", "pois", "none"] | None = setting(
        None, "The place source that the encoder reads. Unset: the first given of raster, checkpoint, labels, POIs."
    )
    aether_tif_path: str | None = setting(
        None, "An embedding GeoTIFF (AETHER, AlphaEarth or your own), or a folder or glob of tiles."
    )
    pretrained_loc_encoder_ckpt_path: str | None = setting(None, "A CaLLiPer checkpoint.")
    poi_path: str | None = setting(None, "A table of points of interest, with coordinates and a category.")
    poi_category_column: str | None = setting(None, "The POI table's category column, if its name is unusual.")
    poi_crs: str | None = setting(None, "The CRS of the POI table's x and y, if they are not longitude and latitude.")
    poi_radius: float = setting(150.0, "A place's POIs are those within this many metres.", gt=0, le=5000)
    place_table_gb: float = setting(
        TABLE_GB, "Memory for place vectors; past it, stays that lie close together share one.", gt=0, le=10_000
    )


@dataclass(frozen=True, kw_only=True)
class CalliperTraining:
    """The options of `ace places train`. They are no part of an experiment's configuration."""

    text_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    epochs: int = 40
    min_lambda: float = 100.0
    max_lambda: float = 10_000.0
    pixel_size: float = 50.0
    seed: int = 101
    device: str = "auto"
