"""A linear layer that, on export in bf16 on a CPU, lays its weights out for the processor once and not once a batch."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.weak import WeakIdKeyDictionary

from ace.core.devices import has_bf16

USUAL_ROWS = 1024

_laid_out = WeakIdKeyDictionary()


def linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    exporting = torch.is_inference_mode_enabled() and inputs.is_cpu and inputs.dtype == torch.bfloat16
    if not (exporting and has_bf16(inputs.device) and torch.backends.mkldnn.is_available()):
        _laid_out.pop(weight, None)  # a step may follow, and fused Adam does not raise the version
        return functional.linear(inputs, weight, bias)
    version = weight._version, bias._version
    if weight not in _laid_out or _laid_out[weight][0] != version:
        blocked = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), USUAL_ROWS)
        _laid_out[weight] = version, blocked, bias.bfloat16()
    return torch.ops.mkldnn._linear_pointwise(inputs, *_laid_out[weight][1:], "none", [], "")
