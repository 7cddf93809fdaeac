"""A stock post-norm `nn.TransformerEncoder`, run on rows that each hold several chains."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from ace.encoder.linear import linear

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
        if torch.is_autocast_enabled("cpu"):
            # Every sum is normalised at once, so rounding does not build up, and a CPU is spared the conversions.
            tokens = tokens.to(torch.get_autocast_dtype("cpu"))
        apart = chain[:, None, :, None] != chain[:, None, None, :]
        bias = torch.zeros_like(apart, dtype=tokens.dtype).masked_fill_(apart, -torch.inf)
        for layer in self.layers:
            attention, narrows = layer.self_attn, wanted is not None and layer is self.layers[-1]
            if wanted is not None and narrows and not (self.training or tokens.is_cuda):
                tokens, mixed = tokens.index_select(0, wanted), self._attend_from(wanted, tokens, attention, bias)
            else:
                mixed = self._attend(linear(tokens, attention.in_proj_weight, attention.in_proj_bias), bias)
                if wanted is not None and narrows:
                    tokens, mixed = tokens.index_select(0, wanted), mixed.index_select(0, wanted)
            mixed = linear(mixed, attention.out_proj.weight, attention.out_proj.bias)
            tokens = layer.norm1(self._drop(mixed).to(tokens.dtype).add_(tokens))
            hidden = self._drop(linear(tokens, layer.linear1.weight, layer.linear1.bias).relu_())
            hidden = self._drop(linear(hidden, layer.linear2.weight, layer.linear2.bias))
            tokens = layer.norm2(hidden.to(tokens.dtype).add_(tokens))
        return tokens

    def _attend(self, projected: Tensor, bias: Tensor) -> Tensor:
        rows, columns = len(bias), bias.shape[-1]
        parts = projected.view(rows, columns, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        rate = self.rate * self.training
        if projected.is_cuda or (not rate and projected.dtype != torch.bfloat16):
            query, key, value = parts
            mixed = functional.scaled_dot_product_attention(query, key, value, bias, rate)
        else:
            # The fused CPU kernel has no dropout, and is slow in bf16 on rows this short.
            query, key, value = parts.contiguous()
            scores = torch.add(bias, query @ key.mT, alpha=query.shape[-1] ** -0.5)
            mixed = self._drop(scores.softmax(-1, torch.float32)) @ value
        return mixed.transpose(1, 2).reshape(rows * columns, -1)

    def _attend_from(self, wanted: Tensor, tokens: Tensor, attention: nn.MultiheadAttention, bias: Tensor) -> Tensor:
        """The same attention for a few slots, with no keys or values: q . Wx = Wq . x, and a mean of Wx is W of a mean.

        The keys' bias moves all of a query's scores alike, so it drops out.
        """
        columns, width = bias.shape[-1], tokens.shape[1]
        to_query, to_key, to_value = attention.in_proj_weight.view(3, self.heads, -1, width)
        query_bias, _, value_bias = attention.in_proj_bias.view(3, self.heads, 1, -1)
        query = torch.baddbmm(query_bias, tokens[wanted].expand(self.heads, -1, -1), to_query.mT)  # (heads, wanted, d)
        row = tokens.view(-1, columns, width).index_select(0, wanted // columns)  # (wanted, columns, width)
        scores = (query @ to_key).transpose(0, 1) @ row.mT  # (wanted, heads, columns)
        scores = torch.add(bias.view(-1, 1, columns)[wanted], scores, alpha=query.shape[-1] ** -0.5)
        mean = (scores.softmax(-1, torch.float32) @ row).transpose(0, 1)
        return torch.baddbmm(value_bias, mean, to_value.mT).transpose(0, 1).flatten(1)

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
