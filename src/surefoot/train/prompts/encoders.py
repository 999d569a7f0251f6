"""SigLIP's and CLIP's towers, reading learned tokens beside words and patches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from surefoot.encode import pretrained
from surefoot.encode.text import TextSide
from surefoot.encode.tokenizer import Tokenizer
from surefoot.errors import InputError
from surefoot.train.device import autocast, choose_device
from surefoot.train.prompts.layers import PromptedLayers

_SLOT = -1  # stands for a learned token among token ids
_OPENING = "a photo of a"  # for a template that begins with the class name


class TextEncoder(nn.Module):
    """Embeds class names with learned context in place of the words that open the template."""

    def __init__(self, model: Any, tokenizer: Tokenizer, template: str, dtype: torch.dtype) -> None:
        super().__init__()
        tower = model.text_model
        self._is_clip = model.config.model_type == "clip"
        self.dtype = dtype
        self._tokenizer = tokenizer
        self._opening, _, self._ending = template.partition("{}")
        self.words = tower.embeddings.token_embedding
        self.positions = tower.embeddings.position_embedding
        self.layers = PromptedLayers(tower.encoder, causal=self._is_clip, dtype=dtype)
        self.norm = tower.final_layer_norm
        self.projection = model.text_projection if self._is_clip else tower.head

    def opening(self) -> Tensor:
        """(tokens, width) embeddings of the template's words before the class name."""
        ids = self._tokenizer.words
        return self.words.weight[ids(self._opening) or ids(_OPENING)].clone()

    def forward(
        self,
        names: Sequence[str],
        contexts: Tensor,
        *,
        name_at: Sequence[int] | None = None,
        deep: Tensor | Sequence[Tensor] = (),
    ) -> Tensor:
        """Unit embeddings of shape (prompts, names, width).

        Args:
            contexts: (prompts, tokens, token width).
            name_at: For each prompt, how many of its tokens precede the name. By default, all.
            deep: What overwrites the first context tokens before the second layer, and so on.
        """
        count, size, _ = contexts.shape
        rows = [self.layout(name, size, at) for at in name_at or [size] * count for name in names]
        # SigLIP reads the last position of its whole context, and CLIP the end of the sentence.
        length = max(map(len, rows)) if self._is_clip else self.positions.num_embeddings
        read = [len(row) - 1 if self._is_clip else length - 1 for row in rows]
        padded = [row + [self._tokenizer.padding] * (length - len(row)) for row in rows]
        ids = torch.tensor(padded, device=contexts.device)
        tokens = self.words(ids.clamp(min=0)).masked_scatter(
            (ids == _SLOT)[..., None], contexts.repeat_interleave(len(names), dim=0)
        )
        pooled = self.layers(
            tokens + self.positions.weight[:length],
            prompts=deep,
            start=len(self._tokenizer.start),
            read=ids.new_tensor(read),
        )
        embeddings = self.projection(self.norm(pooled)).view(count, len(names), -1)
        return functional.normalize(embeddings, dim=-1)

    def layout(self, name: str, size: int, name_at: int) -> list[int]:
        """The token ids of one prompt with `size` learned tokens, which must fit the model."""
        words, ids = name.replace("_", " "), self._tokenizer.words
        tail, split = ids(words + self._ending.replace("{}", words)), len(ids(words))
        row = self._tokenizer.start + [_SLOT] * name_at + tail[:split] + [_SLOT] * (size - name_at)
        row += [*tail[split:], self._tokenizer.end]
        if len(row) > self.positions.num_embeddings:
            raise InputError(
                f"With {size} tuned tokens, the prompt for {name[:300]!r} has {len(row)} tokens, "
                f"but the model reads at most {self.positions.num_embeddings}. "
                "Shorten the class name or the template."
            )
        return row


class ImageEncoder(nn.Module):
    """Embeds images with learned tokens after their patches."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__()
        tower = model.vision_model
        self._is_clip = model.config.model_type == "clip"
        self.width = model.config.vision_config.hidden_size
        self.patches = tower.embeddings
        self.first_norm = tower.pre_layrnorm if self._is_clip else nn.Identity()
        self.layers = PromptedLayers(tower.encoder, causal=False, dtype=dtype)
        self.norm = tower.post_layernorm
        self.projection = model.visual_projection if self._is_clip else tower.head

    def forward(self, pixels: Tensor, prompts: Tensor) -> Tensor:
        """Embeddings, not of unit length, given prompts of shape (layers, tokens, width)."""
        patches = self.patches(pixels)
        count, length, _ = patches.shape
        tokens = self.first_norm(torch.cat([patches, prompts[0].expand(count, -1, -1)], dim=1))
        class_token = pixels.new_zeros(count, dtype=torch.long) if self._is_clip else None
        tokens = self.layers(tokens, prompts=prompts[1:], start=length, read=class_token)
        # SigLIP pools its patches. The prompts are left out, so that they act only through those.
        return self.projection(self.norm(tokens[:, 0] if self._is_clip else tokens[:, :length]))


class PromptedViews(nn.Module):
    """An `ImageEncoder` with fixed prompts, as the encoding engines run it."""

    def __init__(self, model: Any, prompts: np.ndarray) -> None:
        super().__init__()
        self.encoder = ImageEncoder(model, torch.float32)
        self.prompts = nn.Buffer(torch.tensor(prompts))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"embedding": self.encoder(pixels, self.prompts)}


def load_text_encoder(text: TextSide, *, exact: bool) -> TextEncoder:
    """On the best device, and in bfloat16 where that has it, unless `exact`."""
    device = choose_device()
    with autocast(device):
        rounded = torch.is_autocast_enabled(device.type) and not exact
    model, tokenizer = pretrained.load_model(text.checkpoint), Tokenizer(text.checkpoint)
    dtype = torch.bfloat16 if rounded else torch.float32
    return TextEncoder(model, tokenizer, text.template, dtype).to(device)
