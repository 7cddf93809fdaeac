"""Settings for reading a series and its graph."""

from dataclasses import dataclass
from typing import Literal

from ace.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class SeriesSettings:
    start: str | None = setting(None, "The time of the first row, for a series without times.")
    step: str | None = setting(None, "The time between rows, as in 5min or 3h.")
    channel: str | None = setting(None, "What to read: an array's channel (default 0), or a long table's column.")
    missing_value: float | None = setting(None, "A number that marks a gap, as 0 does in METR-LA.")
    node_ids_path: str | None = setting(None, "A text file of an array's node ids, one a line, as with PeMS03.")
    timezone: str | None = setting(None, "The local time zone, such as Europe/London.")
    date_order: Literal["day_first", "month_first", "year_first"] | None = setting(
        None, "How to read a date such as 03/04/25, where the file does not settle it."
    )


@dataclass(frozen=True, kw_only=True)
class GraphSettings:
    sigma_squared: float = setting(10.0, "The Gaussian kernel's width, with the mean distance as the unit.", gt=0)
    epsilon: float = setting(0.1, "Links to which the kernel gives a lower weight are dropped.", ge=0, lt=1)
    matrix_holds: Literal["weights", "distances"] | None = setting(None, "What a matrix holds, if that is in doubt.")
    drop_unlinked: bool = setting(False, "Leave out the nodes that have no link, as for a sub-graph.")
    zone_id_column: str | None = setting(None, "The zones' id column. Default: the one that matches the series.")
    zones_layer: str | None = setting(None, "The layer to use, in a zone file that has several.")
    zones_crs: str | None = setting(None, "The CRS of a zone file that states none.")
