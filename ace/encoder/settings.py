"""Settings of the encoder and its training. The defaults are the behaviour recipe."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ace.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    d_input: int = setting(256, "Width of the encoder and of the exported vectors.", ge=2, le=4096)
    nhead: int = setting(8, "Attention heads; must divide the width.", ge=1)
    num_encoder_layers: int = setting(4, "Transformer layers.", ge=1, le=64)
    dim_feedforward: int = setting(512, "Width of each layer's feed-forward block.", ge=1, le=16384)
    dropout: float = setting(0.1, "Dropout rate inside the Transformer.", ge=0, lt=1)
    mam_mask_mode: Literal["all", "location_only"] = setting("all", "What masking hides: the token, or its place.")
    user_embedding_mode: Literal["prompt", "mean", "prompt_mean_concat"] = setting(
        "prompt", "How a day's vector is pooled from the outputs."
    )
    use_prompt_token: bool = setting(True, "Put a weekday or weekend token before the stays.")
    loc_hidden_dim: int | None = setting(None, "Expected size of a place vector; the source's own size is used.", ge=1)
    embed_info: Literal["all", "time", "dow"] = setting("time", "Use a stay's time of day, day of week, or both.")
    time_encoding: Literal["smooth", "buckets"] = setting("smooth", "Fourier features of times, or a vector a bucket.")
    use_roles: bool = setting(True, "Tell the encoder whether a place is home, the main other place or elsewhere.")


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    recipe: Literal["behaviour", "published"] = setting("behaviour", "The set of defaults to start from.")
    device: str = setting("auto", "auto, cpu, cuda or cuda:N.")
    precision: Literal["auto", "bf16", "fp32"] = setting("auto", "auto uses bf16 where the hardware has it.")
    seed: int = setting(101, "Seed of training and clustering.", ge=0, lt=2**31)
    split_seed: int | None = setting(None, "Seed of the split by person; by default `seed`.", ge=0)
    val_ratio: float = setting(0.2, "Share of people held out for early stopping.", ge=0, lt=1)
    batch_size: int = setting(256, "Chains a step: two each of half as many identities.", ge=4, le=16384)
    single_user_ratio: float | None = setting(
        None, "Most of a batch's identities that have one chain only; by default their share of the data.", ge=0, le=1
    )
    minute_interval: int = setting(15, "Minutes in a start-time bucket.", ge=1, le=60)
    duration_interval: int = setting(5, "Minutes in a duration bucket.", ge=1, le=1440)
    mam_mask_prob: float = setting(0.2, "Chance that a stay is masked.", ge=0, le=1)
    min_mam_masks_per_chain: int = setting(0, "Fewest masked stays in a chain.", ge=0)
    supcon_weight: float = setting(1.0, "Weight of the supervised contrastive loss.", ge=0)
    mam_weight: float = setting(1.0, "Weight of masked activity modelling.", ge=0)
    time_use_weight: float = setting(30.0, "Weight of the time-use loss.", ge=0)
    place_filter: bool = setting(True, "Damp the directions in which the place vectors of homes differ.")
    place_swap: bool = setting(True, "In training, swap each place for another of its kind.")
    thinning: float = setting(0.1, "In training, the chance that a stay is dropped.", ge=0, lt=1)
    jitter_minutes: float = setting(30.0, "In training, the spread of a random shift of each day.", ge=0, le=720)
    weight_days: bool = setting(True, "Count each day by the share of it that was observed.")
    num_epochs: int | None = setting(None, "Most epochs to train; by default it follows the number of people.", ge=1)
    steps_per_epoch: int | None = setting(40, "Steps in an epoch; null for one pass over the identities.", ge=1)
    patience: int = setting(5, "Epochs without a better validation loss before training stops.", ge=1)
    learning_rate: float = setting(0.001, "Adam's learning rate.", gt=0)
    learning_rate_schedule: Literal["cosine", "constant"] = setting("cosine", "cosine warms up, then decays to zero.")
    model: ModelSettings = field(default_factory=ModelSettings)


PUBLISHED: dict[str, Any] = {
    "recipe": "published",
    "single_user_ratio": 0.5,
    "supcon_weight": 1.0,
    "mam_weight": 1.0,
    "time_use_weight": 0.0,
    "place_filter": False,
    "place_swap": False,
    "thinning": 0.0,
    "jitter_minutes": 0.0,
    "weight_days": False,
    "num_epochs": 50,
    "steps_per_epoch": None,
    "learning_rate_schedule": "constant",
    "model": {"embed_info": "all", "time_encoding": "buckets", "use_roles": False},
}


def with_recipe(given: dict[str, Any]) -> dict[str, Any]:
    """The given values over the defaults of the recipe that they name."""
    if given.get("recipe") != "published":
        return given
    return PUBLISHED | given | {"model": PUBLISHED["model"] | given.get("model", {})}


def training_settings(**given: Any) -> TrainingSettings:
    """Settings for code that uses the encoder alone. They are not validated; `ace.load_config` does that."""
    values = dict(with_recipe(given))
    model = ModelSettings(**values.pop("model", {}))
    return TrainingSettings(**values, model=model)
