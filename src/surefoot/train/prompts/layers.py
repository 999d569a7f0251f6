"""A frozen tower's transformer layers, with prompts put in between them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class PromptedLayers(nn.Module):
    """The `encoder` of a SigLIP or CLIP tower.

    Args:
        causal: Whether a token attends only to those before it.
        dtype: What the weights are rounded to, once. Norms and the residual sum stay in float32.
    """

    def __init__(self, encoder: Any, *, causal: bool, dtype: torch.dtype) -> None:
        super().__init__()
        self.layers = encoder.layers
        self.causal = causal
        for module in self.layers.modules():
            if isinstance(module, nn.Linear):
                module.to(dtype)

    def forward(
        self,
        tokens: Tensor,
        *,
        prompts: Tensor | Sequence[Tensor] = (),
        start: int = 0,
        read: Tensor | None = None,
    ) -> Tensor:
        """Run (batch, length, width) tokens through every layer.

        Args:
            prompts: Entry i, of shape (count, width), overwrites the tokens from position `start`
                on before layer i + 1.
            read: One position for each row. The last layer then works out only that token, and
                the result is (batch, 1, width).
        """
        for depth, layer in enumerate(self.layers):
            if 0 < depth <= len(prompts):
                tokens = _overwrite(tokens, prompts[depth - 1], start)
            tokens = self._layer(layer, tokens, read if layer is self.layers[-1] else None)
        return tokens

    def _layer(self, layer: Any, tokens: Tensor, read: Tensor | None) -> Tensor:
        attention = layer.self_attn
        queries = normed = layer.layer_norm1(tokens).to(attention.q_proj.weight.dtype)
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        query_positions = positions[:, None]
        if read is not None:
            rows = torch.arange(len(tokens), device=tokens.device)
            tokens, queries = tokens[rows, read, None], normed[rows, read, None]
            query_positions = read.view(-1, 1, 1, 1)
        mask = positions <= query_positions if self.causal else None
        query, key, value = (
            projected.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)
            for projected in (
                attention.q_proj(queries),
                attention.k_proj(normed),
                attention.v_proj(normed),
            )
        )
        mixed = _attend(query, key, value, mask)
        tokens = tokens + attention.out_proj(mixed.transpose(1, 2).flatten(2))
        return tokens + layer.mlp(layer.layer_norm2(tokens).to(normed.dtype))


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    if not query.is_cpu:
        return functional.scaled_dot_product_attention(query, key, value, mask)
    # On a CPU, the fused kernel's backward pass in bfloat16 takes four times as long as this.
    affinity = query * query.shape[-1] ** -0.5 @ key.mT
    if mask is not None:
        affinity = affinity.masked_fill(~mask, -torch.inf)
    return affinity.softmax(-1) @ value


def _overwrite(tokens: Tensor, prompt: Tensor, start: int) -> Tensor:
    pieces = tokens[:, :start], prompt.expand(len(tokens), -1, -1), tokens[:, start + len(prompt) :]
    return torch.cat(pieces, dim=1)
