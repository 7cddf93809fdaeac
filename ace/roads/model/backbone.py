"""GPT-2 (Radford et al., 2019) with LoRA (Hu et al., 2022), and the instruction that names each task."""

from dataclasses import dataclass
from typing import Any

import torch
from peft import LoraConfig, LoraModel
from torch import Tensor, nn
from transformers import AutoTokenizer, GPT2Config, GPT2Model, PreTrainedConfig

from ace.core.errors import InputError
from ace.roads.settings import HEAD_WIDTH, SMALL, RoadSettings

INSTRUCTIONS = {
    "next_hop": "Name the road that this trip takes next",
    "travel_time": "Estimate the time spent on each road of this route",
    "classification": "Say which class this trip belongs to",
    "search": "Describe this trip so that similar ones can be found",
    "recovery": "Recover the roads that are missing between these visits",
    "one_step": "Forecast the traffic on this road one step ahead",
    "multi_step": "Forecast the traffic on this road for several steps",
    "imputation": "Fill in the missing traffic reading of this road",
}
LONGEST_INSTRUCTION, LONGEST_SERIES = 32, 64  # in tokens
SIZES = ("n_embd", "n_layer", "n_head", "n_inner", "n_positions", "activation_function", "layer_norm_epsilon")
SCALINGS = ("scale_attn_weights", "scale_attn_by_inverse_layer_idx")


@dataclass(frozen=True)
class Blueprint:
    """What rebuilds a backbone without the model hub. Its vocabulary is only the tokens of the instructions."""

    config: dict[str, Any]
    instructions: dict[str, list[int]]


def small_config(width: int, layers: int, positions: int) -> dict[str, Any]:
    sizes = {
        "n_embd": width,
        "n_layer": layers,
        "n_head": width // HEAD_WIDTH,
        "n_inner": 2 * width,
        "n_positions": positions,
    }
    return sizes | {"activation_function": "gelu", "initializer_range": 0.5 / width**0.5}


def gpt2(config: dict[str, Any], tokens: int, dropout: float) -> GPT2Model:
    options: dict[str, Any] = {"vocab_size": tokens, "bos_token_id": None, "eos_token_id": None}
    options |= {"resid_pdrop": dropout, "embd_pdrop": dropout, "attn_pdrop": 0.0}
    # On sequences this short, the CPU's fused attention takes several times as long as the plain products.
    options["attn_implementation"] = "eager"
    return GPT2Model(GPT2Config(**config, **options))


def first_backbone(settings: RoadSettings) -> tuple[Blueprint, dict[str, Tensor]]:
    """The blueprint that the settings ask for, and its pretrained weights if it has any."""
    positions = LONGEST_INSTRUCTION + max(settings.max_length, LONGEST_SERIES)
    if settings.backbone == SMALL:
        words = {task: text.split() for task, text in INSTRUCTIONS.items()}
        return Blueprint(small_config(settings.width, settings.layers, positions), _numbered(words)[0]), {}
    config, weights, tokens = _pretrained(settings.backbone)
    if config["n_positions"] < positions:
        most = config["n_positions"] - LONGEST_INSTRUCTION
        raise InputError(f"max_length is {settings.max_length}, but {settings.backbone} allows {most}. Lower it.")
    instructions, used = _numbered(tokens)
    return Blueprint(config, instructions), weights | {"wte.weight": weights["wte.weight"][used]}


def _pretrained(name: str) -> tuple[dict[str, Any], dict[str, Tensor], dict[str, list[int]]]:
    try:
        if PreTrainedConfig.get_config_dict(name)[0].get("model_type") != "gpt2":
            raise OSError("it is not a GPT-2")
        model, tokenizer = GPT2Model.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"backbone={name} cannot be loaded: {str(error).splitlines()[0].rstrip('.')}. "
            f"Give {SMALL}, or the name or folder of a GPT-2 such as openai-community/gpt2."
        ) from None
    config = {key: getattr(model.config, key) for key in SIZES + SCALINGS}
    return config, model.state_dict(), {task: tokenizer.encode(text) for task, text in INSTRUCTIONS.items()}


def _numbered(texts: dict[str, list[Any]]) -> tuple[dict[str, list[int]], list[Any]]:
    used = sorted({token for text in texts.values() for token in text})
    return {task: [used.index(token) for token in text] for task, text in texts.items()}, used


class Backbone(nn.Module):
    slopes: Tensor

    def __init__(self, blueprint: Blueprint, weights: dict[str, Tensor], settings: RoadSettings) -> None:
        super().__init__()
        self.instructions = blueprint.instructions
        model = gpt2(blueprint.config, 1 + max(map(max, self.instructions.values())), settings.dropout)
        if weights:
            model.load_state_dict(weights)
        self.width: int = model.config.n_embd
        # With no pretrained sense of position, it helps to favour near units (ALiBi: Press et al., 2022).
        heads = model.config.n_head
        slopes = torch.linspace(1, 0, heads) ** 3 if settings.backbone == SMALL else torch.zeros(1)
        self.register_buffer("slopes", slopes[:, None, None], persistent=False)
        lora = LoraConfig(
            r=settings.lora_rank,
            lora_alpha=settings.lora_alpha,
            target_modules=["c_attn", "c_proj", "c_fc"],
            fan_in_fan_out=True,
        )
        self.gpt2 = LoraModel(model, lora, "default")

    def forward(self, task: str | None, tokens: Tensor, positions: Tensor, visible: Tensor) -> Tensor:
        """`visible` is (sequences, tokens, tokens): which may attend to which. All see the instruction."""
        cache, words = None, self.instructions[task] if task else []
        if words:
            # The instruction sees nothing after it, so one pass serves the whole batch.
            cache = self.gpt2(input_ids=torch.tensor([words], device=tokens.device), use_cache=True).cache
            cache.batch_repeat_interleave(len(tokens))
        apart = (positions[:, None, :, None] - positions[:, None, None]).abs()
        mask = nn.functional.pad(torch.where(visible[:, None], -self.slopes * apart, -torch.inf), (len(words), 0))
        positions = positions + LONGEST_INSTRUCTION
        arguments = {"attention_mask": mask, "position_ids": positions, "cache": cache, "use_cache": bool(words)}
        return self.gpt2(inputs_embeds=tokens, **arguments).last_hidden_state
