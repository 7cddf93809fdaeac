"""Settings for personas and the report."""

from dataclasses import dataclass

from ace.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class PersonaSettings:
    zones_path: str | None = setting(None, "Zone polygons, in any format and CRS that geopandas reads.")
    census_path: str | None = setting(None, "A table of census figures with a row a zone.")
    weights_path: str | None = setting(None, "A table of user_id and weight.")
    function_raster_path: str | None = setting(None, "A GeoTIFF with a band of probabilities for each place function.")
