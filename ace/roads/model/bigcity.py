"""The whole model: instruction, tokens and placeholders go through the backbone, and heads read the placeholders."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from ace.roads.city import City
from ace.roads.model.backbone import Backbone, Blueprint
from ace.roads.model.graph import take
from ace.roads.model.heads import Heads
from ace.roads.model.tokenizer import Tokenizer
from ace.roads.model.units import Inputs
from ace.roads.settings import SMALL

Stage = Literal["reconstruction", "tuning"]


class Hidden(NamedTuple):
    answers: Tensor  # (questions, width)
    units: Tensor  # (units, width)


class BIGCity(nn.Module):
    def __init__(self, city: City, blueprint: Blueprint, pretrained: dict[str, Tensor]) -> None:
        super().__init__()
        settings, network = city.settings, city.network
        self.blueprint, self.from_scratch = blueprint, settings.backbone == SMALL
        self.backbone = Backbone(blueprint, pretrained, settings)
        width = self.backbone.width
        self.tokenizer = Tokenizer(network, settings.road_width, width)
        self.placeholders = nn.Embedding(2, width)
        nn.init.normal_(self.placeholders.weight, std=0.2)
        self.heads = Heads(city, width)

    @property
    def device(self) -> torch.device:
        return self.placeholders.weight.device

    def begin(self, stage: Stage) -> None:
        """Train only what the stage should. A backbone with no pretrained weights learns them in the first."""
        first = stage == "reconstruction"
        whole = first and self.from_scratch
        (self.backbone.gpt2.disable_adapter_layers if whole else self.backbone.gpt2.enable_adapter_layers)()
        for name, parameter in self.backbone.named_parameters():
            parameter.requires_grad_(("lora_" in name) != whole)
        self.tokenizer.requires_grad_(first)
        self.placeholders.requires_grad_(first)

    def forward(self, inputs: Inputs) -> Hidden:
        tokens = self.tokenizer(inputs).float()
        sequences, length, width = tokens.shape
        # A placeholder takes the token and the position of the unit that it asks about.
        asked = tokens.gather(1, inputs.about[..., None].expand(-1, -1, width)) + self.placeholders(inputs.kinds)
        own = torch.arange(length, device=tokens.device).expand(sequences, -1)
        column = torch.arange(length + asked.shape[1], device=tokens.device)
        # Placeholders do not see each other, so asking many questions at once changes no answer.
        visible = (column <= torch.cat([own, inputs.sees], dim=1)[..., None]) | (column == column[:, None])
        positions = torch.cat([own, inputs.about], dim=1)
        hidden = self.backbone(inputs.task, torch.cat([tokens, asked], dim=1), positions, visible)
        hidden = hidden.flatten(0, 1)
        return Hidden(take(hidden, inputs.answers), take(hidden, inputs.places))
