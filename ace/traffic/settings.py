"""Settings for reading a series and its graph, and for the forecaster."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from pydantic import ConfigDict, with_config

from ace.core.errors import InputError
from ace.core.settings import setting
from ace.core.validation import validated

# The pyramid reads blocks of this many steps, so a window is a whole number of the largest.
BLOCKS = (1, 3, 6)


@dataclass(frozen=True, kw_only=True)
class SeriesSettings:
    start: str | None = setting(None, "The time of the first row, for a series without times.")
    step: str | None = setting(None, "The time between rows, as in 5min or 3h.")
    channel: str | None = setting(None, "What to forecast: an array's channel (default 0), or a long table's column.")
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


@with_config(ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, extra="forbid"))
@dataclass(frozen=True, kw_only=True)
class TrafficSettings(GraphSettings, SeriesSettings):
    horizon: int = setting(12, "The steps to forecast.", ge=1, le=288)
    window: int = setting(12, "The past steps that a forecast reads; a multiple of 6.", ge=6, le=288)
    split: tuple[float, ...] = setting((0.7, 0.1, 0.2), "The shares for training, validation and test, in time order.")
    weekend_days: tuple[str, ...] = setting(("saturday", "sunday"), "The days of the weekend.")
    holidays: tuple[str, ...] = setting((), "Dates, as in 2025-12-25, that count as weekend days.")
    min_cell_size: int = setting(1, "Above 1, forecasts are people: rounded, and withheld below this.", ge=1)

    variant: Literal["full", "v-olp", "v-ss"] = setting(
        "full", "v-olp has a fixed low-pass filter; v-ss links the nodes whose days look alike."
    )
    neighbours: int = setting(8, "The most similar nodes that v-ss links each node to.", ge=1)
    layers: int = setting(2, "Layers of filter and pyramid.", ge=1, le=16)
    channels: int = setting(16, "The width of each layer.", ge=1, le=256)
    head_width: int = setting(64, "The width of the forecast head.", ge=1, le=2048)
    spatial_order: int = setting(11, "The degree of the filter's polynomial over the nodes.", ge=1, le=32)
    temporal_order: int = setting(6, "Its degree over time.", ge=1, le=32)
    dropout: float = setting(0.1, "Dropout in the head.", ge=0, lt=1)

    epochs: int = setting(15, "Epochs to train for. The best on the validation part is kept.", ge=1)
    steps_per_epoch: int | None = setting(None, "Batches an epoch. Default: one pass, but at least 40.", ge=1)
    batch_size: int = setting(8, "Windows a batch; each holds every node.", ge=1, le=1024)
    learning_rate: float = setting(0.005, "The peak of the learning rate, which then falls to zero.", gt=0)
    seed: int = setting(0, "The random seed.", ge=0, le=2**32 - 1)
    device: str = setting("auto", "auto, cpu, cuda or cuda:N.")
    precision: Literal["auto", "bf16", "fp32"] = setting("auto", "Of training; auto is bf16 where the hardware has it.")


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """Values as the settings hold them: text for dates and paths."""
    values = dict(values)
    for key, value in values.items():
        if key in ("step", "node_ids_path", "variant") and value is not None:
            values[key] = str(value).lower() if key == "variant" else str(value)
        elif isinstance(value, date):
            values[key] = value.isoformat()
    return values


def traffic_settings(values: Mapping[str, Any]) -> TrafficSettings:
    settings = validated(TrafficSettings, _plain(values))
    if len(settings.split) != 3 or min(settings.split) <= 0 or abs(sum(settings.split) - 1) > 1e-6:
        raise InputError(f"split is {settings.split}. Give three shares above 0 that add up to 1, as in 0.7,0.1,0.2.")
    if settings.window % BLOCKS[-1]:
        raise InputError(f"window is {settings.window}, but must be a multiple of {BLOCKS[-1]}, such as 12.")
    return settings
