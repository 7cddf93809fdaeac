"""Settings of the road model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ConfigDict, with_config

from ace.core.errors import InputError
from ace.core.settings import setting
from ace.core.validation import check_split, plain, validated
from ace.roads.reading.settings import ReadingSettings
from ace.roads.vocabulary import GridSettings
from ace.series.settings import GraphSettings, SeriesSettings

SMALL = "small"
HEAD_WIDTH = 32

TaskName = Literal[
    "next_hop", "travel_time", "classification", "search", "recovery", "one_step", "multi_step", "imputation"
]


@with_config(ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, extra="forbid"))
@dataclass(frozen=True, kw_only=True)
class RoadSettings(GridSettings, GraphSettings, SeriesSettings, ReadingSettings):
    tasks: tuple[TaskName, ...] = setting((), "The tasks to train. Default: all that the data allow.")
    split: tuple[float, ...] = setting((0.7, 0.1, 0.2), "The shares for training, validation and test.")
    horizon: int = setting(6, "The slots that multi_step forecasts.", ge=1, le=48)
    min_class_trips: int = setting(10, "The training trips that a label needs to become a class.", ge=1)
    weekend_days: tuple[str, ...] = setting(("saturday", "sunday"), "The days of the weekend.")
    holidays: tuple[str, ...] = setting((), "Dates, as in 2025-12-25, that count as weekend days.")

    backbone: str = setting(SMALL, "small, or the name or folder of a pretrained GPT-2.")
    width: int = setting(128, "The small backbone's width; a multiple of 32.", ge=HEAD_WIDTH, le=1024)
    layers: int = setting(2, "Its layers.", ge=1, le=24)
    road_width: int = setting(64, "The width of a road's vector; a multiple of 4.", ge=4, le=512)
    max_length: int = setting(64, "The visits that the model reads at once; longer trips are cut.", ge=8, le=992)
    lora_rank: int = setting(16, "The rank of LoRA.", ge=1, le=256)
    lora_alpha: int = setting(32, "LoRA's update is scaled by this over its rank.", ge=1)
    dropout: float = setting(0.0, "Dropout in the backbone.", ge=0, lt=1)

    filled_weight: float = setting(0.25, "What a hop from or to a filled visit counts for in next_hop.", gt=0, le=1)
    distil: bool = setting(False, "Train a teacher on grid tokens, and distil it into the next-hop head.")
    distil_weight: float = setting(0.01, "The weight of the KL term.", ge=0)
    distil_temperature: float = setting(2.0, "The temperature of both sides of it.", gt=0)

    mask_rate: float = setting(0.5, "The share of units that the first stage masks.", gt=0, lt=1)
    reconstruction_epochs: int = setting(12, "Epochs of masked reconstruction.", ge=1)
    tuning_epochs: int = setting(8, "Epochs of prompt tuning. Each stage keeps its best on validation.", ge=1)
    steps_per_task: int | None = setting(None, "Batches of a task in an epoch. Default: a pass, within limits.", ge=1)
    batch_units: int = setting(1024, "About how many units a batch holds.", ge=16, le=65536)
    learning_rate: float | None = setting(None, "Its peak. Default: 0.003, or 0.0005 with a pretrained backbone.", gt=0)
    seed: int = setting(0, "The random seed.", ge=0, le=2**32 - 1)
    device: str = setting("auto", "auto, cpu, cuda or cuda:N.")
    precision: Literal["auto", "bf16", "fp32"] = setting("auto", "Of training; auto is bf16 where that is faster.")


def road_settings(values: Mapping[str, Any]) -> RoadSettings:
    settings = validated(RoadSettings, plain(values))
    check_split(settings.split)
    for key, multiple in (("width", HEAD_WIDTH), ("road_width", 4)):
        if (value := getattr(settings, key)) % multiple:
            raise InputError(f"{key} is {value}, but must be a multiple of {multiple}.")
    return settings
