"""Choosing where, and in what precision, a model runs."""

import logging
import random
from typing import Literal

import numpy as np
import torch

logger = logging.getLogger(__name__)

Precision = Literal["auto", "bf16", "fp32"]


def resolve_device(name: str = "auto") -> torch.device:
    """The device that `name` asks for; the best one present for "auto"; the CPU, with a notice, for a missing GPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        logger.warning("There is no GPU %s here, so the CPU is used.", name)
        return torch.device("cpu")
    return device


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulation is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("amx_bf16") or capabilities.get("avx512_bf16"))


def mixed_precision(device: torch.device, precision: Precision) -> torch.autocast:
    """A context in which matrix products run in bfloat16 if `precision` and the hardware call for it."""
    enabled = has_bf16(device) if precision == "auto" else precision == "bf16"
    # The weight cache cannot be captured in a CUDA graph, and each weight is used once a step anyway.
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled, cache_enabled=False)


def set_seed(seed: int) -> None:
    """Seed Python, numpy and torch."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 - for libraries that draw from numpy's global generator
    torch.manual_seed(seed)
