"""Settings for reading roads and trips."""

from dataclasses import dataclass
from typing import Literal

from ace.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class ReadingSettings:
    timezone: str | None = setting(None, "The local time zone, such as Europe/Lisbon. Default: that of the roads.")
    date_order: Literal["day_first", "month_first", "year_first"] | None = setting(
        None, "How to read a date such as 03/04/25, where the file does not settle it."
    )
    label_column: str | None = setting(None, "The trips' class, such as vflag. Default: the driver.")
    skip_bad_trips: bool = setting(False, "Leave out the trips that cannot be used, and log their rows.")
    road_id_column: str | None = setting(None, "The roads' id column, or row_number to number them from 0.")
    roads_crs: str | None = setting(None, "The CRS of a road file that states none, or a wrong one.")
    roads_layer: str | None = setting(None, "The layer to use, in a road file that has several.")
    two_way: bool | None = setting(
        None, "Whether a road not marked oneway runs both ways, if no link file says. Default: judged from the layer."
    )
