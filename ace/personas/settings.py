"""Settings for personas and the report."""

from dataclasses import dataclass
from typing import Literal

from ace.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class PersonaSettings:
    min_cell_size: int = setting(16, "Every figure in share/ rests on at least this many people.", ge=1, le=100_000)
    report_day_type: Literal["overall", "weekday", "weekend"] | None = setting(
        None, "The segments that open the report. Default: those with the best verdict, weekdays first."
    )
    place_functions: Literal["raster", "labels", "pois", "roles"] | None = setting(
        None, "What tells a place's function. Default: the first given of function raster, labels, POIs; else roles."
    )
    function_raster_path: str | None = setting(None, "A GeoTIFF with a band of probabilities for each place function.")

    zones_path: str | None = setting(None, "Zone polygons, in any format and CRS that geopandas reads.")
    zones_layer: str | None = setting(None, "The layer to use, in a zone file that has several.")
    zones_crs: str | None = setting(None, "The CRS of a zone file that states none.")
    zone_id_column: str | None = setting(None, "The zones' id column. Default: the one that the census matches.")
    locate_by: Literal["home", "main_place"] | None = setting(
        None, "The place that puts a person in a zone. Default: home, unless under a quarter of homes are known."
    )

    census_path: str | None = setting(None, "A table of census figures with a row a zone.")
    census_id_column: str | None = setting(None, "The census column of zone ids. Default: the one that matches.")
    census_columns: tuple[str, ...] = setting((), "The census columns to profile. Default: all that hold traits.")
    census_labels: dict[str, str] = setting(  # noqa: RUF009 (it makes a field with a factory)
        {}, 'Words for census columns, as in {"pct_ba": "graduates"}.'
    )
    population_column: str | None = setting(None, "The census column of residents, if its name is unusual.")

    weights_path: str | None = setting(None, "A table of user_id and weight.")
    weight_column: str | None = setting(None, "The column of weights, if its name is unusual.")
    weight_by_population: bool = setting(False, "Weight people so that their homes match the census population.")
