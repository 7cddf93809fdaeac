"""A stock post-norm `nn.TransformerEncoder`, run on rows that each hold several chains."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

NOISE_POOL = 1 << 21


class PackedTransformer(nn.TransformerEncoder):
    """The stock weights and arithmetic. A block mask keeps the chains of a row from seeing each other."""

    def __init__(self, width: int, heads: int, layers: int, feedforward: int, dropout: float) -> None:
        layer = nn.TransformerEncoderLayer(width, heads, feedforward, dropout, batch_first=True)
        super().__init__(layer, layers, enable_nested_tensor=False)
        self.heads, self.rate = heads, dropout

    def encode(self, tokens: Tensor, chain: Tensor, wanted: Tensor | None = None) -> Tensor:
        """Encode (slots, width) tokens laid out as `chain` (rows, columns) says.

        With `wanted`, only those slots are returned, which spares most of the last layer.
        """
        apart = chain[:, None, :, None] != chain[:, None, None, :]
        bias = torch.zeros_like(apart, dtype=torch.float32).masked_fill_(apart, -torch.inf)
        for layer in self.layers:
            attention = layer.self_attn
            mixed = self._attend(functional.linear(tokens, attention.in_proj_weight, attention.in_proj_bias), bias)
            if wanted is not None and layer is self.layers[-1]:
                tokens, mixed = tokens.index_select(0, wanted), mixed.index_select(0, wanted)
            tokens = layer.norm1(tokens + self._drop(attention.out_proj(mixed)))
            hidden = self._drop(layer.linear1(tokens).relu_())
            tokens = layer.norm2(tokens + self._drop(layer.linear2(hidden)))
        return tokens

    def _attend(self, projected: Tensor, bias: Tensor) -> Tensor:
        rows, columns = len(bias), bias.shape[-1]
        parts = projected.view(rows, columns, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        rate = self.rate * self.training
        if projected.is_cuda or not rate:
            query, key, value = parts
            mixed = functional.scaled_dot_product_attention(query, key, value, bias, rate)
        else:
            # The fused CPU kernel has no dropout, and separate products this small are quicker in fp32.
            with torch.autocast("cpu", enabled=False):
                query, key, value = parts.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
                scores = torch.add(bias, query @ key.mT, alpha=query.shape[-1] ** -0.5)
                mixed = self._drop(scores.softmax(-1)) @ value
        return mixed.transpose(1, 2).reshape(rows * columns, -1)

    def _drop(self, values: Tensor) -> Tensor:
        if self.training and self.rate and not values.is_cuda:
            return values * dropout_noise(values, self.rate)
        return functional.dropout(values, self.rate, self.training)


def dropout_noise(like: Tensor, rate: float) -> Tensor:
    """Dropout's factors, 0 or 1 / (1 - rate), as a random window on a pool drawn once.

    Drawing them afresh costs a CPU more than the matrix products do.
    """
    size = max(NOISE_POOL, 2 << like.numel().bit_length())
    offset = int(torch.randint(size - like.numel(), ()))
    return _noise_pool(rate, size, like.dtype)[offset : offset + like.numel()].view(like.shape)


@lru_cache(maxsize=8)
def _noise_pool(rate: float, size: int, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)
