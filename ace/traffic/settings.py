"""Settings for the forecaster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ConfigDict, with_config

from ace.core.errors import InputError
from ace.core.settings import setting
from ace.core.validation import check_split, plain, validated
from ace.series.settings import GraphSettings, SeriesSettings

# The pyramid reads blocks of this many steps, so a window is a whole number of the largest.
BLOCKS = (1, 3, 6)
# The model multiplies by the graph as a dense matrix.
MOST_NODES = 4_000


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


def traffic_settings(values: Mapping[str, Any]) -> TrafficSettings:
    values = plain(values)
    if isinstance(values.get("variant"), str):
        values["variant"] = values["variant"].lower()
    settings = validated(TrafficSettings, values)
    check_split(settings.split)
    if settings.window % BLOCKS[-1]:
        raise InputError(f"window is {settings.window}, but must be a multiple of {BLOCKS[-1]}, such as 12.")
    return settings
